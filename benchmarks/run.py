"""Time whole commands beside PLINK 1.9, and print a Markdown table.

    python -m benchmarks.run [--cohorts FOLDER] [--repeats N] [WORD ...]

Words choose rows by name. Cohorts that the folder lacks are made first.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

PERMS = 10_000
COHORTS = {
    "gw": "people=2000, snps=300_000, genes=15_000, sets=2000",
    "mid": "people=2000, snps=20_000, genes=1000, sets=200",
}
QT = {"pheno": "mid.pheno", "pheno_name": "QT"}
COVARIATES = {"covar": "mid.covar"}
SET_TEST = "set-test --make-set mid.genes --set-p 1 --set-max 5 --set-r2 1"


class Job(NamedTuple):
    name: str
    study: dict[str, str]
    plink_test: str
    plink_perms: int  # Its time is scaled to PERMS.
    target: float  # PLINK's time over ours.


JOBS = [
    Job("gw, case/control", {"bfile": "gw"}, "--model trend-only mperm={}", PERMS, 0.5),
    Job("mid, case/control", {"bfile": "mid"}, "--model trend-only mperm={} " + SET_TEST, PERMS, 4),
    Job("mid, quantitative", {"bfile": "mid"} | QT, "--assoc mperm={}", PERMS, 2),
    Job(
        "mid, quantitative, 5 covariates",
        {"bfile": "mid"} | QT | COVARIATES,
        "--linear mperm={}",
        100,
        500,
    ),
    Job(
        "mid, case/control, 5 covariates",
        {"bfile": "mid"} | COVARIATES,
        "--logistic mperm={}",
        20,
        500,
    ),
]


def commands(job: Job, out: str) -> list[list[str]]:
    """Ours from the command line, ours from Python, and PLINK."""
    cohort = job.study["bfile"]
    study = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in job.study.items())
    shared = [*study.split(), "--threads", "2", "--silent", "--out", out]
    script = (
        f"from pathwaycli import *; artp(study=Study(**{job.study}),"
        f"sets=Sets(sets='{cohort}.gmt'),"
        f"genes=Genes(genes='{cohort}.genes', window=0), run=Run(out={out!r}, threads=2))"
    )
    ours = f"artp --genes {cohort}.genes --window 0 --sets {cohort}.gmt"
    return [
        [sys.executable, "-m", "pathwaycli", *ours.split(), *shared],
        [sys.executable, "-c", script],
        ["plink1.9", *job.plink_test.format(job.plink_perms).split(), *shared],
    ]


def measure(job: Job, which: int, folder: Path) -> tuple[float, float, float]:
    """Seconds, peak memory in MB and disk in MB of one run into an empty folder."""
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as scratch:
        started = time.perf_counter()
        process = subprocess.Popen(commands(job, f"{scratch}/run")[which], cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            sys.exit(f"Failed: {process.args}")
        disk = sum(path.stat().st_size for path in Path(scratch).rglob("*"))
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, disk / 1e6


def make_cohort(name: str, folder: Path) -> None:
    """In another process: a child's peak memory would include ours."""
    if not (folder / f"{name}.covar").exists():
        script = (
            f"from tests.cohort import *; write_cohort({str(folder / name)!r}, {COHORTS[name]})"
        )
        subprocess.run([sys.executable, "-c", script], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--cohorts", type=Path, default=Path("results/bench"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    if not shutil.which("plink1.9"):
        sys.exit("The benchmarks need plink1.9 on the PATH.")
    print(
        "| Job | Command (s) | Python (s) | PLINK (s) | Ratio | Target | Memory (MB) | Disk (MB) |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for job in JOBS:
        if not all(word in job.name for word in arguments.words):
            continue
        make_cohort(job.study["bfile"], arguments.cohorts)
        measure(job, 0, arguments.cohorts)  # Fills the compile cache.
        rounds = [
            [measure(job, which, arguments.cohorts) for which in range(3)]
            for _ in range(arguments.repeats)
        ]
        command, python, plink = (
            median(run[0] for run in runs) for runs in zip(*rounds, strict=True)
        )
        plink *= PERMS / job.plink_perms
        _, memory, disk = rounds[-1][0]
        print(
            f"| {job.name} | {command:.1f} | {python:.1f} | {plink:,.1f} | {plink / command:,.1f} "
            f"| {job.target:g} | {memory:,.0f} | {disk:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""Time whole commands beside their peers, and print a Markdown table.

    python -m benchmarks.run [--cohorts FOLDER] [--repeats N] [WORD ...]

Words choose rows by name. Cohorts that the folder lacks are made first. A peer that is not
installed gets no time.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from math import isnan, nan
from pathlib import Path
from statistics import median

from benchmarks.jobs import JOBS, PATHWAY, Job

ROOT = Path(__file__).parents[1]


def options(fields: dict) -> str:
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in fields.items())


def our_commands(job: Job, out: str) -> tuple[str, str]:
    """From the command line and from Python."""
    line = " ".join(options(fields) for _, fields in job.groups.values())
    calls = "".join(f"{name}={kind}(**{fields})," for name, (kind, fields) in job.groups.items())
    script = (
        f"from pathwaycli import {job.stage}; from pathwaycli.options import *;"
        f"{job.stage}({calls} run=Run(out={out!r}, threads=2))"
    )
    return (
        f"{PATHWAY} {job.stage} {line} --threads 2 --silent --out {out}",
        shlex.join([sys.executable, "-c", script]),
    )


def measure(command: str, folder: Path) -> tuple[float, float]:
    """Seconds and peak memory in MB; NaN if the command fails."""
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    started = time.perf_counter()
    process = subprocess.Popen(
        command, shell=True, cwd=folder, env=os.environ | {"PYTHONPATH": paths}
    )
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return (nan, nan) if status else (time.perf_counter() - started, megabytes)


def time_ours(job: Job, interface: int, folder: Path) -> tuple[float, float, float]:
    """Seconds, memory and new files in MB."""
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as scratch:
        measure(job.prepare.format(out=f"{scratch}/run"), folder)
        before = set(Path(scratch).rglob("*"))
        seconds, memory = measure(our_commands(job, f"{scratch}/run")[interface], folder)
        if isnan(seconds):
            sys.exit(f"{job.name} failed.")
        disk = sum(path.stat().st_size for path in set(Path(scratch).rglob("*")) - before)
    return seconds, memory, disk / 1e6


def time_peer(job: Job, folder: Path) -> float:
    peer, study = job.peer, options(job.groups.get("study", ("", {}))[1])
    perms = job.groups.get("replicates", ("", {"perms": peer.perms}))[1]["perms"]
    with tempfile.TemporaryDirectory(dir=folder.absolute()) as scratch:

        def run(command: str, perms: int = 0) -> float:
            return measure(command.format(out=f"{scratch}/run", study=study, perms=perms), folder)[
                0
            ]

        run(job.prepare)
        few = run(peer.command, peer.setup_perms) if peer.setup_perms else 0
        each = (run(peer.command, peer.perms) - few) / (peer.perms - peer.setup_perms)
    return few + each * (perms - peer.setup_perms)


def make_cohort(name: str, folder: Path) -> None:
    """In another process: a child's peak memory would include ours."""
    subprocess.run([sys.executable, "-m", "benchmarks.cohorts", folder, name], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--cohorts", type=Path, default=Path("results/bench"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    folder = arguments.cohorts
    print(
        "| Job | Command (s) | Python (s) | Peer (s) | Ratio | Target | Memory (MB) | Disk (MB) |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for job in JOBS:
        if not all(word in job.name for word in arguments.words):
            continue
        make_cohort(job.cohort, folder)
        time_ours(job, 0, folder)  # Fills the compile cache.
        rounds = [
            (*time_ours(job, 0, folder), time_ours(job, 1, folder)[0], time_peer(job, folder))
            for _ in range(arguments.repeats)
        ]
        command, memory, disk, python, peer = map(median, zip(*rounds, strict=True))
        print(
            f"| {job.name} | {command:.1f} | {python:.1f} | {peer:,.1f} | {peer / command:,.1f} "
            f"| {job.target:g} | {memory:,.0f} | {disk:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

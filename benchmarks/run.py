"""Time whole commands beside their peers, and print Markdown tables.

    python -m benchmarks.run [--cohorts FOLDER] [PATTERN]

The pattern chooses rows by "section: name". Cohorts that the folder lacks are made first. A peer
that is not installed gets no time, and rows on public data need PATHWAY_DATA.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import isnan, nan
from pathlib import Path
from statistics import median

from benchmarks.jobs import SECTIONS, Job, Peer

ROOT = Path(__file__).parents[1]
JOBS = {job.name: job for jobs in SECTIONS.values() for job in jobs}
COMMAND, API = "pathway", "python -m benchmarks.api"
SHORT = 5  # Seconds.
HEADER = """| Job | Command (s) | Python (s) | Peer (s) | Ratio | Target | Memory (MB) | Disk (MB) |
|---|--:|--:|--:|--:|--:|--:|--:|"""


def measure(command: str) -> tuple[float, float]:
    """Seconds and peak memory in MB; NaN if the command fails."""
    os.sync()  # Else an earlier command's files are written out during this one.
    started = time.perf_counter()
    process = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return (nan, nan) if status else (time.perf_counter() - started, megabytes)


@contextmanager
def prepared(job: Job) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as scratch:
        subprocess.run(job.prepare.format(out=f"{scratch}/run"), shell=True)
        yield Path(scratch, "run")


def time_ours(job: Job, program: str) -> tuple[float, float, float]:
    """Seconds, memory and new files in MB."""
    with prepared(job) as out:
        before = set(out.parent.rglob("*"))
        line = f"{job.variables} {program} {job.options}"
        line += " --threads 2 --silent --out {out}" * (job.options != "--help")
        seconds, memory = measure(line.format(out=out))
        if isnan(seconds):
            sys.exit(f"{job.name} failed.")
        new = set(out.parent.rglob("*")) - before
        compiled = any("Compiling" in path.read_text() for path in new if path.suffix == ".log")
        disk = sum(path.stat().st_size for path in new if path.is_file()) / 1e6
    return time_ours(job, program) if compiled and not job.variables else (seconds, memory, disk)


def time_peer(job: Job, peer: Peer) -> tuple[float]:
    with prepared(job) as out:
        few = measure(peer.command.format(out=out, perms=peer.setup))[0] if peer.setup else 0
        many = measure(peer.command.format(out=out, perms=peer.runs))[0]
    return (few + (many - few) / (peer.runs - peer.setup) * (peer.wanted - peer.setup),)


def typical(run: Callable[[], Sequence[float]]) -> Sequence[float]:
    """Short times vary most, and get the median of three runs."""
    if not (first := run())[0] < SHORT:
        return first
    return list(map(median, zip(first, run(), run(), strict=True)))


@cache
def timed(job: Job, program: str) -> Sequence[float]:
    # In another process: a child's peak memory would include ours.
    words = re.findall(r"(?<![\w$/-])\w+", f"{job.options} {job.prepare}")
    subprocess.run([sys.executable, "-m", "benchmarks.cohorts", *words], check=True)
    return typical(lambda: time_ours(job, program))


def figure(value: float) -> str:
    if isnan(value):
        return ""
    return f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f}"


def row(job: Job) -> str:
    (command, memory, disk), peer = timed(job, COMMAND), nan
    python = timed(job, API)[0]
    if isinstance(job.peer, str):
        peer = timed(JOBS[job.peer], COMMAND)[0]
    elif job.peer:
        peer = typical(lambda: time_peer(job, job.peer))[0]
    name = f"{job.name} ({job.peer})" if isinstance(job.peer, str) else job.name
    times = map(figure, (command, python, peer, peer / command))
    cells = name, *times, f"{job.target:,}" if job.target else ""
    return f"| {' | '.join(cells)} | {memory:,.0f} | {disk:,.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--cohorts", type=Path, default=Path("results/bench"))
    parser.add_argument("pattern", nargs="?", default="")
    arguments, data = parser.parse_args(), Path(os.environ.get("PATHWAY_DATA", "absent"))
    os.environ |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "BENCHMARKS": str(ROOT / "benchmarks"),
        "EXAMPLE": str(ROOT / "example_data" / "example"),
        "DATA": str(data := data.absolute()),
    }
    arguments.cohorts.mkdir(parents=True, exist_ok=True)
    os.chdir(arguments.cohorts)
    for section, jobs in SECTIONS.items():
        jobs = [job for job in jobs if re.search(arguments.pattern, f"{section}: {job.name}")]
        if jobs := [job for job in jobs if data.is_dir() or "$DATA" not in job.options]:
            print(f"\n### {section}\n\n{HEADER}")
        for job in jobs:
            print(row(job), flush=True)


if __name__ == "__main__":
    main()

"""How much of this machine a run is allowed: by affinity, cgroups, rlimits and a batch system."""

import ctypes
import os
import resource
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from pathwaycli.errors import PathwayError
from pathwaycli.options import DEFAULT_MEMORY, MAX_DEFAULT_THREADS

# A variable that is set only inside a job, and those that may count its cores, best first.
_BATCH_SYSTEMS = {
    # Not SLURM_JOB_ID, which salloc also sets on the login node.
    "SLURM_CPUS_ON_NODE": ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"),
    "PBS_JOBID": ("NCPUS", "PBS_NUM_PPN"),
    "SGE_TASK_ID": ("NSLOTS",),
    "LSB_JOBID": ("LSB_DJOB_NUMPROC",),
}
_SHARE_OF_LIMIT = 0.9
_STACK_BYTES = 8 * 2**20
# Address space that is mapped but hardly touched: libraries; a stack and a BLAS buffer.
_MAPPED_MB, _THREAD_MAPPED_MB = 500, 50
_LEAST_ADDRESS_MB = 1100
_M_ARENA_MAX = -8  # From glibc's malloc.h.


def _lines(path: Path) -> list[str]:
    try:
        return os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return []


def _numbers(*paths: Path) -> list[int]:
    """Without "max" and -1, which mean no limit."""
    words = (word for path in paths for line in _lines(path) for word in line.split())
    return [int(word) for word in words if word.isdecimal()]


def _address_mb() -> int | None:
    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    return min((n // 10**6 for n in limits if n != resource.RLIM_INFINITY), default=None)


class Machine:
    def __init__(self, root: Path = Path("/"), variables: Mapping[str, str] = os.environ) -> None:
        self._root, self._variables = root, variables

    def _cgroups(self) -> Iterator[Path]:
        """The folders of this process's groups and of their parents, whose limits bind it too."""
        groups = [line.split(":", 2) for line in _lines(self._root / "proc/self/cgroup")]
        for mount in map(str.split, _lines(self._root / "proc/self/mountinfo")):
            top, place, (kind, _, options) = mount[3], mount[4], mount[-3:]
            served = {"cgroup": options.split(","), "cgroup2": [""]}.get(kind, [])
            for _, controllers, group in groups:
                if controllers.split(",")[0] in served:
                    # A container has only its own branch mounted.
                    own = PurePath(group if PurePath(group).is_relative_to(top) else top)
                    own = own.relative_to(top)
                    yield from (self._root / place[1:] / path for path in (own, *own.parents))

    def _count(self, name: str) -> int:
        value = self._variables.get(name, "")
        return int(value) if value.isdecimal() else 0

    def _job_cores(self) -> int | None:
        names = (n for mark, own in _BATCH_SYSTEMS.items() if mark in self._variables for n in own)
        return next(filter(None, map(self._count, names)), None)

    def threads(self) -> int:
        has_affinity = hasattr(os, "sched_getaffinity")
        limits = [len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1]
        limits.append(self._job_cores() or MAX_DEFAULT_THREADS)
        for folder in self._cgroups():
            names = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
            if len(quota := _numbers(*(folder / name for name in names))) == 2:
                limits.append(-(-quota[0] // quota[1]))
        if address := _address_mb():
            limits.append(address // (10 * _THREAD_MAPPED_MB))
        return max(1, min(limits))

    def most_megabytes(self, threads: int) -> int:
        """What a run on so many threads can use and not be stopped."""
        sizes = [
            os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
            self._count("SLURM_MEM_PER_NODE") * 2**20,
            self._count("SLURM_MEM_PER_CPU") * (self._job_cores() or 0) * 2**20,
        ]
        for folder in self._cgroups():
            names = "memory.max", "memory.high", "memory.limit_in_bytes"
            sizes += _numbers(*(folder / name for name in names))
        most = int(min(filter(None, sizes)) * _SHARE_OF_LIMIT / 10**6)
        if address := _address_mb():
            most = min(most, address - _MAPPED_MB - threads * _THREAD_MAPPED_MB)
        return max(1, most)

    def megabytes(self, threads: int) -> int:
        return min(DEFAULT_MEMORY, self.most_megabytes(threads))


def startable_threads(wanted: int) -> int:
    """Found by trying: ulimit -u counts the threads of all of a user's programs."""
    leave, started = threading.Event(), []
    try:
        with suppress(RuntimeError):
            for _ in range(wanted):
                (thread := threading.Thread(target=leave.wait)).start()
                started.append(thread)
    finally:
        leave.set()
    for thread in started:
        thread.join()
    return len(started)


def restrain_libraries() -> None:
    """For a program to call before it loads them. Each would size itself for the whole machine."""
    os.environ |= dict.fromkeys(("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"), "1")
    os.environ |= {"ARROW_IO_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}
    # Else malloc gives each thread a heap that reserves 64 MB, and keeps what the thread frees.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
    if (address := _address_mb()) is None:
        return
    if address < _LEAST_ADDRESS_MB:  # Short of it, libraries crash or hang as they load.
        raise PathwayError(
            f"ulimit -v or -d allows {address:,} MB, and pathway needs {_LEAST_ADDRESS_MB:,}. "
            "Raise the limit, or run in a job."
        )
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # Its own would reserve 1 GB.
    threading.stack_size(_STACK_BYTES)

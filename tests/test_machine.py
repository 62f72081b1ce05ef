"""Keeping within what a shared machine allows."""

import errno
import os
import resource
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest

from pathwaycli import PathwayError, Run
from pathwaycli.machine import Machine
from pathwaycli.workers import start_workers
from tests.conftest import pathway, snapshot

GIB = 2**30
V2 = {
    "proc/self/cgroup": "0::/users/me",
    "proc/self/mountinfo": "1 0 0:1 / / rw - ext4 /dev/a rw\n"
    "2 1 0:2 / /cg rw shared:4 - cgroup2 cgroup2 rw",
    "cg/users/me/cpu.max": "max 100000",
    "cg/users/me/memory.max": "max",
}
V1 = {
    "proc/self/cgroup": "3:cpu,cpuacct:/job/step\n2:memory:/box/job\n1:name=systemd:/\n0::/",
    "proc/self/mountinfo": "2 1 0:2 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
    "3 1 0:3 /box /cg/memory rw - cgroup cgroup rw,memory",
    "cg/cpu/job/step/cpu.cfs_quota_us": -1,
    "cg/cpu/job/step/cpu.cfs_period_us": 100_000,
    "cg/cpu/job/cpu.cfs_period_us": 50_000,
    "cg/memory/job/memory.limit_in_bytes": 2**63 - 4096,
}
SLURM = {"SLURM_CPUS_ON_NODE": "32"}


@pytest.fixture
def large_machine(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(48), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 2**26, "SC_PAGE_SIZE": 4096}.get)
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (resource.RLIM_INFINITY,) * 2)


@pytest.mark.parametrize(
    ("files", "variables", "threads", "megabytes"),
    [
        ({}, {}, 8, 2000),
        (V2, {}, 8, 2000),
        (V2 | {"cg/users/me/cpu.max": "250000 100000"}, {}, 3, 2000),
        (V2 | {"cg/users/cpu.max": "50000 100000", "cg/users/memory.max": GIB}, {}, 1, 966),
        (V2 | {"cg/users/me/memory.high": GIB, "cg/users/other/memory.max": 1}, {}, 8, 966),
        (V1, {}, 8, 2000),
        (V1 | {"cg/cpu/job/cpu.cfs_quota_us": 200_000}, SLURM, 4, 2000),
        (V1 | {"cg/memory/job/memory.limit_in_bytes": GIB}, {}, 8, 966),
        (V1 | {"cg/memory/memory.limit_in_bytes": 2 * GIB}, {}, 8, 1932),
        ({}, SLURM | {"SLURM_MEM_PER_NODE": "0"}, 32, 2000),
        ({}, SLURM | {"SLURM_CPUS_PER_TASK": "12", "SLURM_MEM_PER_NODE": "1024"}, 12, 966),
        ({}, SLURM | {"SLURM_CPUS_PER_TASK": "2", "SLURM_MEM_PER_CPU": "512"}, 2, 966),
        ({}, {"SLURM_CPUS_ON_NODE": "128"}, 48, 2000),
        ({}, {"SLURM_JOB_ID": "7", "SLURM_CPUS_PER_TASK": "32", "NCPUS": "32"}, 8, 2000),
        ({}, {"PBS_JOBID": "7.head", "NCPUS": "many", "PBS_NUM_PPN": "16"}, 16, 2000),
        ({}, {"SGE_TASK_ID": "undefined", "NSLOTS": "1"}, 1, 2000),
        ({}, {"LSB_JOBID": "7", "LSB_DJOB_NUMPROC": "20"}, 20, 2000),
    ],
)
def test_defaults(large_machine, files, variables, threads, megabytes):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(f"{text}\n")
    machine = Machine(Path(), variables)
    assert (machine.threads(), machine.megabytes(threads)) == (threads, megabytes)


def test_a_shortage_that_memory_cannot_mend_is_told_apart(monkeypatch, caplog):
    monkeypatch.setattr(Machine, "most_megabytes", lambda self, threads: 600)
    with start_workers(Run()) as workers, pytest.raises(PathwayError, match=r"600.*larger job"):
        workers.require(10**9, "Genes")
    with start_workers(Run(memory=700)) as workers, pytest.raises(PathwayError, match="Raise"):
        workers.require(10**9, "Genes")
    assert "--memory is 700 MB, and this machine allows about 600" in caplog.text


@pytest.mark.parametrize(("room", "threads"), [(0, 1), (5, 3)])
def test_a_limit_on_threads_gives_fewer(monkeypatch, caplog, room, threads):
    most, start = threading.active_count() + room, threading.Thread.start

    def limited(thread):
        if threading.active_count() >= most:
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", limited)
    with start_workers(Run(threads=8)) as workers:
        assert workers.map(abs, range(-99, 0)) == list(range(99, 0, -1))
    assert f"leave {threads} of 8 threads" in caplog.text


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce ulimit -v")
def test_ulimit_v(cohort):
    def run(out, megabytes):
        limit = partial(resource.setrlimit, resource.RLIMIT_AS, (megabytes * 10**6,) * 2)
        job = "artp --bfile c --genes c.genes --sets c.gmt --perms 200 --max-perms 200"
        return pathway(f"{job} --threads 8 --out {out}/run", preexec_fn=limit)

    assert "8 threads, 1,100 MB." in run("tight", 2000).stderr
    assert run("roomy", 10**6).returncode == 0
    assert snapshot("tight") == snapshot("roomy")
    refused = run("none", 300)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "ulimit -v or -d allows 300 MB" in refused.stderr


def test_compiling_is_announced_once_and_outlasts_a_full_cache():
    script = f"""
import logging, sys
from numba.core.caching import IndexDataCacheFile
from pathwaycli.kernels.jit import aligned_zeros, np
def full(*args):
    raise OSError({errno.EDQUOT}, "Disk quota exceeded")
IndexDataCacheFile.save = full
logging.basicConfig(level="INFO", stream=sys.stdout, format="%(message).9s")
print(len(aligned_zeros(3, np.int8)), len(aligned_zeros(4, np.int16)))
"""
    env = os.environ | {"NUMBA_CACHE_DIR": os.path.abspath("cache")}
    assert subprocess.check_output([sys.executable, "-c", script], env=env) == b"Compiling\n3 4\n"

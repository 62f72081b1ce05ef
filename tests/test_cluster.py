"""--scheduler, against a real scheduler and workers on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client

from pathwaycli import PathwayError, Run, Study, artp, assoc, export, permute
from tests.cohort import write_cohort
from tests.conftest import snapshot
from tests.sharded import JOB, SETS, STUDY, A, B, four_shards  # noqa: F401

QUIET = (
    "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 "
    "--preload pathwaycli.cluster.no_http"
)


@contextmanager
def started(line, folder):
    command = [sys.executable, "-m", "dask", *f"{line} {QUIET}".split()]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def worker_of(client, folder):
    count, address = len(client.nthreads()), client.scheduler.address
    with started(
        f"worker {address} --nthreads 2 --no-nanny --local-directory .", folder
    ) as process:
        client.wait_for_workers(count + 1, timeout=120)
        yield process


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Of a scheduler with one worker, which runs in another folder than the tests."""
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:
        scheduler = stack.enter_context(started("scheduler --port 0 --scheduler-file s", folder))
        while not ((folder / "s").exists() and (folder / "s").read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        address = json.loads((folder / "s").read_text())["address"]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.processes = scheduler, stack.enter_context(worker_of(client, folder))
        yield client


def on(client, run=A):
    return replace(run, scheduler=client.scheduler.address)


def summarised():
    assoc(STUDY)
    return Study(sumstats="pathway.assoc.tsv", bfile="c")


def pooled():
    assoc(STUDY, run=Run(out="one"))
    assoc(Study(bfile=write_cohort("d", 150, 900, genes=88, sets=2, seed=1)), run=Run(out="two"))
    return Study(meta=["one.store", "two.store"])


def imported():
    permute(**JOB)
    export("snp")
    return Study(permuted="pathway.matrix.snp.tsv", bfile="c")


@pytest.mark.parametrize("make_study", [lambda: STUDY, summarised, pooled, imported])
def test_workers_give_the_bytes_of_a_local_run(client, monkeypatch, make_study):
    job = JOB | {"study": make_study()}
    artp(**job, sets=SETS, run=B)
    monkeypatch.delattr("pathwaycli.stages.shards.ShardMaker.make")
    artp(**job, sets=SETS, run=on(client))
    assert snapshot("a") == snapshot("b")


def test_a_worker_killed_in_mid_shard_is_made_up_for(client, tmp_path, caplog):
    def doom():
        def strike(event, args):
            if event == "os.rename" and "observed" in args[0]:
                os.kill(os.getpid(), 9)

        sys.addaudithook(strike)

    job = JOB | {"replicates": replace(JOB["replicates"], save_snps=True)}
    others = set(client.nthreads())
    with worker_of(client, tmp_path) as process:
        client.run(doom, workers=list(set(client.nthreads()) - others))
        artp(**job, sets=SETS, run=on(client))
        assert process.wait(60) == -9
    assert "is lost. Another will make shard" in caplog.text
    artp(**job, sets=SETS, run=B)
    assert snapshot("a") == snapshot("b")


@contextmanager
def patched(client, module, name, value):
    """On the workers."""

    def swap(new):
        owner = __import__(module, fromlist=[name])
        vars(owner).setdefault(f"real_{name}", getattr(owner, name))
        setattr(owner, name, new or vars(owner)[f"real_{name}"])

    client.run(swap, value)
    try:
        yield
    finally:
        client.run(swap, None)


def test_a_worker_opens_its_source_once(client, tmp_path):
    def counted(*args):
        with open(tmp_path / "opened", "a") as file:
            file.write("once")
        return sys.modules["pathwaycli.stages.remote"].real_open_source(*args)

    with patched(client, "pathwaycli.stages.remote", "open_source", counted):
        permute(**JOB, run=on(client))
    assert Path("opened").read_text() == "once"


def test_unfit_workers_are_refused_before_anything_is_written(client):
    for module, name, value, message in [
        ("pathwaycli", "__version__", "0.0.1", "has pathway 0.0.1"),
        ("posix", "access", lambda path, mode: False, "cannot write to .* shared disk"),
    ]:
        with patched(client, module, name, value), pytest.raises(PathwayError, match=message):
            permute(**JOB, run=on(client))
        assert not Path("a").exists()


def test_a_worker_that_sees_another_disk_says_so(client):
    with (
        patched(client, "pathwaycli.store.contents", "read_manifest", lambda path: {}),
        pytest.raises(PathwayError, match=r"^Worker .* does not see this run's work"),
    ):
        permute(**JOB, run=on(client))


def test_only_one_port_each_is_open(client):
    for process in client.processes:
        sockets = psutil.Process(process.pid).net_connections()
        assert [s.laddr.ip for s in sockets if s.status == "LISTEN"] == ["127.0.0.1"]


def test_no_workers_and_no_scheduler(client, monkeypatch):
    monkeypatch.setattr(Client, "nthreads", lambda self: {})
    monkeypatch.setattr("pathwaycli.cluster.dispatch._patience", lambda: 0)
    with pytest.raises(PathwayError, match="has had no workers"):
        permute(**JOB, run=on(client))
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "pigeon://127.0.0.1:1"):
            with pytest.raises(PathwayError, match="No Dask scheduler answers"):
                permute(**JOB, run=replace(A, scheduler=address))
    assert not Path("a").exists()


def test_finished_work_needs_no_scheduler():
    permute(**JOB, run=A)
    assert len(artp(sets=SETS, run=replace(A, scheduler="pigeon://127.0.0.1:1")).pathways) == 12


def test_missing_programs_are_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(PathwayError, match="needs sbatch"):
        permute(**JOB, run=replace(A, scheduler="slurm"))
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(PathwayError, match=r"\[cluster\] extra"):
        permute(**JOB, run=replace(A, scheduler="127.0.0.1:1"))


def test_what_slurm_is_asked_for(monkeypatch):
    """Its commands are scripts here, so no job ever starts."""
    monkeypatch.setenv("PATH", f"{os.path.abspath('bin')}:{os.environ['PATH']}")
    monkeypatch.setattr("pathwaycli.cluster.dispatch._patience", lambda: 0)
    Path("bin").mkdir()

    def command(name, script):
        Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)

    command("sbatch", '(echo "$@"; cat) > submitted')
    command("squeue", "true")
    command("scancel", 'echo "$@" > cancelled')
    run = replace(A, scheduler="slurm", threads=3, memory=5000, workers=99)
    site = {"queue": "short", "scheduler-options": {"host": "127.0.0.1"}}
    with dask.config.set({f"jobqueue.slurm.{name}": value for name, value in site.items()}):
        with pytest.raises(PathwayError, match=r"jobs ended .* a/run.workers.log"):
            permute(**JOB, run=run)
        shutil.rmtree("a")
        command("sbatch", "cat > /dev/null; echo 'no such account' >&2; exit 1")
        name = Path("cancelled").read_text().removeprefix("--name=")
        with pytest.raises(PathwayError, match="no such account"):
            permute(**JOB, run=run)
    assert not Path("a/run.store").exists()
    for words in ("--array=1-4", f"-J {name}", "-p short", "--cpus-per-task=3", "--mem=5G"):
        assert words in Path("submitted").read_text()

"""Signals, full disks and damaged files."""

import errno
import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from pathwaycli import PathwayError, PathwayTest, Replicates, artp, assoc, enrich, permute
from tests.conftest import pathway, snapshot
from tests.sharded import JOB, SETS, STUDY, A, B, four_shards, together  # noqa: F401


def kill(event):
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk(event):
    if event == "os.rename":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def with_mishap(mishap, moment, call):
    """From the call's `moment`th renaming or deletion on."""
    moments = itertools.count()

    def strike(event, args):
        if event in ("os.rename", "os.remove") and next(moments) >= moment:
            mishap(event)

    sys.addaudithook(strike)
    try:
        call()
    except OSError as error:
        sys.exit(error.errno)


@pytest.mark.parametrize(("mishap", "status"), [(kill, -9), (fill_disk, errno.ENOSPC)])
@pytest.mark.parametrize("study", [STUDY, None])
def test_the_same_command_carries_on_from_any_moment(monkeypatch, mishap, status, study):
    """It replaces older work, and moves the private part."""
    monkeypatch.setattr("pathwaycli.stages.shards._SHARD_SNPS", 1000)
    job = JOB | {"study": study, "replicates": replace(JOB["replicates"], save_snps=True)}
    command = partial(permute, **job, run=replace(A, force=True))
    permute(study=STUDY, genes=JOB["genes"], replicates=Replicates(perms=9), run=B)
    shutil.copytree("b", "older")
    permute(**job, run=replace(B, force=True))
    for moment in itertools.count():
        shutil.copytree("older", "a")
        if (ended := together(partial(with_mishap, mishap, moment, command))) == [0]:
            break
        assert ended == [status]
        done = {
            path: path.stat().st_mtime_ns
            for record in Path("a").glob("*/*/0*.json")
            for path in record.parent.glob(f"{record.stem}.*")
            if Path("b", *path.parts[1:]).exists()
        }
        command()
        assert snapshot("a") == snapshot("b"), moment
        assert done == {path: path.stat().st_mtime_ns for path in done}
        shutil.rmtree("a")
    assert moment > 20


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_one_line_and_leaves_no_litter(stop):
    line = "artp --bfile c --genes c.genes --sets c.gmt --perms 100 --max-perms 100 --silent"
    script = f"""
import signal, sys
from pathwaycli.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
def strike(event, args):
    if event == "os.rename" and "observed" in args[0]:
        signal.raise_signal({stop})
sys.addaudithook(strike)
main()
"""
    command = [sys.executable, "-c", script, *line.split(), "--out", "a/run"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (128 + stop, 1)
    assert f"Stopped by {stop.name}" in result.stderr
    assert os.listdir("a") == ["run.store"]
    assert not list(Path("a").rglob("*.tmp"))
    assert pathway(f"{line} --out a/run").returncode == 0


def flip(data, share):
    place = int(share * (len(data) - 1))
    return data[:place] + bytes([data[place] ^ 2]) + data[place + 1 :]


def test_damage_to_any_file_is_named_and_its_remedy_works():
    job = JOB | {"replicates": Replicates(perms=100, max_perms=200)}

    def read_everything():
        permute(run=A)
        artp(sets=SETS, run=A)
        artp(sets=SETS, test=PathwayTest(level="snp"), run=A)
        enrich(sets=SETS, run=A)

    permute(**job, run=A)
    read_everything()
    before = snapshot("a")
    names = [name for name in before if "store" in name and not re.search(r"lock|/0000[023]", name)]
    assert {"manifest.json", "private.npz", "rounds-200.npz", "00001.z.npy", "00001.json"} < {
        Path(name).name for name in names
    }
    for name in names:
        path, sound = Path("a", name), before[name]
        for data in (flip(sound, 0.003), flip(sound, 0.5), flip(sound, 1), sound[:-1], b""):
            path.write_bytes(data)
            with pytest.raises(PathwayError, match=f"^{path} is missing or damaged") as caught:
                read_everything()
        if "Delete the store" in str(caught.value):
            shutil.rmtree("a/run.store")
        else:
            path.unlink()
        if "study options" in str(caught.value) or "the store" in str(caught.value):
            assoc(STUDY, run=A)
        permute(**job | {"study": None}, run=A)
        read_everything()
        assert snapshot("a") == before, name

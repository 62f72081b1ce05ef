"""Job arrays, and other commands that use one store at once."""

import errno
import fcntl
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from pathwaycli import Genes, PathwayError, Replicates, Run, artp, assoc, enrich, export, permute
from pathwaycli.store import Store
from tests.conftest import snapshot
from tests.sharded import JOB, SETS, STUDY, A, B, four_shards, together  # noqa: F401

OTHER = JOB | {"study": replace(STUDY, maf=0.2)}
SAVING = {"replicates": replace(JOB["replicates"], save_snps=True)}
FORCED = replace(A, force=True)


@pytest.mark.parametrize(
    ("before", "job", "tasks"),
    [
        (lambda: None, JOB, 3),
        (lambda: None, JOB | SAVING, 6),
        (partial(assoc, STUDY, run=A), JOB | {"study": None}, 2),
        (partial(assoc, STUDY, run=A), JOB | SAVING | {"study": None}, 4),
        (partial(permute, **OTHER | SAVING, run=A), JOB, 4),
        (partial(permute, **JOB | {"replicates": Replicates(perms=9)}, run=A), JOB | SAVING, 5),
    ],
)
def test_tasks_started_together_give_the_bytes_of_one_run(before, job, tasks):
    artp(**job | {"study": STUDY}, sets=SETS, run=B)
    before()
    runs = [replace(FORCED, parallel=(task + 1, tasks)) for task in range(tasks)]
    assert together(*(partial(permute, **job, run=run) for run in runs)) == [0] * tasks
    assert snapshot("a/run.store") == snapshot("b/run.store")
    artp(sets=SETS, run=A)
    assert snapshot("a") == snapshot("b")


def test_later_stages_name_the_missing_tasks():
    permute(**JOB, run=replace(A, parallel=(2, 9)))
    before = snapshot("a")
    for stage in (
        partial(artp, sets=SETS),
        partial(artp, **JOB),
        partial(enrich, sets=SETS),
        export,
    ):
        with pytest.raises(PathwayError, match=r"lacks 3 of its 4 shards.* K 9 for K = 1,3-4\.$"):
            stage(run=A)
    assert snapshot("a") == before
    permute(run=A)
    permute(**JOB, run=B)
    assert snapshot("a/run.store") == snapshot("b/run.store")


def test_commands_on_one_out_neither_corrupt_nor_block_each_other():
    stages = [partial(artp, sets=SETS), partial(enrich, sets=SETS), permute]
    for stage in stages:
        stage(**JOB, run=B)
    calls = [partial(stage, **JOB, run=A) for stage in 2 * stages]
    assert together(*calls, partial(assoc, STUDY, run=A)) == [0] * 7
    assert snapshot("a") == snapshot("b")


def test_work_in_use_is_not_replaced():
    permute(**JOB, run=A)
    before = snapshot("a")
    with Store("a/run.store") as store:
        store.hold()
        with pytest.raises(PathwayError, match="Another command is using"):
            permute(**OTHER, run=FORCED)
    assert snapshot("a") == before


def test_a_command_that_is_planning_keeps_its_files_and_then_learns_of_the_change():
    permute(**JOB, run=A)
    with Store("a/run.store") as store:
        permute(**OTHER, run=FORCED)
        assert (len(store.scan().snps), len(store.gene_map().genes)) == (900, 88)
        with pytest.raises(PathwayError, match="has just changed"):
            store.hold()
    permute(**OTHER, run=B)
    assert snapshot("a") == snapshot("b")


def test_other_names_of_places_keep_the_replicates_and_spare_a_reader():
    permute(**JOB, run=A)
    Path("more").write_text(Path("c.genes").read_text() + "1\t900000000\t900000001\tFAR\n")
    with Store("a/run.store") as store:
        store.hold()
        permute(**JOB | {"genes": Genes(genes="more")}, run=A)
        assert "FAR" not in list(store.gene_map().dropped["ID"])
    assert "FAR" in list(Store("a/run.store").gene_map().dropped["ID"])
    assert len(list(Path("a/run.store").glob("genes-*"))) == 1


def test_a_file_system_without_locks_is_named(monkeypatch):
    def refuse(*args):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(PathwayError, match=r"pathway.store.* without locks"):
        assoc(STUDY, run=Run())
    assert not list(Path().rglob("*.tmp"))

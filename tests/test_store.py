"""Stages, reuse and repeatability."""

import json
import shutil
from collections import namedtuple
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from pathwaycli import (
    Genes,
    PathwayError,
    PathwayTest,
    Replicates,
    Run,
    Sets,
    Study,
    artp,
    assoc,
    export,
    permute,
)
from tests.cohort import write_rows
from tests.conftest import read_table, snapshot

STUDY = Study(bfile="c", pheno="c.pheno", pheno_name="QT", covar="c.covar")
JOB = {"study": STUDY, "genes": Genes(genes="c.genes"), "replicates": Replicates(perms=300, seed=4)}
SETS = Sets(sets="c.gmt")
BY_SNPS = PathwayTest(level="snp")
A, B = Run(out="a/run"), Run(out="b/run")


@pytest.fixture(autouse=True)
def _several_shards(cohort, monkeypatch):
    monkeypatch.setattr("pathwaycli.stages.shards._SHARD_SNPS", 500)


def matrix_times():
    return {path: path.stat().st_mtime_ns for path in Path("a").glob("run.store/*/0*.npy")}


def test_stages_give_the_bytes_of_one_call():
    artp(**JOB, sets=SETS, run=A)
    assoc(STUDY, run=B)
    permute(genes=JOB["genes"], replicates=JOB["replicates"], run=B)
    artp(sets=SETS, run=B)
    assert len(matrix_times()) == 16
    assert snapshot("a") == snapshot("b")


@pytest.mark.parametrize("test", [PathwayTest(), BY_SNPS])
@pytest.mark.parametrize(("trait", "covar"), [("QT", "c.covar"), ("CC", "c.covar"), ("CC", None)])
def test_threads_and_memory_change_no_byte(monkeypatch, trait, covar, test):
    job = JOB | {"study": replace(STUDY, pheno_name=trait, covar=covar, gc_lambda=1.1)}
    artp(**job, sets=SETS, test=test, run=replace(A, threads=1))
    # Room for a few genes at a time, and for only some of the replicate traits.
    for name in ("_RESERVED_MB", "_THREAD_MB", "_LEAST_BYTES"):
        monkeypatch.setattr(f"pathwaycli.workers.{name}", 0)
    artp(**job, sets=SETS, test=test, run=replace(B, threads=3, memory=2))
    assert snapshot("a") == snapshot("b")


def test_the_seed_and_the_study_choose_the_replicates():
    def replicates(job):
        permute(**job, run=Run(force=True))
        export("snp", ids="rs1")
        return read_table("pathway.matrix.snp.tsv").iloc[0, 1:].to_numpy(float)

    first = replicates(JOB)
    other_seed = replicates(JOB | {"replicates": Replicates(perms=300, seed=5)})
    assert other_seed[0] == first[0]
    assert abs(np.corrcoef(other_seed, first)[0, 1]) < 0.3
    assert np.array_equal(
        replicates(JOB | {"replicates": Replicates(perms=99, seed=4)}), first[:100]
    )
    for suffix in ("fam", "pheno", "covar"):
        Path(f"c.{suffix}").write_text(Path(f"c.{suffix}").read_text().replace("s", "other"))
    assert abs(np.corrcoef(replicates(JOB), first)[0, 1]) < 0.3


def test_new_sets_reuse_the_gene_matrix_without_the_genotypes():
    first = artp(**JOB, sets=SETS, run=A).pathways.set_index("PATHWAY")
    times = matrix_times()
    artp(**JOB, sets=SETS, run=A)
    Path("c.bed").unlink()
    Path("new.gmt").write_text(Path("c.gmt").read_text().splitlines()[3])
    again = artp(sets=Sets(sets="new.gmt"), run=A).pathways
    assert matrix_times() == times
    assert list(again["P"]) == [first["P"]["SET4"]]


def test_sets_of_a_mapping_are_stored():
    rows = [(f"rs{i}", f"G{i % 9}", f"P{i % 3}") for i in range(99)]
    mapping = Genes(mapping=write_rows("map", [("SNP", "GENE", "PATHWAY"), *rows]))
    permute(**JOB | {"genes": mapping}, run=A)
    assert dict(artp(run=A).pathways[["PATHWAY", "N_GENES"]].to_numpy()) == {
        "P0": 3,
        "P1": 3,
        "P2": 3,
    }


def test_snp_rows_that_were_not_kept_are_computed_again(monkeypatch):
    artp(**JOB, sets=SETS, test=BY_SNPS, run=A)
    export("snp", run=A)
    monkeypatch.setattr("pathwaycli.stages.plan.SMALL_SNP_MATRIX", 0)
    artp(**JOB, sets=SETS, test=BY_SNPS, run=B)
    export("snp", run=B)
    assert not list(Path("b").rglob("*.z.npy"))
    for table in ("pathways.tsv", "pathways.npy", "matrix.snp.tsv"):
        assert Path(B.path(table)).read_bytes() == Path(A.path(table)).read_bytes()
    for run in (A, B):
        permute(replicates=Replicates(save_snps=True), run=run)
    assert snapshot("b") == snapshot("a")


def test_export_of_named_rows():
    permute(**JOB | {"genes": Genes(genes=write_rows("two", [(2, 1, 9, "A"), (3, 1, 9, "B")]))})
    export("gene", ids=["b"])
    assert list(read_table("pathway.matrix.gene.tsv")["ID"]) == ["B"]
    export("snp", ids=["rs9", "rs2"])  # In no gene.
    matrix = read_table("pathway.matrix.snp.tsv").set_index("ID")
    assert list(matrix.columns) == ["OBS", *(f"R{number}" for number in range(1, 301))]
    expected = read_table("pathway.assoc.tsv").set_index("SNP")["P"][["rs9", "rs2"]]
    np.testing.assert_allclose(matrix["OBS"], expected, rtol=0.02)
    with pytest.raises(PathwayError, match="'rs0' is not among the SNPs"):
        export("snp", ids=["rs2", "rs0"])


def rewrite(path, old, new):
    Path(path).write_bytes(Path(path).read_bytes().replace(old, new, 1))
    return {}


CHANGES = {
    "--perms 300 \\(now 200": lambda: {"replicates": Replicates(perms=200, seed=4)},
    "--seed 4 \\(now 2009": lambda: {"replicates": Replicates(perms=300)},
    "--classic false": lambda: {"replicates": replace(JOB["replicates"], classic=True)},
    "--snp-cuts": lambda: {"replicates": replace(JOB["replicates"], snp_cuts=[1])},
    "other SNPs in genes": lambda: {"genes": Genes(genes="c.genes", window=0)},
    "--maf": lambda: {"study": replace(STUDY, maf=0.2)},
    "--gc-lambda": lambda: {"study": replace(STUDY, gc_lambda=1.2)},
    "other SNPs": lambda: {"study": replace(STUDY, chr="1-20")},
    "other covariates": lambda: {"study": replace(STUDY, covar_name="AGE")},
    "other trait values": lambda: rewrite("c.pheno", b"\t0.", b"\t1."),
    "other genotypes": lambda: rewrite("c.bed", b"\xff", b"\xfe"),
}


@pytest.mark.parametrize("message", CHANGES)
def test_changed_inputs_need_force_and_then_match_a_fresh_run(message):
    artp(**JOB, sets=SETS, run=A)
    before, job = snapshot("a"), JOB | CHANGES[message]()
    with pytest.raises(PathwayError, match=f"{message}.*--force"):
        artp(**job, sets=SETS, run=A)
    assert snapshot("a") == before
    artp(**job, sets=SETS, run=replace(A, force=True))
    artp(**job, sets=SETS, run=B)
    assert snapshot("a") == snapshot("b") != before


def test_force_discards_nothing_when_the_input_is_bad():
    artp(**JOB, sets=SETS, run=A)
    before, forced = snapshot("a"), replace(A, force=True)
    other = JOB | {"study": replace(STUDY, maf=0.2)}
    with pytest.raises(PathwayError, match="No set is left"):
        artp(**other, sets=replace(SETS, min_genes=999), run=forced)
    with pytest.raises(PathwayError, match="Give --genes"):
        artp(study=other["study"], sets=SETS, run=forced)
    rewrite("c.bed", b"\xff", b"\xfe")
    with pytest.raises(PathwayError, match=r"c.bed has changed"):
        permute(replicates=Replicates(perms=50), run=forced)
    assert snapshot("a") == before


def test_tables_left_from_other_replicates_are_named(caplog):
    artp(**JOB, sets=SETS, run=A)
    artp(**JOB, sets=SETS, run=A)
    assert "earlier run" not in caplog.text
    permute(replicates=Replicates(perms=50), run=replace(A, force=True))
    assert "this one: a/run.genes.tsv, a/run.pathways.tsv." in caplog.text


def test_moved_files_keep_their_work():
    artp(**JOB, sets=SETS, run=A)
    times = matrix_times()
    for suffix in ("bed", "bim", "fam"):
        shutil.move(f"c.{suffix}", f"moved.{suffix}")
    assoc(replace(STUDY, bfile="moved"), run=A)
    assert matrix_times() == times
    permute(replicates=Replicates(perms=50), run=replace(A, force=True))


def test_an_interrupted_run_carries_on():
    def stop_after_two(steps, label):
        yield from steps[:2]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        artp(**JOB, sets=SETS, run=replace(A, progress=stop_after_two))
    with pytest.raises(PathwayError, match="lacks 2 of its 4 shards"):
        export(run=A)
    times = matrix_times()
    artp(**JOB, sets=SETS, run=A)
    artp(**JOB, sets=SETS, run=B)
    assert len(times) == 8
    assert times.items() <= matrix_times().items()
    assert snapshot("a") == snapshot("b")


def test_a_cut_off_block_is_named_and_can_be_made_again():
    artp(**JOB, sets=SETS, run=A)
    before, block = snapshot("a"), next(Path("a").rglob("00001.p.npy"))
    block.write_bytes(block.read_bytes()[:-9])
    with pytest.raises(PathwayError, match=r"00001.p.npy is missing or damaged"):
        artp(sets=SETS, run=A)
    block.unlink()
    artp(sets=SETS, run=A)
    assert snapshot("a") == before


def test_other_folders_and_formats_are_left_alone():
    with pytest.raises(PathwayError, match="is not a store"):
        assoc(STUDY, run=Run(store=".", force=True))
    Path("later").mkdir()
    Path("later/manifest.json").write_text(json.dumps({"pathway_store": 99}))
    with pytest.raises(PathwayError, match=r"format 99, .* format 1"):
        assoc(STUDY, run=Run(store="later", force=True))


def test_a_job_too_large_for_the_disk_is_refused(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(10**6))
    with pytest.raises(PathwayError, match="Lower --perms"):
        permute(**JOB)
    assert not list(Path().glob("pathway*"))


def test_more_memory_never_refuses_overlapping_sets_nor_changes_them(monkeypatch):
    """With enough of it, their genes are held in memory."""
    for name in ("_RESERVED_MB", "_THREAD_MB", "_LEAST_BYTES"):
        monkeypatch.setattr(f"pathwaycli.workers.{name}", 0)
    job = JOB | {"replicates": Replicates(perms=10_000, max_perms=10_000)}
    names = list(permute(**job, run=A)["GENE"][:30])
    sets = Sets(sets=write_rows("many.gmt", ([f"S{n}", "", *names[n:]] for n in range(8))))
    outcomes = []
    for memory in range(1, 10):
        try:
            outcomes.append(artp(sets=sets, run=replace(A, threads=1, memory=memory)).pathways)
        except PathwayError:
            assert not outcomes
    assert len(outcomes) > 2
    assert all(table.equals(outcomes[0]) for table in outcomes)

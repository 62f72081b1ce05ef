"""Stores that released versions wrote, with their inputs and results. Never make them again."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pathwaycli import Genes, Replicates, Run, Sets, Study, artp, assoc, export, report
from pathwaycli.store import Store
from tests.conftest import ROOT, read_table

STUDIES = {
    "genotypes": Study(bfile="c", covar="c.covar"),
    "sumstats": Study(sumstats="stats", bfile="c"),
    "meta": Study(meta=["genotypes.store", "sumstats.store"]),
    "imported": Study(permuted="matrix", bfile="c"),
}
GENES, SETS = Genes(genes="c.genes", window=0), Sets(sets="c.gmt")
REPLICATES = Replicates(perms=40, max_perms=400)


@pytest.fixture(
    autouse=True, params=sorted((ROOT / "tests" / "stores").iterdir()), ids=lambda path: path.name
)
def _released(request):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def assert_as_released(kind, *tables):
    for table in tables:
        released = read_table(f"{kind}.{table}.tsv")
        found = read_table(f"new.{table}.tsv")[released.columns]
        pd.testing.assert_frame_equal(found, released, rtol=1e-4)


@pytest.mark.parametrize("kind", STUDIES)
def test_it_opens_whole_without_its_inputs(kind):
    Path("c.bed").unlink()
    run = Run(out="new", store=f"{kind}.store")
    artp(sets=SETS, run=run)
    export("snp", ids=["rs4", "rs20"], run=run)
    assert_as_released(kind, "genes", "matrix.snp")
    assert Store(run.store).scan().origin
    assert "are left out:" not in report(run=run).read_text()


@pytest.mark.parametrize("kind", STUDIES)
def test_its_study_is_recognised_and_its_seed_gives_the_same_replicates(kind):
    for name, study in STUDIES.items():  # Tells each store where its inputs are now.
        artp(
            study=study,
            genes=GENES,
            replicates=REPLICATES,
            run=Run(out="new", store=f"{name}.store"),
        )
    for block in Path(f"{kind}.store").glob("replicates-*/00000.*"):
        block.unlink()
    run = Run(out="new", store=f"{kind}.store")
    artp(replicates=replace(REPLICATES, save_snps=True), sets=SETS, run=run)
    export("snp", ids=["rs4", "rs20"], run=run)
    assert_as_released(kind, "genes", "pathways", "matrix.snp")


@pytest.mark.parametrize("kind", ["sumstats", "imported"])
def test_its_study_is_recognised_where_logarithms_round_otherwise(kind, monkeypatch):
    """As on another processor."""
    log = np.log
    monkeypatch.setattr(np, "log", lambda values: log(values) * (1 + 2**-51))
    before = Store(f"{kind}.store").name("study")
    assoc(STUDIES[kind], run=Run(out="new", store=f"{kind}.store"))
    assert Store(f"{kind}.store").name("study") == before

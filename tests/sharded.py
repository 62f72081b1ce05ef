"""A small job of four shards, for the tests of job arrays, clusters and mishaps."""

import multiprocessing

import pytest

from pathwaycli import Genes, Replicates, Run, Sets, Study

STUDY = Study(bfile="c", pheno="c.pheno", pheno_name="QT", covar="c.covar")
GENES, SETS = Genes(genes="c.genes"), Sets(sets="c.gmt")
JOB = {"study": STUDY, "genes": GENES, "replicates": Replicates(perms=100, max_perms=100)}
A, B = Run(out="a/run", threads=1), Run(out="b/run", threads=1)

FORK = multiprocessing.get_context("fork")  # A child has the patches, and the loaded kernels.


@pytest.fixture(autouse=True)
def four_shards(cohort, monkeypatch):
    monkeypatch.setattr("pathwaycli.stages.shards._SHARD_SNPS", 500)


def together(*calls):
    """Run each in a process of its own, and return their exit codes."""
    barrier = FORK.Barrier(len(calls))
    children = [FORK.Process(target=lambda c=call: (barrier.wait(), c())) for call in calls]
    for child in children:
        child.start()
    try:
        for child in children:
            child.join(120)
        return [child.exitcode for child in children]
    finally:
        for child in children:
            child.kill()

"""Gene p-values, and the self-contained test of each pathway."""

import logging
import os
import tempfile
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.formats.output import MatrixFile, whole_file
from pathwaycli.methods.artp import PATHWAY_STEPS, choose_cuts
from pathwaycli.methods.groups import Groups
from pathwaycli.options import Genes, PathwayTest, Replicates, Run, Sets, Study
from pathwaycli.stages import tables
from pathwaycli.stages.combine import Combination
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.matrices import StoredGenes, snp_source
from pathwaycli.stages.permute import Plan, make_replicates, plan_replicates
from pathwaycli.study.sets import Pathways, match_sets
from pathwaycli.study.source import Source

log = logging.getLogger(__name__)

_GENE_BATCH_BYTES = 10**8  # Stored rows are cheap to read again, so larger batches gain nothing.


@dataclass(frozen=True)
class Results:
    genes: pd.DataFrame
    pathways: pd.DataFrame | None  # None when there were no sets.


def _combine_pathways(
    pathways: Pathways, test: PathwayTest, plan: Plan, job: Job, matrix: MatrixFile
) -> np.ndarray:
    gene_snps, classic, budget = (
        plan.gene_map.snps,
        plan.settings["--classic"],
        job.workers.spare_bytes // 2,
    )
    source: Source
    if test.level == "gene":
        groups, budget = pathways.genes, min(budget, _GENE_BATCH_BYTES)
        source = StoredGenes(job.store.shards(), plan.columns, job.workers)
    else:
        groups = Groups.of([gene_snps.union(genes) for genes in pathways.genes])
        source = snp_source(
            groups.members, gene_snps, plan.study.cohort, plan.settings["--seed"], job
        )
    cuts = choose_cuts(groups.sizes, test.gene_cuts, PATHWAY_STEPS, classic)
    log.info(
        f"{len(groups):,} sets tested: ARTP over their {test.level.replace('snp', 'SNP')}s, "
        f"cuts {list(test.gene_cuts or []) or 'by set size'}."
    )

    work = Combination(
        source, groups, cuts, plan.columns, classic, lambda rows, done: matrix.write(rows, done.p)
    )
    batches = job.run.progress(work.batches(budget), "Pathways")
    return np.concatenate([work.run(batch, job.workers) for batch in batches])


def _test_pathways(
    pathways: Pathways, test: PathwayTest, genes: pd.DataFrame, plan: Plan, job: Job
) -> pd.DataFrame:
    """Return the table, and write the matrix with its rows in the table's order."""
    path, shape = job.run.path("pathways.npy"), (len(pathways.genes), plan.columns)
    with (
        whole_file(path, "wb") as file,
        tempfile.TemporaryFile(dir=os.path.dirname(path) or ".") as scratch,
    ):
        unsorted, final = MatrixFile(scratch, shape), MatrixFile(file, shape)
        observed = _combine_pathways(pathways, test, plan, job, unsorted)
        if test.level == "gene":
            top = tables.top_genes(pathways, genes, observed["cut"])
        else:
            top = tables.genes_of_top_snps(
                pathways, plan.gene_map.snps, plan.study.cohort, observed["cut"]
            )
        table = tables.pathway_table(pathways, plan.gene_map, observed, plan.columns - 1, top)
        for place, row in enumerate(table.index):
            final.write(np.array([place]), unsorted.read(row)[None])
    return table.reset_index(drop=True)


def _log_top(table: pd.DataFrame, kind: str) -> None:
    log.info(
        f"{len(table):,} {kind}: {(table['P'] < 0.05).mean():.1%} with P < 0.05, "
        f"{(table['Q'] < 0.05).sum():,} with Q < 0.05, {table['AT_FLOOR'].sum():,} at the floor."
    )
    for name, p, q in zip(table.iloc[:3, 0], table["P"], table["Q"], strict=False):
        log.info(f"  P {p:<9.3g} Q {q:<9.3g} {name}")


def artp(
    *,
    study: Study | None = None,
    genes: Genes | None = None,
    replicates: Replicates | None = None,
    sets: Sets | None = None,
    test: PathwayTest | None = None,
    run: Run | None = None,
) -> Results:
    """Test genes and pathways, first running whichever earlier stages the store lacks.

    Writes OUT.genes.tsv and, if there are sets, OUT.pathways.tsv and OUT.pathways.npy.
    """
    limits = sets or Sets()
    with start_job(run) as job:
        listed = read_gene_sets(limits.sets)
        plan = plan_replicates(study, genes, replicates, job)
        listed = listed or plan.gene_map.sets
        if not listed and (sets or test):
            raise PathwayError("There are no pathways. Give --sets, or a --mapping with PATHWAY.")
        pathways = (
            match_sets(listed, plan.gene_map.genes["GENE"].tolist(), limits) if listed else None
        )

        gene_table = make_replicates(plan, job)
        table = pathways and _test_pathways(pathways, test or PathwayTest(), gene_table, plan, job)
        job.write(gene_table, "genes.tsv")
        _log_top(gene_table, "genes")
        if pathways:
            job.write(pathways.dropped, "artp.dropped.tsv")
            job.write(table, "pathways.tsv")
            _log_top(table, "pathways")
        else:
            log.info("No --sets were given, so no pathway was tested.")
    return Results(gene_table.reset_index(drop=True), table)

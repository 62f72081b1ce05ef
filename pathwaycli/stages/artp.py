"""Gene p-values, and the self-contained test of each pathway."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.formats.output import MatrixFile, scratch_matrix
from pathwaycli.methods.artp import PATHWAY_STEPS, choose_cuts
from pathwaycli.methods.groups import Groups
from pathwaycli.options import Genes, PathwayTest, Replicates, Run, Sets, Study
from pathwaycli.stages import tables
from pathwaycli.stages.assoc import plan_study
from pathwaycli.stages.combine import Combination
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.matrices import StoredGenes, snp_source
from pathwaycli.stages.permute import (
    Plan,
    choose_genes,
    make_replicates,
    plan_replicates,
    stored_gene_table,
)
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
    gene_snps, classic = plan.gene_map.snps, plan.settings["--classic"]
    budget = job.workers.spare_bytes // 2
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
    with job.output("pathways.npy", "wb") as file, scratch_matrix(path, shape) as unsorted:
        observed = _combine_pathways(pathways, test, plan, job, unsorted)
        if test.level == "gene":
            top = tables.top_genes(pathways, genes, observed["cut"])
        else:
            top = tables.genes_of_top_snps(
                pathways, plan.gene_map.snps, plan.study.cohort, observed["cut"]
            )
        table = tables.pathway_table(pathways, plan.gene_map, observed, plan.columns - 1, top)
        final = MatrixFile(file, shape)
        for place, row in enumerate(table.index):
            final.write(np.array([place]), unsorted.read(range(row, row + 1)))
    return table.reset_index(drop=True)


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
        listed, study_plan = read_gene_sets(limits.sets), plan_study(study, job)
        gene_map, pathways = choose_genes(genes, study_plan, job), None
        if sets or test or gene_map.sets:
            pathways = match_sets(listed or gene_map.sets, gene_map.genes, limits)
        plan = plan_replicates(study_plan, gene_map, bool(genes), replicates, job)

        make_replicates(plan, job)
        gene_table = stored_gene_table(plan, job)
        table = pathways and _test_pathways(pathways, test or PathwayTest(), gene_table, plan, job)
        job.write(gene_table, "genes.tsv")
        tables.log_top(gene_table, "genes")
        if pathways:
            job.write(pathways.dropped, "artp.dropped.tsv")
            job.write(table, "pathways.tsv")
            tables.log_top(table, "pathways")
        else:
            job.outdate("pathways.tsv")
            log.info("No --sets were given, so no pathway was tested.")
    return Results(gene_table.reset_index(drop=True), table)

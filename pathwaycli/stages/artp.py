"""Gene p-values, and the self-contained test of each pathway."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathwaycli.formats.binary import MatrixFile, scratch_matrix
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.methods.groups import Groups
from pathwaycli.options import Genes, PathwayTest, Replicates, Run, Sets, Study, distinct_cuts
from pathwaycli.page import Record
from pathwaycli.stages import tables
from pathwaycli.stages.job import Job, check_disk, start_job
from pathwaycli.stages.pathways import PathwayTester, without_top_locus
from pathwaycli.stages.permute import make_replicates
from pathwaycli.stages.plan import choose_genes, plan_replicates
from pathwaycli.stages.records import describe_replicates, describe_sets, write_record
from pathwaycli.stages.rounds import Rounds
from pathwaycli.stages.studies import plan_study
from pathwaycli.study.sets import Pathways, match_sets

log = logging.getLogger(__name__)

_NOTABLE = 0.05
_POLYGENIC_SHARE, _POLYGENIC_ROWS = 0.125, 100


@dataclass(frozen=True)
class Results:
    genes: pd.DataFrame
    pathways: pd.DataFrame | None  # None when there were no sets.


def _p_without_top(
    tester: PathwayTester, sets: Groups, top: list[np.ndarray], observed: np.ndarray
) -> np.ndarray:
    """For notable pathways that have genes outside their strongest locus."""
    p = np.full(len(sets), np.nan)
    notable = np.flatnonzero(observed["reached"] / (observed["perms"] + 1) < _NOTABLE)
    rests = without_top_locus(
        tester.plan.gene_map, sets.take(notable), [top[n][0] for n in notable]
    )
    if left := [rest for rest in rests if len(rest)]:
        rows = notable[[len(rest) > 0 for rest in rests]]
        p[rows] = tester.from_store(Groups.of(left))["reached"] / tester.plan.columns
    return p


def _test_pathways(
    pathways: Pathways, tester: PathwayTester, genes: pd.DataFrame, rounds: Rounds, job: Job
) -> pd.DataFrame:
    """Return the table, and write the matrix with its rows in the table's order."""
    sets, test, plan = pathways.genes, tester.test, tester.plan
    log.info(
        f"{len(sets):,} sets tested: ARTP over their {test.level.replace('snp', 'SNP')}s, "
        f"cuts {list(test.gene_cuts or []) or 'by set size'}."
    )
    path, shape = job.run.path("pathways.npy"), (len(sets), plan.columns)
    with job.output("pathways.npy", "wb") as file, scratch_matrix(path, shape) as unsorted:
        observed = rounds.deepen(
            tester.from_store(sets, lambda rows, finished: unsorted.write(rows, finished.p)),
            sets,
            lambda source, rows, columns: tester.afresh(source, sets.take(rows), columns),
            "pathways",
        )
        if test.level == "gene":
            top = tables.top_genes(pathways, genes, observed["cut"])
        else:
            top = tables.genes_of_top_snps(
                pathways, plan.gene_map.snps, plan.study.scan, observed["cut"]
            )
        no_top = _p_without_top(tester, sets, top, observed)
        table = tables.pathway_table(pathways, plan.gene_map, observed, top, no_top)
        final = MatrixFile.create(file, shape)
        for place, row in enumerate(table.index):
            final.write(np.array([place]), unsorted.read([row]))
    return table.reset_index(drop=True)


def _note_polygenic(genes: pd.DataFrame) -> bool:
    share = float((genes["P"] < _NOTABLE).mean())
    if polygenic := share > _POLYGENIC_SHARE and len(genes) >= _POLYGENIC_ROWS:
        log.warning(
            f"{share:.0%} of the genes have P < {_NOTABLE}, so nearly any set of them holds some "
            "signal. pathway enrich tells which sets have more than other genes."
        )
    return polygenic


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

    Writes OUT.genes.tsv and OUT.artp.json; with sets, also OUT.pathways.tsv and OUT.pathways.npy.
    """
    limits, asked = sets or Sets(), test or PathwayTest()
    with start_job(run, study, genes, sets) as job:
        listed, study_plan = read_gene_sets(limits.sets), plan_study(study, job)
        gene_map, pathways = choose_genes(genes, study_plan, job), None
        if sets or test or gene_map.sets:
            pathways = match_sets(listed or gene_map.sets, gene_map.genes, limits)
        plan = plan_replicates(study_plan, gene_map, bool(genes), replicates, job)
        if pathways:
            size = 8 * len(pathways.genes) * plan.columns
            check_disk(size, job.run.path("pathways.npy"), "The sets need", "Lower --perms")

        make_replicates(plan, job)
        rounds, tester = Rounds(plan, job), PathwayTester(asked, plan, job)
        gene_table = tables.gene_table(study_plan.scan, gene_map, rounds.genes())
        table = pathways and _test_pathways(pathways, tester, gene_table, rounds, job)
        job.write(gene_table, "genes.tsv")
        tables.log_top(gene_table, "genes")
        own: Record = {"replicates": describe_replicates(job.store)}
        if pathways:
            job.write(pathways.dropped, "artp.dropped.tsv")
            job.write(table, "pathways.tsv")
            tables.log_top(table, "pathways")
            own["sets"] = describe_sets(pathways, table, limits, gene_map)
            own["test"] = {"--level": asked.level, "--gene-cuts": distinct_cuts(asked.gene_cuts)}
        else:
            job.outdate("pathways.tsv")
            log.info("No --sets were given, so no pathway was tested.")
        own["polygenic"] = _note_polygenic(gene_table)
        write_record("artp", study_plan.scan, gene_map, own, job)
    return Results(gene_table.reset_index(drop=True), table)

"""The enrichment score test of each set, under a chosen null."""

import logging
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.binary import MatrixFile, scratch_matrix
from pathwaycli.formats.lists import read_gene_sets
from pathwaycli.methods import nulls
from pathwaycli.methods.enrichment import Significance, significance
from pathwaycli.methods.pvalues import monte_carlo
from pathwaycli.options import EnrichmentTest, Genes, Replicates, Run, Sets, Study
from pathwaycli.pieces import in_pieces
from pathwaycli.stages.assoc import commit
from pathwaycli.stages.job import Job, check_disk, start_job
from pathwaycli.stages.permute import make_replicates
from pathwaycli.stages.plan import DEFAULTS, choose_genes, given, plan_replicates
from pathwaycli.stages.records import describe_replicates, describe_sets, write_record
from pathwaycli.stages.sources import stored_columns
from pathwaycli.stages.studies import plan_study
from pathwaycli.stages.tables import gene_list, log_top
from pathwaycli.study.dropped import dropped_table, log_dropped
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.scan import Scan
from pathwaycli.study.sets import Pathways, match_sets

log = logging.getLogger(__name__)

_VALUES_AT_ONCE = 2**20
_PUBLISHED = (
    "is the published method of Guo 2009. It ignores {}, so its p-values can be far too small. "
    "Prefer --null ranked."
)
_CAVEATS = {
    "gene": _PUBLISHED.format("gene size and linkage disequilibrium between genes"),
    "snp": _PUBLISHED.format("linkage disequilibrium between SNPs"),
    "sample": "asks whether a set has any signal at all, not more than other genes have.",
}


def gather_evidence(
    scan: Scan, gene_map: GeneMap, perms: int, seed: int, p: nulls.Null, chi2: nulls.Null
) -> nulls.Evidence:
    return nulls.Evidence(
        nulls.Layout(gene_map.snps, *gene_map.extents()),
        perms + 1,
        (seed, int(scan.facts.key, 16)),
        scan.z() ** 2,
        p,
        chi2,
    )


def _choose_null(test: EnrichmentTest, scan: Scan) -> str:
    null = test.null or ("rotate" if scan.facts.most_perms == 0 else "ranked")
    if null == "rotate" and not scan.placed:
        raise PathwayError("--null rotate needs positions. Add a --bfile that has the SNPs.")
    if null == "ranked" and not scan.placed:
        log.warning("Without positions, neighbouring genes of a set each count in full.")
    return null


def _table(
    pathways: Pathways,
    null: str,
    es: np.ndarray,
    found: Significance,
    perms: int,
    leading: list[str],
) -> pd.DataFrame:
    counted = monte_carlo(np.where(np.isnan(found.nes), np.nan, found.reached), perms, found.q)
    table = pathways.table.assign(
        NULL=null, ES=es.astype(float), NES=found.nes, **counted, LEADING_GENES=leading
    )
    return table.sort_values(["P", "NES", "PATHWAY"], ascending=[True, False, True])


def _test_sets(
    evidence: nulls.Evidence,
    name: str,
    weight: float,
    pathways: Pathways,
    gene_map: GeneMap,
    job: Job,
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the table and the genes' observed scores, and write the sets' in the table's order."""
    null, perms = evidence.null(name), evidence.columns - 1
    enrichment = evidence.scorer(name, pathways.genes, weight)
    path, shape = job.run.path("enrich.npy"), (perms + 1, len(pathways.genes))
    with job.output("enrich.npy", "wb") as file, scratch_matrix(path, shape) as scores:

        def score(span: range) -> None:
            scores.write(np.array(span), enrichment.scores(null(span)))

        def pieces(first: int) -> Iterator[tuple[range, np.ndarray]]:
            step = max(1, _VALUES_AT_ONCE // shape[1])
            for rows in in_pieces(range(first, perms + 1), step):
                yield rows, scores.read(rows)

        # Each thread holds a span of the two gene matrices, its scores and their weights.
        span_bytes = nulls.SPAN * (24 * len(gene_map.genes) + 4 * shape[1])
        for wave in job.run.progress(
            job.workers.waves(nulls.spans(perms + 1), span_bytes), "Scores"
        ):
            job.workers.map(score, wave)

        es = scores.read(range(1))[0]
        found = significance(es, lambda: (piece for _, piece in pieces(1)))
        if np.isnan(found.nes).all():
            raise PathwayError(
                "No set's score varies over the replicates. Raise --perms, or use more genes."
            )
        names, observed = gene_map.genes["GENE"].to_numpy(), null(range(1))[0]
        leading = [gene_list(names[genes]) or "NA" for genes in enrichment.leading_genes(observed)]
        table = _table(pathways, name, es, found, perms, leading)
        final = MatrixFile.create(file, shape, transposed=True)
        for rows, piece in pieces(0):
            final.write(np.array(rows), piece[:, table.index])
    return table.reset_index(drop=True), observed


def _ranking(gene_map: GeneMap, scores: np.ndarray) -> dict[str, list]:
    """Enough to draw any set's running score."""
    starts, ends = gene_map.extents()
    columns = {"GENE": gene_map.genes["GENE"], "SCORE": scores, "START": starts, "END": ends}
    return {name: values.tolist() for name, values in columns.items()}


def enrich(
    *,
    study: Study | None = None,
    genes: Genes | None = None,
    replicates: Replicates | None = None,
    sets: Sets | None = None,
    test: EnrichmentTest | None = None,
    run: Run | None = None,
) -> pd.DataFrame:
    """Test each set for enrichment, first running whichever earlier stages its null needs.

    Returns the table written to OUT.enrich.tsv, and writes OUT.enrich.npy and OUT.enrich.json.
    """
    test, replicates = test or EnrichmentTest(), replicates or Replicates()
    limits = test.limits(sets or Sets())
    test.check_perms(replicates.perms)
    with start_job(run, study, genes, sets) as job:
        listed, study_plan = read_gene_sets(limits.sets), plan_study(study, job)
        scan, gene_map = study_plan.scan, choose_genes(genes, study_plan, job)
        pathways = match_sets(listed or gene_map.sets, gene_map.genes, limits, competitive=True)
        null = _choose_null(test, scan)
        size = 8 * len(pathways.genes) * (replicates.perms or DEFAULTS["--perms"])
        check_disk(size, job.run.path("enrich.npy"), "The sets need", "Lower --perms")
        if null in nulls.FROM_REPLICATES:
            plan = plan_replicates(study_plan, gene_map, bool(genes), replicates, job)
            make_replicates(plan, job)
            settings = plan.settings
        else:
            commit(study_plan, job)
            settings = DEFAULTS | given(replicates)
            if replicates.classic or replicates.snp_cuts or replicates.save_snps:
                log.warning(f"--classic, --snp-cuts and --save-snps do not affect --null {null}.")
        log.info(
            f"{len(pathways.genes):,} sets tested: --null {null}, {settings['--perms']:,} "
            f"replicates, seed {settings['--seed']}, weight {test.weight:g}."
        )
        if null in _CAVEATS:
            log.warning(f"--null {null} {_CAVEATS[null]}")
        stored = (partial(stored_columns, job.store.shards(), name) for name in ("p", "chi2"))
        evidence = gather_evidence(scan, gene_map, settings["--perms"], settings["--seed"], *stored)
        table, scores = _test_sets(evidence, null, test.weight, pathways, gene_map, job)
        flat = dropped_table(
            "set", table["PATHWAY"][table["P"].isna()], "one score in all replicates"
        )
        log_dropped(flat)
        earlier = [gene_map.dropped] if genes else []
        job.write(pd.concat([*earlier, pathways.dropped, flat]), "enrich.dropped.tsv")
        job.write(table, "enrich.tsv")
        log_top(table.dropna(subset="P"), "sets")
        own = {
            "replicates": describe_replicates(job.store) if null in nulls.FROM_REPLICATES else None,
            "sets": describe_sets(pathways, table, limits, gene_map),
            "test": {"--null": null, "--weight": float(test.weight)}
            | {name: settings[name] for name in ("--perms", "--seed")},
            "ranking": _ranking(gene_map, scores),
        }
        write_record("enrich", scan, gene_map, own, job)
    return table

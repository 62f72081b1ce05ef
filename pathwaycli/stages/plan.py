"""Choosing the genes and the replicates, and checking that they can be made."""

import logging
from dataclasses import dataclass, replace

import pandas as pd

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.methods.groups import Groups, distinct
from pathwaycli.options import DEFAULT_PERMS, DEFAULT_SEED, Genes, Replicates, distinct_cuts
from pathwaycli.stages.job import Job, check_disk
from pathwaycli.stages.shards import gene_test
from pathwaycli.stages.sources import open_source
from pathwaycli.stages.studies import StudyPlan
from pathwaycli.store import Settings
from pathwaycli.study.dropped import dropped_table, log_dropped
from pathwaycli.study.genes import GeneMap, map_genes
from pathwaycli.study.scan import Scan, digest
from pathwaycli.study.source import Source

log = logging.getLogger(__name__)

SMALL_SNP_MATRIX = 10**9  # Bytes. A smaller one is kept unasked.
DEFAULTS: Settings = {
    "--perms": DEFAULT_PERMS,
    "--seed": DEFAULT_SEED,
    "--snp-cuts": None,
    "--classic": False,
}


@dataclass(frozen=True)
class Plan:
    """Replicates that have been asked for and checked. Nothing has been written yet."""

    study: StudyPlan
    gene_map: GeneMap
    settings: Settings
    max_perms: int | None
    save_snps: bool
    is_new: bool
    genes_given: bool
    source: Source | None  # Opened only for new replicates.

    @property
    def columns(self) -> int:
        return self.settings["--perms"] + 1

    @property
    def snp_bytes(self) -> int:
        """The size of the SNP matrix, or 0 if it is not to be kept."""
        size = 4 * self.columns * len(distinct(self.gene_map.snps.members))
        return size if self.save_snps or size < SMALL_SNP_MATRIX else 0


def given(replicates: Replicates) -> Settings:
    """The settings that are not left to a default or to the store."""
    cuts = distinct_cuts(replicates.snp_cuts)
    perms, seed = (None if n is None else int(n) for n in (replicates.perms, replicates.seed))
    values = {"--perms": perms, "--seed": seed, "--snp-cuts": cuts, "--classic": replicates.classic}
    return {name: value for name, value in values.items() if value is not None}


def _rows_as_genes(scan: Scan) -> GeneMap:
    genes = pd.DataFrame({"GENE": scan.snps["ID"].astype(object), "CHR": 0, "START": 0, "END": 0})
    return GeneMap(genes, Groups.singletons(len(genes)), dropped_table("gene", [], []), {})


def choose_genes(genes: Genes | None, study: StudyPlan, job: Job) -> GeneMap:
    """The genes given, or else those of the stored replicates."""
    scan = study.scan
    if scan.facts.rows == "gene":
        if genes:
            raise UsageError("With --rows gene the rows are the genes. Leave out the gene options.")
        return _rows_as_genes(scan)
    if genes:
        gene_map = map_genes(genes, scan.snps, scan.facts.build)
        log_dropped(gene_map.dropped)
    elif not study.is_new and job.store.settings("replicates"):
        gene_map = job.store.gene_map()
    else:
        hint = ", or --rows gene if the matrix is of genes" * (scan.facts.kind == "imported")
        raise PathwayError(
            f"{job.store.path} holds no genes for this study. Give --genes or --mapping{hint}."
        )
    inside, total = len(distinct(gene_map.snps.members)), len(scan.snps)
    log.info(
        f"{len(gene_map.genes):,} genes hold {inside:,} of {total:,} SNPs ({inside / total:.1%})."
    )
    return gene_map


def _check_new(plan: Plan, job: Job) -> Source:
    scan, perms = plan.study.scan, plan.settings["--perms"]
    source = open_source(scan, plan.settings["--seed"], job.workers)
    if perms > (scan.facts.most_perms or perms):
        raise PathwayError(
            f"This study has only {scan.facts.most_perms:,} replicates. Lower --perms {perms}."
        )
    gene_test(source, plan.gene_map.snps, plan.settings, plan.columns).check_memory(job.workers)
    size = 8 * plan.columns * len(plan.gene_map.genes) + plan.snp_bytes
    remedy = "Lower --perms, or put --store on another disk"
    check_disk(size, job.store.path, "The replicates need", remedy)
    return source


def plan_replicates(
    study: StudyPlan, gene_map: GeneMap, genes_given: bool, replicates: Replicates | None, job: Job
) -> Plan:
    replicates, facts = replicates or Replicates(), study.scan.facts
    stored = None if study.is_new else job.store.settings("replicates")
    names, members = gene_map.genes["GENE"].to_numpy(), gene_map.snps
    fresh: Settings = {"SNPs in genes": digest(names, members.starts, members.members)} | DEFAULTS
    if facts.most_perms:
        usual = DEFAULT_PERMS if facts.kind == "meta" else facts.most_perms
        fresh["--perms"] = min(usual, facts.most_perms)
    inherits = stored and not genes_given
    settings = (stored if stored and inherits else fresh) | given(replicates)
    if replicates.max_perms and replicates.max_perms < settings["--perms"]:
        raise UsageError(
            f"--max-perms {replicates.max_perms} is under --perms {settings['--perms']}."
        )
    max_perms = replicates.max_perms or (job.store.max_perms if inherits else None)
    job.store.check_replaceable("replicates", settings, job.run.force)
    is_new = settings != stored
    plan = Plan(
        study, gene_map, settings, max_perms, replicates.save_snps, is_new, genes_given, None
    )
    plan = replace(plan, source=_check_new(plan, job)) if is_new else plan
    log.info(
        f"{settings['--perms']:,} replicates, seed {settings['--seed']}, "
        f"{'classic ARTP' if settings['--classic'] else 'ARTP with continued tails'}, "
        f"SNP cuts {settings['--snp-cuts'] or 'by gene size'}."
    )
    return plan

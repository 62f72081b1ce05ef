"""Map SNPs to genes, make the replicates, and combine them into the gene matrices."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.methods.artp import GENE_STEPS, Finished, choose_cuts
from pathwaycli.methods.groups import Groups, distinct
from pathwaycli.options import DEFAULT_PERMS, DEFAULT_SEED, Genes, Replicates, Run, Study
from pathwaycli.stages.assoc import StudyPlan, plan_study, write_study
from pathwaycli.stages.combine import Combination
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.matrices import shard_snps
from pathwaycli.stages.tables import gene_table
from pathwaycli.store import Settings, Shard
from pathwaycli.study.cohort import digest
from pathwaycli.study.dropped import log_dropped
from pathwaycli.study.genes import GeneMap, map_genes
from pathwaycli.study.permutation import PermutedCohort
from pathwaycli.study.source import Source

log = logging.getLogger(__name__)

SMALL_SNP_MATRIX = 10**9  # Bytes. A smaller one is kept unasked.
_SHARD_SNPS, _SNPS_PER_GENE = 7000, 8  # A shard's work, and a gene's own share of it.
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
    save_snps: bool
    is_new: bool
    genes_given: bool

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
    cuts = replicates.snp_cuts and sorted(set(map(int, replicates.snp_cuts)))
    perms, seed = (None if n is None else int(n) for n in (replicates.perms, replicates.seed))
    values = {"--perms": perms, "--seed": seed, "--snp-cuts": cuts, "--classic": replicates.classic}
    return {name: value for name, value in values.items() if value is not None}


def _check_disk(plan: Plan, store: Path) -> None:
    needed = 8 * plan.columns * len(plan.gene_map.genes) + plan.snp_bytes
    folder = next(path for path in (store, *store.absolute().parents) if path.exists())
    if needed > (free := shutil.disk_usage(folder).free):
        raise PathwayError(
            f"The replicates need {needed / 1e9:,.1f} GB in {store}, and {free / 1e9:,.1f} GB are "
            "free. Lower --perms, or put --store on another disk."
        )


def choose_genes(genes: Genes | None, study: StudyPlan, job: Job) -> GeneMap:
    """The genes given, or else those of the stored replicates."""
    if genes:
        gene_map = map_genes(genes, study.cohort.snps)
        log_dropped(gene_map.dropped)
    elif not study.is_new and job.store.settings("replicates"):
        gene_map = job.store.gene_map()
    else:
        raise PathwayError(
            f"{job.store.path} holds no genes for this study. Give --genes or --mapping."
        )
    inside, total = len(distinct(gene_map.snps.members)), len(study.cohort.snps)
    log.info(
        f"{len(gene_map.genes):,} genes hold {inside:,} of {total:,} SNPs ({inside / total:.1%})."
    )
    return gene_map


def plan_replicates(
    study: StudyPlan, gene_map: GeneMap, genes_given: bool, replicates: Replicates | None, job: Job
) -> Plan:
    replicates = replicates or Replicates()
    stored = None if study.is_new else job.store.settings("replicates")
    names, members = gene_map.genes["GENE"].to_numpy(), gene_map.snps
    fresh = {"SNPs in genes": digest(names, members.starts, members.members)} | DEFAULTS
    settings = (stored if stored and not genes_given else fresh) | given(replicates)
    job.store.check_replaceable("replicates", settings, job.run.force)
    log.info(
        f"{settings['--perms']:,} replicates, seed {settings['--seed']}, "
        f"{'classic ARTP' if settings['--classic'] else 'ARTP with continued tails'}, "
        f"SNP cuts {settings['--snp-cuts'] or 'by gene size'}."
    )
    plan = Plan(study, gene_map, settings, replicates.save_snps, settings != stored, genes_given)
    if plan.is_new:
        study.cohort.genotypes.check_unchanged()
        _check_disk(plan, job.store.path)
    return plan


def _make_shard(shard: Shard, source: Source, plan: Plan, keep_snps: bool, job: Job) -> None:
    genes, classic = plan.gene_map.snps.part(shard.genes), plan.settings["--classic"]
    cuts = choose_cuts(genes.sizes, plan.settings["--snp-cuts"], GENE_STEPS, classic)
    snps = shard_snps(shard, plan.gene_map.snps)
    with shard.writing(plan.columns, len(snps) * keep_snps) as files:

        def keep_genes(genes: np.ndarray, finished: Finished) -> None:
            files["p"].write(genes, finished.p_tail)
            files["chi2"].write(genes, np.square(finished.best))

        def keep_z(rows: np.ndarray, block: int, z: np.ndarray) -> None:
            files["z"].write(block * len(snps) + np.searchsorted(snps, rows), z)

        work = Combination(
            source, genes, cuts, plan.columns, classic, keep_genes, keep_z if keep_snps else None
        )
        observed = [
            work.run(batch, job.workers) for batch in work.batches(job.workers.spare_bytes // 2)
        ]
    shard.finish(np.concatenate(observed))


def _split_into_shards(genes: Groups) -> list[range]:
    return genes.batches(np.full(len(genes), _SNPS_PER_GENE), 1, _SHARD_SNPS)


def make_replicates(plan: Plan, job: Job) -> None:
    """Carry out whatever of the plan the store lacks."""
    cohort = plan.study.cohort
    if plan.study.settings:
        write_study(plan.study.settings, cohort, job)
    if plan.is_new:
        job.outdate()
    if plan.genes_given or plan.is_new:
        job.store.put_replicates(
            plan.settings, plan.gene_map, _split_into_shards(plan.gene_map.snps)
        )
        job.write(plan.gene_map.dropped, "permute.dropped.tsv")
    shards = job.store.shards()
    wanted = [s for s in shards if not s.done or (plan.save_snps and not s.has_snps)]
    log.info(f"{len(shards) - len(wanted):,} of {len(shards):,} shards are already in the store.")
    if wanted:
        source, keep_snps = (
            PermutedCohort(cohort, plan.settings["--seed"], job.workers),
            plan.snp_bytes > 0,
        )
        for shard in job.run.progress(wanted, "Replicates"):
            _make_shard(shard, source, plan, keep_snps, job)
        kept = (
            "gene and SNP matrices" if keep_snps else "gene matrices (--save-snps adds the SNPs')"
        )
        log.info(f"Stored the {kept}.")


def stored_gene_table(plan: Plan, job: Job) -> pd.DataFrame:
    observed = np.concatenate([np.array(shard.read("observed")) for shard in job.store.shards()])
    return gene_table(plan.study.cohort, plan.gene_map, observed, plan.settings["--perms"])


def permute(
    *,
    study: Study | None = None,
    genes: Genes | None = None,
    replicates: Replicates | None = None,
    run: Run | None = None,
) -> pd.DataFrame:
    """Store the SNP and gene matrices, running `assoc` first if a study is given.

    Returns the gene table, which `artp` writes.
    """
    with start_job(run) as job:
        study_plan = plan_study(study, job)
        gene_map = choose_genes(genes, study_plan, job)
        plan = plan_replicates(study_plan, gene_map, bool(genes), replicates, job)
        make_replicates(plan, job)
        table = stored_gene_table(plan, job)
    return table.reset_index(drop=True)

"""Map SNPs to genes, make the replicates, and combine them into the gene matrices."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.methods.groups import Groups, distinct
from pathwaycli.options import DEFAULT_PERMS, DEFAULT_SEED, Genes, Replicates, Run, Study
from pathwaycli.stages.assoc import commit
from pathwaycli.stages.job import Job, check_disk, nearest_folder, start_job
from pathwaycli.stages.shards import ShardMaker, gene_test, split_into_shards
from pathwaycli.stages.sources import open_source
from pathwaycli.stages.studies import StudyPlan, plan_study
from pathwaycli.stages.tables import gene_table
from pathwaycli.store import ReplicatesEntry, Settings
from pathwaycli.store.shard import Shard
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
    cuts = replicates.snp_cuts and sorted(set(map(int, replicates.snp_cuts)))
    perms, seed = (None if n is None else int(n) for n in (replicates.perms, replicates.seed))
    values = {"--perms": perms, "--seed": seed, "--snp-cuts": cuts, "--classic": replicates.classic}
    return {name: value for name, value in values.items() if value is not None}


def _rows_as_genes(scan: Scan) -> GeneMap:
    count = len(scan.snps)
    genes = pd.DataFrame({"GENE": scan.snps["ID"].astype(object), "CHR": 0, "START": 0, "END": 0})
    return GeneMap(
        genes, Groups.of_sizes(np.ones(count), np.arange(count)), dropped_table("gene", [], []), {}
    )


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


def _task_of(shard: Shard, tasks: int) -> int:
    return shard.number % tasks + 1


def _as_ranges(numbers: set[int]) -> str:
    """As sbatch --array takes them."""
    runs = groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def require_finished(job: Job) -> None:
    shards = job.store.shards()
    if not shards:
        raise PathwayError(f"{job.store.path} holds no finished replicates. Run pathway permute.")
    if missing := [shard for shard in shards if not shard.done]:
        remedy = "Run pathway permute to make them."
        if tasks := job.store.tasks:
            listed = _as_ranges({_task_of(shard, tasks) for shard in missing})
            remedy = f"Wait for, or run again, permute --parallel K {tasks} for K = {listed}."
        raise PathwayError(
            f"{job.store.path} lacks {len(missing):,} of its {len(shards):,} shards. {remedy}"
        )


@contextmanager
def _shard_making(plan: Plan, count: int, job: Job) -> Iterator[Callable[[list[Shard]], None]]:
    """A way to make up to `count` shards. A cluster's faults show here, before any writing."""
    run, store, keep_snps = job.run, job.store, plan.snp_bytes > 0

    def here(shards: list[Shard]) -> None:
        source = plan.source or open_source(plan.study.scan, plan.settings["--seed"], job.workers)
        maker = ShardMaker(source, plan.gene_map.snps, plan.settings, keep_snps, job.workers)
        for shard in run.progress(shards, "Replicates"):
            maker.make(shard)

    if not (run.scheduler and count):
        yield here
        return

    from pathwaycli.cluster.dispatch import open_cluster
    from pathwaycli.stages.remote import Order, forget_orders

    def on_cluster(shards: list[Shard]) -> None:
        name = store.name("replicates")
        order = Order(store.path.absolute(), name, keep_snps, run.threads, run.memory)
        made = cluster.each(order.make_shard, [shard.number for shard in shards])
        for _ in run.progress(shards, "Replicates"):
            next(made)
        cluster.tell_all(forget_orders)
        store.notice_new_shards()

    with open_cluster(run, count, nearest_folder(store.path)) as cluster:
        yield on_cluster


def make_replicates(plan: Plan, job: Job, take_over: bool = False) -> None:
    """Carry out whatever of the plan the store lacks. A job array's work is left to it, unless
    the caller will `take_over`."""
    store, entry, ranges = job.store, None, split_into_shards(plan.gene_map.snps)
    if plan.genes_given or plan.is_new or plan.max_perms != store.max_perms:
        entry = ReplicatesEntry(plan.settings, plan.gene_map, ranges, plan.max_perms)

    def lacking() -> list[Shard]:
        needs_snps = plan.save_snps or (take_over and plan.snp_bytes > 0)
        return [shard for shard in store.shards() if shard.lacks(needs_snps)]

    with _shard_making(plan, len(ranges if plan.is_new else lacking()), job) as make:
        commit(plan.study, job, entry, share=plan.save_snps)
        if plan.is_new:
            job.outdate()
        if plan.save_snps and plan.study.scan.facts.kind != "imported":
            log.info(
                "The store names no one. But whoever has both it and a person's genotypes can tell "
                "whether they took part, and with what trait. Share it only with those you trust."
            )
        if plan.genes_given and job.writes_tables:
            job.write(plan.gene_map.dropped, "permute.dropped.tsv")
        if not take_over and store.tasks:
            require_finished(job)

        wanted, total = lacking(), len(store.shards())
        log.info(f"{total - len(wanted):,} of {total:,} shards are already in the store.")
        if job.run.parallel:
            task, store.tasks = job.run.parallel
            wanted = [shard for shard in wanted if _task_of(shard, job.run.parallel[1]) == task]
            log.info(f"Task {task} makes {len(wanted):,} of the others.")
        if wanted:
            make(wanted)
            kept = "and SNP matrices" if plan.snp_bytes else "matrices (--save-snps adds the SNPs')"
            log.info(f"Stored the gene {kept}.")
    if all(shard.done for shard in store.shards()):
        store.tasks = None


def first_pass(job: Job) -> np.ndarray:
    """What the genes show in column 0 of the stored replicates."""
    return np.concatenate([shard.observed() for shard in job.store.shards()])


def permute(
    *,
    study: Study | None = None,
    genes: Genes | None = None,
    replicates: Replicates | None = None,
    run: Run | None = None,
) -> pd.DataFrame | None:
    """Store the SNP and gene matrices, running `assoc` first if a study is given.

    Returns the gene table before any rounds; or None, as one task of a job array.
    """
    with start_job(run, study, genes, may_be_task=True) as job:
        study_plan = plan_study(study, job)
        gene_map = choose_genes(genes, study_plan, job)
        plan = plan_replicates(study_plan, gene_map, bool(genes), replicates, job)
        make_replicates(plan, job, take_over=True)
        if job.run.parallel:
            return None
        return gene_table(study_plan.scan, gene_map, first_pass(job)).reset_index(drop=True)

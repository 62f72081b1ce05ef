"""Map SNPs to genes, make the replicates, and combine them into the gene matrices."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import groupby

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.options import Genes, Replicates, Run, Study
from pathwaycli.stages.assoc import commit
from pathwaycli.stages.job import Job, nearest_folder, start_job
from pathwaycli.stages.plan import Plan, choose_genes, plan_replicates
from pathwaycli.stages.shards import ShardMaker, split_into_shards
from pathwaycli.stages.sources import open_source
from pathwaycli.stages.studies import plan_study
from pathwaycli.stages.tables import gene_table
from pathwaycli.store import ReplicatesEntry
from pathwaycli.store.shard import Shard

log = logging.getLogger(__name__)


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

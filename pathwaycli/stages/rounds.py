"""Rounds of ten times the replicates, for the rows that too few replicates reached."""

import logging
from collections.abc import Callable
from functools import cached_property

import numpy as np

from pathwaycli.errors import InputGone
from pathwaycli.methods.groups import Groups, distinct
from pathwaycli.methods.pvalues import FLOOR_HITS
from pathwaycli.options import DEFAULT_MAX_PERMS
from pathwaycli.stages.job import Job
from pathwaycli.stages.permute import first_pass
from pathwaycli.stages.plan import Plan
from pathwaycli.stages.shards import SNPS_PER_GENE, gene_test
from pathwaycli.stages.sources import open_source
from pathwaycli.study.source import Source

log = logging.getLogger(__name__)

_LEAST_BUDGET = 3 * 10**9  # SNPs times replicates.


class Rounds:
    """A round redoes every column of its rows, and only its results are kept."""

    def __init__(self, plan: Plan, job: Job) -> None:
        self._plan, self._job, self._genes = plan, job, plan.gene_map.snps
        bound = plan.study.scan.facts.most_perms
        self._most = min(plan.max_perms or DEFAULT_MAX_PERMS, bound or 2**62)

    @cached_property
    def source(self) -> Source | None:
        scan, seed = self._plan.study.scan, self._plan.settings["--seed"]
        try:
            return self._plan.source or open_source(scan, seed, self._job.workers)
        except InputGone as error:
            log.warning(f"Rows at the floor get no more replicates: {error}")
            return None

    def _affordable(self, rows: np.ndarray, genes_of: Groups, perms: int) -> np.ndarray:
        """The rows, best first, that fit the budget. It counts work, so that results repeat."""
        if self._plan.max_perms:
            return rows
        first_pass_work = len(distinct(self._genes.members)) * (self._plan.columns - 1)
        budget = max(first_pass_work, _LEAST_BUDGET) / perms
        paid_genes = np.zeros(len(self._genes), bool)
        paid_snps = np.zeros(self._genes.members.max() + 1, bool)
        chosen, spent = list[int](), 0
        for row in rows.tolist():
            genes = genes_of[row]
            snps = self._genes.union(genes)
            own = (len(genes) > 1) * (2 * SNPS_PER_GENE + len(genes))
            alone = own + len(snps) + SNPS_PER_GENE * len(genes)
            if alone > budget and len(genes) > 1:
                continue  # It must not hold back all the others.
            spent += own + (~paid_snps[snps]).sum() + SNPS_PER_GENE * (~paid_genes[genes]).sum()
            if spent > budget and chosen:
                break
            paid_genes[genes], paid_snps[snps] = True, True
            chosen.append(row)
        return np.array(chosen, int)

    def deepen(
        self,
        observed: np.ndarray,
        genes_of: Groups,
        test: Callable[[Source, np.ndarray, int], np.ndarray],
        kind: str,
    ) -> np.ndarray:
        """`test` gives the results of some rows at a number of columns."""
        observed, perms = observed.copy(), self._plan.columns - 1
        while perms < self._most:
            waiting = np.flatnonzero(
                (observed["perms"] == perms) & (observed["reached"] <= FLOOR_HITS)
            )
            perms = min(10 * perms, self._most)
            best_first = waiting[np.argsort(-observed["strength"][waiting], kind="stable")]
            rows = np.sort(self._affordable(best_first, genes_of, perms))
            if not len(waiting) or not self.source:
                break
            rest = " (--max-perms takes them all)" if len(rows) < len(waiting) else ""
            log.info(
                f"{len(rows):,} of {len(waiting):,} {kind} at the floor get {perms:,} "
                f"replicates{rest}."
            )
            if len(rows):
                observed[rows] = test(self.source, rows, perms + 1)
        return observed

    def genes(self) -> np.ndarray:
        """Their results are stored, so that new sets do not repeat them."""
        plan, job = self._plan, self._job
        if (stored := job.store.rounds(plan.max_perms)) is not None:
            return stored

        def test(source: Source, rows: np.ndarray, columns: int) -> np.ndarray:
            work = gene_test(source, self._genes.take(rows), plan.settings, columns)
            return work.run(job.workers, progress=job.progress("Genes at the floor"))

        before = first_pass(job)
        observed = self.deepen(before, Groups.singletons(len(self._genes)), test, "genes")
        if (observed != before).any():
            job.store.put_rounds(plan.max_perms, observed)
        return observed

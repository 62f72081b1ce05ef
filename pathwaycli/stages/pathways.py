"""The ARTP test of pathways, from the store and in later rounds."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pathwaycli.formats.binary import scratch_matrix
from pathwaycli.methods.artp import PATHWAY_STEPS, choose_cuts
from pathwaycli.methods.enrichment import LOCUS
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale
from pathwaycli.options import PathwayTest
from pathwaycli.stages.combine import Combination, KeepGroups
from pathwaycli.stages.job import Job, check_disk
from pathwaycli.stages.plan import Plan
from pathwaycli.stages.shards import gene_test
from pathwaycli.stages.sources import snp_source, stored_genes
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.source import Held, Matrix, Source

_GENE_BATCH_BYTES = 10**8
_WORTH_HOLDING = 2  # Sets for each gene, from which the genes are read only once.


@dataclass(frozen=True)
class PathwayTester:
    """Each method takes the genes of some pathways, and returns what these show in column 0."""

    test: PathwayTest
    plan: Plan
    job: Job

    def _snps(self, sets: Groups) -> Groups:
        return Groups.of([self.plan.gene_map.snps.union(genes) for genes in sets])

    def _work(self, source: Source, groups: Groups, columns: int) -> Combination:
        classic = self.plan.settings["--classic"]
        cuts = choose_cuts(groups.sizes, self.test.gene_cuts, PATHWAY_STEPS, classic)
        most_bytes = _GENE_BATCH_BYTES if self.test.level == "gene" else None
        return Combination(source, groups, cuts, columns, classic, most_bytes)

    def _run(self, work: Combination, keep: KeepGroups | None = None) -> np.ndarray:
        return work.run(self.job.workers, keep, progress=self.job.progress("Pathways"))

    def from_store(self, sets: Groups, keep: KeepGroups | None = None) -> np.ndarray:
        plan, job, columns = self.plan, self.job, self.plan.columns
        if self.test.level == "snp":
            sets, seed = self._snps(sets), plan.settings["--seed"]
            source = snp_source(sets.members, plan.gene_map.snps, plan.study.scan, seed, job)
            return self._run(self._work(source, sets, columns), keep)
        stored, (genes, places) = partial(stored_genes, job.store.shards(), columns), sets.compact()
        work, size = self._work(stored(job.workers), sets, columns), Held.size(len(genes), columns)
        fits = 2 * size + work.least_memory()[0] <= job.workers.spare_bytes
        if not fits or len(sets.members) < _WORTH_HOLDING * len(genes):
            return self._run(work, keep)
        with job.workers.holding(size):
            held = Held(stored(job.workers.share()), genes, columns, job.workers)
            return self._run(replace(work, source=held, groups=places), keep)

    def afresh(self, source: Source, sets: Groups, columns: int) -> np.ndarray:
        if self.test.level == "snp":
            return self._run(self._work(source, self._snps(sets), columns))
        (genes, sets), job = sets.compact(), self.job
        place = job.run.path("pathways.npy")
        check_disk(4 * len(genes) * columns, place, "This round needs", "Lower --max-perms")
        with scratch_matrix(place, (len(genes), columns)) as matrix:
            gene_test(source, self.plan.gene_map.snps.take(genes), self.plan.settings, columns).run(
                job.workers,
                lambda rows, finished: matrix.write(rows, finished.p_tail),
                progress=job.progress("Their genes"),
            )
            deeper = Matrix(matrix.read, columns, Scale.of_shares(columns))
            return self._run(self._work(deeper, sets, columns))


def without_top_locus(gene_map: GeneMap, sets: Groups, tops: list[int]) -> list[np.ndarray]:
    """Each set's genes that lie apart from its top gene and share no SNP with it."""
    (starts, ends), placed = gene_map.extents(), gene_map.genes["CHR"].to_numpy() > 0
    rests = []
    for genes, top in zip(sets, tops, strict=True):
        near = (starts[genes] <= ends[top] + LOCUS) & (ends[genes] >= starts[top] - LOCUS)
        snps = gene_map.snps.take(genes)
        sharing = np.logical_or.reduceat(
            np.isin(snps.members, gene_map.snps[top]), snps.starts[:-1]
        )
        rests.append(genes[~(sharing | (near & placed[top]))])
    return rests

"""The ARTP test of pathways, from the store and in later rounds."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class PathwayTester:
    """Each method takes the genes of some pathways, and returns what these show in column 0."""

    test: PathwayTest
    plan: Plan
    job: Job

    def _snps(self, sets: Groups) -> Groups:
        return Groups.of([self.plan.gene_map.snps.union(genes) for genes in sets])

    def _run(
        self, source: Source, groups: Groups, columns: int, keep: KeepGroups | None = None
    ) -> np.ndarray:
        classic = self.plan.settings["--classic"]
        cuts = choose_cuts(groups.sizes, self.test.gene_cuts, PATHWAY_STEPS, classic)
        most_bytes = _GENE_BATCH_BYTES if self.test.level == "gene" else None
        work = Combination(source, groups, cuts, columns, classic, most_bytes)
        return work.run(self.job.workers, keep, progress=self.job.progress("Pathways"))

    def from_store(self, sets: Groups, keep: KeepGroups | None = None) -> np.ndarray:
        plan, job, columns = self.plan, self.job, self.plan.columns
        if self.test.level == "snp":
            sets, seed = self._snps(sets), plan.settings["--seed"]
            source = snp_source(sets.members, plan.gene_map.snps, plan.study.scan, seed, job)
            return self._run(source, sets, columns, keep)
        genes, places = sets.compact()
        size = 4 * len(genes) * columns
        if len(sets.members) < 2 * len(genes) or size > job.workers.spare_bytes // 2:
            return self._run(
                stored_genes(job.store.shards(), columns, job.workers), sets, columns, keep
            )
        source = stored_genes(job.store.shards(), columns, job.workers.share())
        with job.workers.holding(size):
            return self._run(Held(source, genes, columns, job.workers), places, columns, keep)

    def afresh(self, source: Source, sets: Groups, columns: int) -> np.ndarray:
        if self.test.level == "snp":
            return self._run(source, self._snps(sets), columns)
        (genes, sets), job = sets.compact(), self.job
        place = job.run.path("pathways.npy")
        check_disk(4 * len(genes) * columns, place, "This round needs", "Lower --max-perms")
        with scratch_matrix(place, (len(genes), columns)) as matrix:
            gene_test(source, self.plan.gene_map.snps.take(genes), self.plan.settings, columns).run(
                job.workers,
                lambda rows, finished: matrix.write(rows, finished.p_tail),
                progress=job.progress("Their genes"),
            )
            return self._run(Matrix(matrix.read, columns, Scale.of_shares(columns)), sets, columns)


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

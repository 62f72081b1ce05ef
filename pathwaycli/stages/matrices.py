"""The store's matrices as sources."""

import logging

import numpy as np

from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.groups import Groups, distinct
from pathwaycli.methods.pvalues import Scale
from pathwaycli.stages.job import Job
from pathwaycli.store import Shard
from pathwaycli.study.cohort import Cohort
from pathwaycli.study.permutation import PermutedCohort
from pathwaycli.study.source import BlockReader, Source
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)


def shard_snps(shard: Shard, genes: Groups) -> np.ndarray:
    """The rows of a shard's SNP matrix."""
    return distinct(genes.part(shard.genes).members)


def stored_columns(shards: list[Shard], name: str, span: range) -> np.ndarray:
    """Some columns of a gene matrix, as columns x genes."""
    values = np.empty((len(span), shards[-1].genes.stop), np.float32)
    for shard in shards:
        columns = np.array(shard.read(name)[:, span.start : span.stop])
        values[:, shard.genes.start : shard.genes.stop] = columns.T
    return values


class _Homes:
    """For each row of a matrix, a shard that holds it and its place there."""

    def __init__(self, shards: list[Shard], rows: list[np.ndarray], count: int) -> None:
        self._shards = shards
        self._home, self._place = np.full(count, -1), np.zeros(count, int)
        for number, held in enumerate(rows):
            self._home[held], self._place[held] = number, np.arange(len(held))

    def hold(self, rows: np.ndarray) -> bool:
        return bool((self._home[rows] >= 0).all())

    def find(self, rows: np.ndarray) -> list[tuple[Shard, np.ndarray, np.ndarray]]:
        """Each shard, which of `rows` it holds, and where."""
        home = self._home[rows]
        asked = ((number, np.flatnonzero(home == number)) for number in distinct(home))
        return [(self._shards[number], at, self._place[rows[at]]) for number, at in asked]


class StoredGenes:
    """Each gene's P_TAIL in every column."""

    def __init__(self, shards: list[Shard], columns: int, workers: Workers) -> None:
        self.scale, self.row_bytes = (
            Scale.of_shares(columns),
            4 * (columns + BLOCK * workers.threads),
        )
        self._homes = _Homes(
            shards, [np.array(shard.genes) for shard in shards], shards[-1].genes.stop
        )
        self._columns, self._workers = columns, workers

    def open(self, rows: np.ndarray) -> BlockReader:
        values = np.empty((len(rows), self._columns + -self._columns % BLOCK), np.float32)
        values[:, self._columns :] = 1

        def load(found: tuple[Shard, np.ndarray, np.ndarray]) -> None:
            shard, at, places = found
            shard.read_rows("p", places, [values[row, : self._columns] for row in at])

        self._workers.map(load, self._homes.find(rows))
        return lambda block: np.ascontiguousarray(values[:, block * BLOCK : (block + 1) * BLOCK])


class StoredSnps:
    """The z-scores of the SNPs in genes."""

    def __init__(
        self, shards: list[Shard], genes: Groups, cohort: Cohort, workers: Workers
    ) -> None:
        self.scale, self.row_bytes = cohort.model.scale(), 8 * BLOCK * workers.threads
        saved = [shard for shard in shards if shard.has_snps]
        self.homes = _Homes(saved, [shard_snps(shard, genes) for shard in saved], len(cohort.snps))

    def open(self, rows: np.ndarray) -> BlockReader:
        found = self.homes.find(rows)

        def read(block: int) -> np.ndarray:
            values = np.empty((len(rows), BLOCK), np.float32)
            for shard, at, places in found:
                values[at] = shard.read("z")[block, places]
            return values

        return read


def snp_source(rows: np.ndarray, genes: Groups, cohort: Cohort, seed: int, job: Job) -> Source:
    """The stored SNP matrix if it has these rows, else the same values from the genotypes."""
    stored = StoredSnps(job.store.shards(), genes, cohort, job.workers)
    if stored.homes.hold(rows):
        return stored
    log.info("The SNP matrix is not stored, so its rows are computed again from the seed.")
    return PermutedCohort(cohort, seed, job.workers)

"""The replicates of any study, or of a store, as a source."""

import logging

import numpy as np

from pathwaycli.errors import InputGone, PathwayError
from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.groups import Groups, distinct, runs_of
from pathwaycli.methods.pvalues import Scale
from pathwaycli.stages.job import Job
from pathwaycli.store import Store
from pathwaycli.store.shard import Shard
from pathwaycli.study.computed import ComputedScores
from pathwaycli.study.meta import PooledScores
from pathwaycli.study.scan import Genotyped, Imported, Member, Scan
from pathwaycli.study.source import BlockReader, Matrix, Source, WithObserved
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)


def shard_snps(shard: Shard, genes: Groups) -> np.ndarray:
    """The rows of a shard's SNP matrix."""
    return distinct(genes.part(shard.genes).members)


def stored_columns(shards: list[Shard], name: str, span: range) -> np.ndarray:
    """Some columns of a gene matrix, as columns x genes."""
    values = np.empty((len(span), shards[-1].genes.stop), np.float32)
    for shard in shards:
        values[:, shard.genes.start : shard.genes.stop] = shard.read_columns(name, span).T
    return values


def stored_genes(shards: list[Shard], columns: int, workers: Workers) -> Source:
    """Each gene's P_TAIL."""
    firsts = [shard.genes.start for shard in shards]

    def fetch(rows: np.ndarray, span: range) -> np.ndarray:
        values = np.empty((len(rows), len(span)), np.float32)
        home = np.searchsorted(firsts, rows, "right") - 1

        def load(run: slice) -> None:
            shard = shards[home[run.start]]
            shard.read("p", rows[run] - shard.genes.start, span, values[run])

        workers.map(load, runs_of(home))
        return values

    return Matrix(fetch, columns, Scale.of_shares(columns))


class StoredSnps:
    """The z-scores of the SNPs in genes, from the shards that kept them."""

    def __init__(self, shards: list[Shard], genes: Groups, scan: Scan, workers: Workers) -> None:
        self.scale, self.row_bytes = scan.facts.scale(), 8 * BLOCK * workers.threads
        self._shards, self._sizes = shards, np.zeros(len(shards), int)
        self._home, self._place = np.full((2, len(scan.snps)), -1, np.int32)
        for shard in shards:
            if shard.has_snps:
                held = shard_snps(shard, genes)
                self._home[held], self._place[held] = shard.number, np.arange(len(held))
                self._sizes[shard.number] = len(held)

    def holds(self) -> np.ndarray:
        """For each SNP of the study."""
        return self._home >= 0

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        home = self._home[rows]
        found = [(number, np.flatnonzero(home == number)) for number in distinct(home)]

        def read(block: int) -> np.ndarray:
            values = np.empty((len(rows), BLOCK), np.float32)
            for number, at in found:
                places = self._place[rows[at]]
                span = block * self._sizes[number] + np.arange(places.min(), places.max() + 1)
                values[at] = self._shards[number].read("z", span)[places - places.min()]
            return values

        return read


def check_replicable(scan: Scan) -> None:
    """Raise unless the study's own replicates can be made."""
    if scan.facts.most_perms == 0:
        raise PathwayError(
            "Summary statistics need a reference panel for replicates. Add one with --bfile, or "
            "use pathway enrich, whose --null rotate needs none."
        )
    if scan.origin is None:
        raise InputGone(
            "The store is without its private part, so it cannot make replicates. "
            "Repeat the study options."
        )
    if isinstance(scan.origin, Genotyped):
        scan.origin.parts[0].genotypes.check_unchanged()


def member_name(store: Store, from_disk: bool) -> str:
    return f"{store.name('study')} {store.name('replicates') if from_disk else ''}".strip()


def _member_source(member: Member, seed: int, workers: Workers) -> Source:
    """Shards of other settings lie in other folders, so a change cannot pass unnoticed."""
    store = Store(member.store)
    if member_name(store, member.from_disk) != member.study:
        raise InputGone(
            f"{member.store} is gone, or holds other work now. Repeat --meta with its place."
        )
    if member.from_disk:
        return StoredSnps(store.shards(), store.gene_map().snps, store.scan(), workers)
    return open_source(store.scan(), seed + member.seed_offset, workers)


def open_source(scan: Scan, seed: int, workers: Workers) -> Source:
    check_replicable(scan)
    origin, scale, factor = scan.origin, scan.facts.scale(), scan.facts.deflation
    source: Source
    if isinstance(origin, Genotyped):
        source = ComputedScores(scan, origin, seed, workers)
        if origin.parts[0].model.kind == "normal":
            z = np.copysign(scale.size_of(scan.neg_log_p()), scan.z())
            return WithObserved(source, lambda rows, _: z[rows])
    elif isinstance(origin, Imported):
        places, sizes = scan.snps["ROW"].to_numpy(), scan.snps["SIZE"].to_numpy()
        columns = (scan.facts.most_perms or 0) + 1
        source = Matrix(
            lambda rows, span: np.nan_to_num(origin.read(places[rows], span), False), columns, scale
        )
        source = WithObserved(source, lambda rows, _: sizes[rows])
    else:
        assert origin
        each = workers.split(len(origin.members))
        members = [_member_source(member, seed, each) for member in origin.members]
        source = PooledScores(scan.snps, members, workers.threads)
    return source if factor == 1 else WithObserved(source, lambda _, z: scale.deflate(z, factor))


def snp_source(rows: np.ndarray, genes: Groups, scan: Scan, seed: int, job: Job) -> Source:
    """The stored SNP matrix if it has these rows, else the same values made again."""
    stored = StoredSnps(job.store.shards(), genes, scan, job.workers)
    if stored.holds()[rows].all():
        return stored
    log.info("The SNP matrix is not stored, so its rows are computed again from the seed.")
    return open_source(scan, seed, job.workers)

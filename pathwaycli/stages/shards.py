"""Making shards: the SNP replicates of some genes, combined into the gene matrices."""

from dataclasses import dataclass, field, replace

import numpy as np

from pathwaycli.methods.artp import GENE_STEPS, Arena, Finished, choose_cuts
from pathwaycli.methods.groups import Groups
from pathwaycli.stages.combine import Combination
from pathwaycli.stages.sources import shard_snps
from pathwaycli.store import Settings
from pathwaycli.store.shard import Shard
from pathwaycli.study.source import Source
from pathwaycli.workers import Workers

SNPS_PER_GENE = 8  # A gene's own work, in SNPs.
_SHARD_SNPS = 7000


def split_into_shards(genes: Groups) -> list[range]:
    return genes.batches(np.full(len(genes), SNPS_PER_GENE), 1, _SHARD_SNPS)


def gene_test(source: Source, genes: Groups, settings: Settings, columns: int) -> Combination:
    classic = settings["--classic"]
    cuts = choose_cuts(genes.sizes, settings["--snp-cuts"], GENE_STEPS, classic)
    return Combination(source, genes, cuts, columns, classic)


@dataclass(frozen=True)
class ShardMaker:
    source: Source
    genes: Groups
    settings: Settings
    keep_snps: bool
    workers: Workers
    arena: Arena = field(default_factory=Arena)

    def make(self, shard: Shard) -> None:
        if not shard.lacks(self.keep_snps):  # Another command has made it meanwhile.
            return
        columns, snps = self.settings["--perms"] + 1, shard_snps(shard, self.genes)
        test = gene_test(self.source, self.genes.part(shard.genes), self.settings, columns)
        test = replace(test, arena=self.arena)
        with shard.writing(columns, len(snps) * self.keep_snps) as files:

            def keep_genes(genes: np.ndarray, finished: Finished) -> None:
                files["p"].write(genes, finished.p_tail)
                files["chi2"].write(genes, self.source.scale.chi_square(finished.best))

            def keep_z(rows: np.ndarray, block: int, z: np.ndarray) -> None:
                files["z"].write(block * len(snps) + np.searchsorted(snps, rows), z)

            observed = test.run(self.workers, keep_genes, keep_z if self.keep_snps else None)
            shard.put_observed(observed)

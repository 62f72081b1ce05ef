"""The people whose genes a simulation draws on: the user's, or from the built-in model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from pathwaycli.errors import PathwayError
from pathwaycli.formats.chromosomes import LAST_AUTOSOME
from pathwaycli.formats.lists import GeneSets
from pathwaycli.formats.plink import Bed, BedInMemory, Filesets, pack, read_packed
from pathwaycli.methods.groups import Groups
from pathwaycli.options import FilePath, Genes, Study
from pathwaycli.pieces import in_pieces
from pathwaycli.simulation.haplotypes import draw_genotypes
from pathwaycli.study.dropped import dropped_table, log_dropped
from pathwaycli.study.genes import GeneMap, map_genes
from pathwaycli.study.genotypes import CHUNK, Genotypes
from pathwaycli.study.scoring import screen_calls
from pathwaycli.study.snps import KEPT, in_genome_order, screen_snps

log = logging.getLogger(__name__)

_SNP_GAP, _GENE_GAP = 3000, 100_000  # Base pairs. The default window joins no two genes.


@dataclass(frozen=True)
class Panel:
    """Only SNPs in genes are held."""

    packed: np.ndarray  # SNPs x bytes, as in a .bed.
    ids: pd.DataFrame  # FID and IID.
    snps: pd.DataFrame  # CHR, BP, SNP, A1, A2, ID and FREQ.
    gene_map: GeneMap

    @cached_property
    def loci(self) -> Groups:
        """The SNPs that are resampled together: a gene's, with those of genes that share any."""
        genes = self.gene_map.snps
        firsts = np.repeat(genes.members[genes.starts[:-1]], genes.sizes)
        links = sparse.coo_array(
            (np.ones(len(firsts)), (firsts, genes.members)), [len(self.snps)] * 2
        )
        locus = sparse.csgraph.connected_components(links, directed=False)[1]
        return Groups.of_sizes(np.bincount(locus), np.argsort(locus, kind="stable"))

    def only(self, genes: pd.DataFrame, members: Groups) -> "Panel":
        rows, members = members.compact()
        gene_map = replace(self.gene_map, genes=genes.reset_index(drop=True), snps=members)
        return Panel(
            self.packed[rows], self.ids, self.snps.take(rows).reset_index(drop=True), gene_map
        )

    def only_genes(self, genes: np.ndarray) -> "Panel":
        members = Groups.of([self.gene_map.snps[gene] for gene in genes])
        return self.only(self.gene_map.genes.take(genes), members)


def simulated_ids(count: int) -> pd.DataFrame:
    names = [f"sim{number + 1}" for number in range(count)]
    return pd.DataFrame({"FID": names, "IID": names})


def _frequencies(study: Study, packed: np.ndarray, people: int) -> np.ndarray:
    """Of A1; NaN for a SNP that the study's filters on calls would drop."""
    beds: list[Bed] = [BedInMemory(packed, people)]
    genotypes, rows = Genotypes(beds, np.arange(people)), np.arange(len(packed))
    copies = np.hstack([genotypes.read(part).copies for part in in_pieces(rows, CHUNK)])
    snps = screen_calls(study, copies, people)
    return np.where(snps["REASON"] == KEPT, snps["FREQ"], np.nan)


def read_panel(bfile: FilePath, genes: Genes) -> Panel:
    """The autosomal SNPs that pass the default --maf and --geno."""
    files = Filesets([bfile])
    fam, (bim, beds) = files.fam, files.read()
    snps, study = in_genome_order(bim), Study(bfile=bfile, chr=f"1-{LAST_AUTOSOME}")
    screen_snps(study, snps)
    packed = read_packed(beds, snps["ROW"].to_numpy())
    snps["FREQ"] = _frequencies(study, packed, len(fam.iid.text))
    usable = ((snps["REASON"] == KEPT) & snps["FREQ"].notna()).to_numpy()
    log.info(f"Panel: {len(fam.iid.text):,} people, {usable.sum():,} usable SNPs of {len(snps):,}.")
    if not usable.any():
        raise PathwayError(f"{bfile} has no autosomal SNP that is common and well called.")
    snps = snps[usable].drop(columns=["ROW", "REASON"]).reset_index(drop=True)
    gene_map = map_genes(genes, snps)
    log_dropped(gene_map.dropped)
    ids = pd.DataFrame({"FID": fam.fid.text, "IID": fam.iid.text})
    return Panel(packed[usable], ids, snps, gene_map).only(gene_map.genes, gene_map.snps)


def genes_of_sizes(panel: Panel, sizes: Sequence[int], rng: np.random.Generator) -> Panel:
    """Genes that lie apart and have about these numbers of SNPs, trimmed to them."""
    members, (starts, ends) = panel.gene_map.snps, panel.gene_map.extents()
    free, chosen = np.ones(len(members), bool), {}
    for size in sorted(sizes, reverse=True):
        candidates = rng.permutation(np.flatnonzero(free & (members.sizes >= size)))
        if not len(candidates):
            raise PathwayError(
                f"The panel has too few separate genes with {size} usable SNPs for this preset. "
                "Give a larger panel, or leave out --bfile."
            )
        gene = candidates[members.sizes[candidates].argmin()]
        chosen[gene] = members[gene][:size]
        free &= (ends < starts[gene] - _GENE_GAP) | (starts > ends[gene] + _GENE_GAP)
    order, position = sorted(chosen), panel.snps["BP"].to_numpy()
    spans = np.array([position[chosen[gene][[0, -1]]] for gene in order])
    genes = panel.gene_map.genes.take(order).assign(START=spans[:, 0], END=spans[:, 1])
    return panel.only(genes, Groups.of([chosen[gene] for gene in order]))


def built_in_panel(
    sizes: Sequence[int] | np.ndarray, people: int, rng: np.random.Generator
) -> Panel:
    """Genes with these numbers of SNPs, spread over the autosomes."""
    members = Groups.of_sizes(sizes, np.arange(np.sum(sizes)))
    gene = np.repeat(np.arange(len(members)), sizes)
    chromosome = 1 + gene * min(LAST_AUTOSOME, len(members)) // len(members)
    offset = members.members.astype(np.int64) * _SNP_GAP + gene * _GENE_GAP
    position = _GENE_GAP + offset - offset[np.searchsorted(chromosome, chromosome)]
    packed = pack(draw_genotypes(rng, len(gene), people))
    names = [f"snp{number + 1}" for number in range(len(gene))]
    snps = pd.DataFrame(
        {"CHR": chromosome, "BP": position, "SNP": names, "A1": "A", "A2": "C", "ID": names}
    )
    first, last = members.starts[:-1], members.starts[1:] - 1
    genes = pd.DataFrame(
        {
            "GENE": [f"GENE{number + 1}" for number in range(len(members))],
            "CHR": chromosome[first],
            "START": position[first],
            "END": position[last],
        }
    )
    gene_map = GeneMap(genes, members, dropped_table("gene", [], []), {})
    snps["FREQ"] = _frequencies(Study(bfile="memory", maf=0), packed, people)
    return Panel(packed, simulated_ids(people), snps, gene_map)


def random_sizes(genes: int, snps: int, rng: np.random.Generator) -> np.ndarray:
    """Log-normal numbers of SNPs, at least 2 a gene."""
    weights = rng.lognormal(0, 1, genes)
    return 2 + rng.multinomial(snps - 2 * genes, weights / weights.sum())


def random_sets(genes: np.ndarray, count: int, rng: np.random.Generator) -> GeneSets:
    """The first has 20 genes; the others have 10 to 200, and at most a tenth of many genes."""
    sizes = np.r_[20, rng.lognormal(3, 0.6, count - 1).clip(10, np.clip(len(genes) // 10, 10, 200))]
    members = (rng.choice(len(genes), min(int(size), len(genes)), replace=False) for size in sizes)
    return {f"SET{number + 1}": genes[np.sort(m)].tolist() for number, m in enumerate(members)}

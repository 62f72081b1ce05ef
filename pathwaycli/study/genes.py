"""Which SNPs belong to which gene."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.chromosomes import LAST_AUTOSOME
from pathwaycli.formats.lists import GeneSets, read_mapping
from pathwaycli.formats.regions import read_gene_locations
from pathwaycli.methods.groups import Groups, spans
from pathwaycli.options import FilePath, Genes
from pathwaycli.study.dropped import dropped_table
from pathwaycli.study.snps import find_snps, loci

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GeneMap:
    genes: pd.DataFrame  # GENE, CHR, START and END of those with SNPs, in genome order.
    snps: Groups
    dropped: pd.DataFrame
    sets: GeneSets  # From a --mapping file.

    def restricted(self, rows: np.ndarray) -> "GeneMap":
        """With these SNPs alone, numbered anew, and the genes that still have any."""
        kept = np.isin(self.snps.members, rows)
        sizes = np.add.reduceat(kept.astype(int), self.snps.starts[:-1])
        snps = Groups.of_sizes(sizes[sizes > 0], np.searchsorted(rows, self.snps.members[kept]))
        return replace(self, genes=self.genes[sizes > 0].reset_index(drop=True), snps=snps)

    def extents(self) -> tuple[np.ndarray, np.ndarray]:
        return _extents(self.genes)


def _extents(regions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    start, end = (loci(regions["CHR"].to_numpy(), regions[e].to_numpy()) for e in ("START", "END"))
    return start, end


def _by_location(
    options: Genes, regions: pd.DataFrame, snps: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row of `regions` and a SNP."""
    place = loci(snps["CHR"].to_numpy(), snps["BP"].to_numpy())
    start, end = _extents(regions)
    window = round(options.window * 1000)
    first = np.searchsorted(place, start - window)
    sizes = np.searchsorted(place, end + window, "right") - first
    region, snp = np.repeat(np.arange(len(regions)), sizes), spans(first, sizes)
    if options.assign == "all":
        return region, snp
    distance = np.maximum(start[region] - place[snp], place[snp] - end[region]).clip(min=0)
    least = np.full(len(snps), window)
    np.minimum.at(least, snp, distance)
    nearest = distance == least[snp]
    return region[nearest], snp[nearest]


def _gather(
    regions: pd.DataFrame, region: np.ndarray, snp: np.ndarray
) -> tuple[pd.DataFrame, Groups]:
    """Unite the rows of each name, and order the genes by their first SNP, then by name."""
    first_snp = np.full(len(regions), np.inf)
    np.minimum.at(first_snp, region, snp.astype(float))
    ordered = regions.assign(FIRST=first_snp).sort_values(["FIRST", "GENE"])
    placed = ordered.loc[np.isfinite(ordered["FIRST"]), ["GENE", "CHR"]].drop_duplicates()
    # A name on several chromosomes is listed at the first that has SNPs.
    extents = regions.groupby(["GENE", "CHR"], as_index=False).agg({"START": "min", "END": "max"})
    genes = placed.drop_duplicates("GENE").merge(extents, how="left")
    if len(spread := placed["GENE"][placed["GENE"].duplicated()].unique()):
        log.warning(
            f"{len(spread):,} gene names have SNPs on several chromosomes, and each is tested as "
            f"one gene: {', '.join(spread[:5])}."
        )
    gene = pd.Index(genes["GENE"]).get_indexer(regions["GENE"])[region]
    pairs = np.sort(gene.astype(np.int64) << 32 | snp, kind="stable")
    pairs = pairs[np.r_[True, np.diff(pairs) > 0]]
    return genes, Groups.of_sizes(np.bincount(pairs >> 32), pairs & 2**32 - 1)


def _from_locations(path: FilePath, options: Genes, snps: pd.DataFrame) -> GeneMap:
    regions = read_gene_locations(path)
    region, snp = _by_location(options, regions, snps)
    if not len(snp):
        raise PathwayError(
            f"No SNP lies within {options.window:g} kb of a gene in {path}. Check that genes and "
            "genotypes share chromosomes and a genome build."
        )
    genes, members = _gather(regions, region, snp)
    rest = regions[~regions["GENE"].isin(genes["GENE"])]
    on_autosome = rest["CHR"].between(1, LAST_AUTOSOME).groupby(rest["GENE"]).any()
    reasons = np.where(on_autosome, "no SNP analysed", "not on an autosome").astype(object)
    return GeneMap(genes, members, dropped_table("gene", on_autosome.index, reasons), {})


def _from_mapping(path: FilePath, snps: pd.DataFrame) -> GeneMap:
    listed, sets = read_mapping(path)
    found = find_snps(snps, listed["SNP"].to_numpy())
    if found.empty:
        raise PathwayError(
            f"No SNP in {path} (such as {listed['SNP'][0]!r}) is among those analysed (such as "
            f"{snps['ID'][0]!r}). Use the ids of the .bim."
        )
    name, snp = found["name"].to_numpy(), found["row"].to_numpy()
    position = snps["BP"].to_numpy()[snp]
    regions = pd.DataFrame(
        {"GENE": listed["GENE"].to_numpy()[name], "CHR": snps["CHR"].to_numpy()[snp]}
    ).assign(START=position, END=position)
    genes, members = _gather(regions, np.arange(len(snp)), snp)
    unknown = sorted(set(listed["SNP"]) - set(listed["SNP"].to_numpy()[name]))
    empty = sorted(set(listed["GENE"]) - set(genes["GENE"]))
    dropped = [
        dropped_table("SNP", unknown, "in --mapping but not analysed"),
        dropped_table("gene", empty, "no SNP analysed"),
    ]
    return GeneMap(genes, members, pd.concat(dropped, ignore_index=True), sets)


def map_genes(options: Genes, snps: pd.DataFrame, build: str | None = None) -> GeneMap:
    """`build` is the one that the study's files name, if any."""
    if options.genes:
        return _from_locations(options.genes, options, snps)
    assert options.mapping
    return _from_mapping(options.mapping, snps)

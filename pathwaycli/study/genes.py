"""Which SNPs belong to which gene."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats import gene_limits
from pathwaycli.formats.chromosomes import is_analysed
from pathwaycli.formats.lists import GeneSets
from pathwaycli.formats.maps import read_mapping, written_places
from pathwaycli.formats.regions import read_gene_locations
from pathwaycli.methods.groups import Groups, spans
from pathwaycli.options import FilePath, Genes
from pathwaycli.study.builds import check_builds
from pathwaycli.study.dropped import dropped_table
from pathwaycli.study.snps import find_snps, has_positions, loci

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GeneMap:
    # GENE, CHR, START, END and perhaps ALIASES of those with SNPs, in genome order.
    genes: pd.DataFrame
    snps: Groups
    dropped: pd.DataFrame
    sets: GeneSets  # From a --mapping file.
    rule: str = "as a file listed them"  # How SNPs were assigned, in words.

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
    path: FilePath, options: Genes, regions: pd.DataFrame, snps: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row of `regions` and a SNP."""
    place = loci(snps["CHR"].to_numpy(), snps["BP"].to_numpy())
    start, end = _extents(regions)
    window = round(options.window * 1000)
    first = np.searchsorted(place, start - window)
    sizes = np.searchsorted(place, end + window, "right") - first
    gene_limits.PAIRS.check(sizes.sum(), path)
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
    number, names = pd.factorize(regions["GENE"], sort=True)  # A map can have millions of rows.
    first_snp = np.full(len(regions), np.inf)
    np.minimum.at(first_snp, region, snp.astype(float))
    extents = (
        regions.assign(GENE=number, FIRST=first_snp)
        .groupby(["GENE", "CHR"], as_index=False)
        .agg({"START": "min", "END": "max", "FIRST": "min"})
    )
    placed = extents[np.isfinite(extents["FIRST"])].sort_values(["FIRST", "GENE"])
    # A name on several chromosomes is listed at the first that has SNPs.
    genes = placed.drop_duplicates("GENE").drop(columns="FIRST").reset_index(drop=True)
    if len(spread := names[placed["GENE"][placed["GENE"].duplicated()].unique()]):
        log.warning(
            f"{len(spread):,} gene names have SNPs on several chromosomes, and each is tested as "
            f"one gene: {', '.join(spread[:5])}."
        )
    gene = pd.Index(genes["GENE"]).get_indexer(number[region])
    genes["GENE"] = names[genes["GENE"].to_numpy()].to_numpy(object)
    pairs = np.sort(gene.astype(np.int64) << 32 | snp, kind="stable")
    pairs = pairs[np.r_[True, np.diff(pairs) > 0]]
    return genes, Groups.of_sizes(np.bincount(pairs >> 32), pairs & 2**32 - 1)


def _from_locations(
    path: FilePath, options: Genes, snps: pd.DataFrame, build: str | None
) -> GeneMap:
    if not has_positions(snps):
        raise PathwayError(
            "--genes needs the SNPs' positions, and this study has none. Use --mapping."
        )
    file = read_gene_locations(path, options.gene_type)
    regions = file.regions
    check_builds(path, regions, file.build, snps, build)
    region, snp = _by_location(path, options, regions, snps)
    if not len(snp):
        raise PathwayError(
            f"No SNP lies within {options.window:g} kb of a gene in {path}. Check that genes and "
            "genotypes share chromosomes and a genome build."
        )
    genes, members = _gather(regions, region, snp)
    if file.aliases:
        genes["ALIASES"] = [file.aliases[gene] for gene in genes["GENE"]]
    rest = regions[~regions["GENE"].isin(genes["GENE"])]
    reachable = rest["CHR"].map(is_analysed).astype(bool).groupby(rest["GENE"]).any()
    reasons = np.where(reachable, "no SNP analysed", "on Y, XY, MT or a scaffold").astype(object)
    types = ",".join(options.gene_type) or "protein_coding"
    dropped = [
        dropped_table("gene", reachable.index, reasons),
        dropped_table("gene", file.other_types, f"not of --gene-type {types}"),
    ]
    which = "every gene" if options.assign == "all" else "its nearest gene"
    rule = f"each to {which} " + (
        f"within {options.window:g} kb" if options.window else "that holds it"
    )
    return GeneMap(genes, members, pd.concat(dropped, ignore_index=True), {}, rule)


def _find_listed(
    path: FilePath, pairs: pd.DataFrame, snps: pd.DataFrame, build: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a row of the map and a SNP: by id, or else by the place that the row writes."""
    found = find_snps(snps, pairs["SNP"])
    row, snp = found["name"].to_numpy(np.int64), found["row"].to_numpy(np.int64)
    places = written_places(pairs[~np.isin(np.arange(len(pairs)), row)])
    if places.empty:
        return row, snp
    if has_positions(snps):
        check_builds(path, places, None, snps, build)
        place, more = _by_location(path, Genes(genes=path, window=0), places, snps)
    else:  # ARTP2 renames 1:1234 to C1P1234, and the study may have either.
        places = places[places["START"] == places["END"]]
        spellings = [f"{on}:{at}" for on, at, _ in places.to_numpy()]
        spellings += [f"C{on}P{at}" for on, at, _ in places.to_numpy()]
        found = find_snps(snps, np.array(spellings, object))
        place, more = found["name"].to_numpy(np.int64), found["row"].to_numpy(np.int64)
        place = place % max(1, len(places))
    log.info(f"{path}: {len(np.unique(place)):,} of {len(places):,} places hold a SNP.")
    return np.r_[row, places.index[place]], np.r_[snp, more]


def _from_mapping(path: FilePath, snps: pd.DataFrame, build: str | None) -> GeneMap:
    pairs, sets = read_mapping(path)
    listed = pairs[pairs["SNP"] != ""].reset_index(drop=True)
    row, snp = _find_listed(path, listed, snps, build)
    if not len(snp):
        raise PathwayError(
            f"No SNP in {path} (such as {listed['SNP'][0]!r}) is among those analysed (such as "
            f"{snps['ID'][0]!r}). Use the study's SNP ids."
        )
    position, chromosome = snps["BP"].to_numpy()[snp], snps["CHR"].to_numpy()[snp]
    gene = listed["GENE"].array.take(row)
    regions = pd.DataFrame({"GENE": gene, "CHR": chromosome, "START": position, "END": position})
    genes, members = _gather(regions, np.arange(len(snp)), snp)
    missed = ~np.isin(np.arange(len(listed)), row)
    empty = sorted(set(pairs["GENE"].unique()) - set(genes["GENE"]))
    unknown = listed["SNP"][missed].drop_duplicates().sort_values()
    dropped = [
        dropped_table("SNP", unknown, "in --mapping but not analysed"),
        dropped_table("gene", empty, "no SNP analysed"),
    ]
    return GeneMap(genes, members, pd.concat(dropped, ignore_index=True), sets)


def map_genes(options: Genes, snps: pd.DataFrame, build: str | None = None) -> GeneMap:
    """`build` is the one that the study's files name, if any."""
    if options.genes:
        return _from_locations(options.genes, options, snps, build)
    assert options.mapping
    return _from_mapping(options.mapping, snps, build)

"""Files that list each gene's SNPs: tables (ours, ARTP, ARTP2, GenGen), PLINK .set and MAGMA's."""

import logging
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.errors import PathwayError
from pathwaycli.formats import gene_limits
from pathwaycli.formats.arrays import flags, strings
from pathwaycli.formats.chromosomes import UNPLACED, chromosome_codes
from pathwaycli.formats.column import Column
from pathwaycli.formats.gene_ids import NO_NAME
from pathwaycli.formats.gene_sets import SET_ROLES, group_pairs, has_header, list_delimiter
from pathwaycli.formats.lists import GeneSets
from pathwaycli.formats.table import Table
from pathwaycli.formats.text import Numbered, Text, choose_delimiter, split
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

WHOLE_MAP = "ALL"
LARGEST_PATHWAY = 1000  # Genes. A map with more is of the genome, not of one pathway.

_ROLES = {
    "SNP": ("SNP", "RSID", "SNPID", "MARKER", "VARIANT"),
    "GENE": (*SET_ROLES["GENE"], "NAME"),
    "PATHWAY": SET_ROLES["PATHWAY"],
    "CHR": ("CHR", "CHROM", "CHROMOSOME"),
    "DISTANCE": ("DISTANCE", "DIST"),
}
_NO_GENE = (*NO_NAME, "---", "#N/A", "N/A", "NOT_FOUND")
_LARGEST_GENE = 5_000_000  # SNPs. A file with no END by then is no .set.
_COLUMNS = "SNP, GENE and, if wanted, PATHWAY"
_SPAN = re.compile(r"\w+:-?[0-9]+:[0-9]+")
_DISTANCE = r"-?[0-9][0-9.,]*([eE][-+]?[0-9]+)?"
_RANGE = r"^(?P<start>[0-9]{1,9})-(?P<end>[0-9]{1,9})$"
_PLACE = r"(?i)^(?:C(?P<c>[0-9]{1,2})P|(?P<colon>(?:chr)?(?:[0-9]{1,2}|X)):)(?P<at>[0-9]{1,9})$"


def _pairs(snps: pa.Array | pa.ChunkedArray, genes: pa.Array) -> pd.DataFrame:
    return pd.DataFrame({"SNP": strings(snps), "GENE": strings(genes)})


def _from_lists(path: FilePath, lists: Iterable[tuple[str, list[str]]]) -> pd.DataFrame:
    """A gene without SNPs gets the SNP "", so that it is reported."""
    genes, snps, count = [], [], 0
    for gene, listed in lists:
        genes.append(gene)
        snps.append(pa.array(listed or [""], pa.string()))
        count += len(listed)
        gene_limits.GENES.check(len(genes), path)
        gene_limits.PAIRS.check(count, path)
    if not count:
        raise PathwayError(f"{path} lists no SNP. Check that it was made with the right build.")
    owners = np.repeat(np.arange(len(genes)), list(map(len, snps)))
    return _pairs(pa.concat_arrays(snps), pa.array(genes).take(owners))


def _words(text: Text, lines: Iterable[Numbered]) -> Iterator[tuple[int, list[str]]]:
    """Of a layout in which no name holds a space, however a spreadsheet has saved it."""
    delimiter = list_delimiter(text)
    for number, line in lines:
        if line[0] != "#":
            yield number, list(filter(None, split(line, None if delimiter == "\t" else delimiter)))


def _is_magma_gene(words: list[str]) -> bool:
    return len(words) > 1 and bool(_SPAN.fullmatch(words[1]))


def _magma_genes(text: Text) -> Iterator[tuple[str, list[str]]]:
    started = False
    for number, words in _words(text, text.lines()):
        if _is_magma_gene(words):
            started = True
            yield words[0], words[2:]
        elif started:
            raise PathwayError(
                f"{text.path}, line {number}: {' '.join(words)[:60]!r} is not a gene, its place "
                "like 1:100:200, and its SNPs. Keep each gene on one line."
            )


def _plink_sets(text: Text) -> Iterator[tuple[str, list[str]]]:
    head = list(_words(text, text.head))
    # Line breaks mean nothing, but one wordy line above a single column is a title.
    titled = len(head) > 3 and len(head[0][1]) > 2 and all(len(w) == 1 for _, w in head[1:])
    title = head[0][0] if titled and "END" not in head[0][1] else 0
    pending: list[str] = []
    closed, opened = False, 0
    for number, words in _words(text, text.lines()):
        for word in words if number != title else ():
            if word != "END":
                opened = opened if pending else number
                pending.append(word)
            elif not pending:
                raise PathwayError(f"{text.path}, line {number}: END closes no set. Remove it.")
            else:
                yield pending[0], pending[1:]
                closed, pending = True, []
        if not closed and len(pending) > _LARGEST_GENE:
            break
    if not closed:
        start = text.head[0][1][:60] if text.head else ""
        raise PathwayError(
            f"{text.path} needs a header line that names the columns {_COLUMNS}, as it is no "
            f"PLINK .set, MAGMA .genes.annot or GenGen map. It starts {start!r}."
        )
    if pending:
        raise PathwayError(
            f"{text.path}, line {opened}: the set {pending[0][:60]!r} has no END. Copy the file "
            f"again or, if it is a table, name its columns {_COLUMNS}."
        )


def _one_gene_each(snps: pa.Array, genes: pa.Array) -> pd.DataFrame:
    """A cell may join a SNP's genes by commas or semicolons. The index is that of its row."""
    lists = pc.split_pattern(pc.replace_substring(genes, ";", ","), ",")
    rows = pc.list_parent_indices(lists)
    return _pairs(snps.take(rows), pc.utf8_trim_whitespace(lists.flatten())).set_axis(
        rows.to_numpy()
    )


def _from_gengen(snp: Column, gene: Column, distance: Column) -> pd.DataFrame:
    """Rows without a distance name no gene."""
    near = flags(pc.match_substring_regex(distance.cells, f"^{_DISTANCE}$"))
    return _one_gene_each(snp.filled(), pc.if_else(near, gene.cells, ""))


def _from_table(table: Table) -> tuple[pd.DataFrame, GeneSets | None, str]:
    """The sets are None where the file has no place for them and may be one pathway itself."""
    found = dict(zip(table.found, table.columns(list(table.found.values()), _COLUMNS), strict=True))
    snp, gene = found["SNP"], found["GENE"]
    if "DISTANCE" in found and "PATHWAY" not in found and table.width == 3:
        return _from_gengen(snp, gene, found["DISTANCE"]), {}, "a GenGen map"
    pairs = _one_gene_each(snp.filled(), gene.cells)
    rows = pairs.index.to_numpy()
    if "CHR" in found:
        pairs["CHR"] = chromosome_codes(found["CHR"].text)[rows]
    if "PATHWAY" not in found:
        return pairs, None, "a table"
    named = pairs[["GENE"]].assign(PATHWAY=strings(found["PATHWAY"].cells.take(rows)))
    named = named[~found["PATHWAY"].missing()[rows] & ~named["GENE"].isin(_NO_GENE).to_numpy()]
    sets = group_pairs((pathway, gene, 0) for gene, pathway in named.drop_duplicates().to_numpy())
    return pairs, {name: genes for name, genes, _ in sets}, "a table"


def _read(text: Text) -> tuple[pd.DataFrame, GeneSets | None, str]:
    lines = [line[:1000] for _, line in text.head if line[0] != "#"]
    if any(_is_magma_gene(words) for _, words in _words(text, text.head[:20])):
        return _from_lists(text.path, _magma_genes(text)), {}, "MAGMA .genes.annot"
    required = ["SNP", "GENE"]
    if has_header(text, _ROLES, required) and (table := Table(text, _ROLES, required)).header:
        return _from_table(table)
    delimiter = choose_delimiter(lines, 3)
    rows = [[field for field in split(line, delimiter) if field] for line in lines]
    if 2 * sum(
        len(row) == 3 and bool(re.fullmatch(f"{_DISTANCE}|NOT_FOUND", row[2])) for row in rows
    ) > len(rows):
        columns = Table(text, usual_width=3).columns([0, 1, 2], "SNP, gene and distance")
        return _from_gengen(*columns), {}, "a GenGen map"
    return _from_lists(text.path, _plink_sets(text)), {}, "a PLINK .set"


def read_mapping(path: FilePath) -> tuple[pd.DataFrame, GeneSets]:
    """The SNP, GENE and perhaps CHR of each pair, and the genes of each pathway."""
    pairs, sets, layout = _read(Text(path))
    gene_limits.PAIRS.check(len(pairs), path)
    genic = ~pairs["GENE"].isin(_NO_GENE).to_numpy()
    if not genic.any():
        raise PathwayError(f"{path}, read as {layout}, names no gene in any row. Fill them in.")
    if not genic.all():
        log.info(f"{path}: {(~genic).sum():,} rows name no gene.")
    pairs = pairs[genic].reset_index(drop=True)
    if count := (pairs["GENE"] == "NA").sum():
        log.warning(f"{path}: NA is the gene of {count:,} SNPs. If it means none, write . instead.")
    genes = pairs["GENE"].unique()
    gene_limits.GENES.check(len(genes), path)
    log.info(f"{path}: {len(genes):,} genes, read as {layout}.")
    if sets is None and len(genes) <= LARGEST_PATHWAY:
        log.info(f"Without --sets, its genes are one pathway, {WHOLE_MAP}.")
        sets = {WHOLE_MAP: list(genes)}
    gene_limits.SETS.check(len(sets or ()), path)
    return pairs, sets or {}


def written_places(pairs: pd.DataFrame) -> pd.DataFrame:
    """CHR, START and END of the rows whose SNP is a place: 1:1234, ARTP2's C1P1234, or its range
    100-200 on the row's CHR."""
    point = pairs["SNP"][pairs["SNP"].str.match(_PLACE)].astype(object).str.extract(_PLACE)
    codes = chromosome_codes(point["c"].fillna(point["colon"]).to_numpy())
    found = [pd.DataFrame({"CHR": codes, "START": point["at"], "END": point["at"]})]
    if "CHR" in pairs:
        span = pairs["SNP"][pairs["SNP"].str.match(_RANGE)].astype(object).str.extract(_RANGE)
        codes = pairs["CHR"][span.index]
        found.append(pd.DataFrame({"CHR": codes, "START": span["start"], "END": span["end"]}))
    places = pd.concat([part.astype(np.int64) for part in found])
    return places[(places["CHR"] != UNPLACED) & (places["START"] <= places["END"])]

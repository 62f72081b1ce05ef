"""Stretches of the genome: gene locations, and ranges to exclude."""

import logging
import os
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats import gene_limits
from pathwaycli.formats.annotation import Annotation, is_annotation
from pathwaycli.formats.builds import named_build
from pathwaycli.formats.chromosomes import UNPLACED, chromosome_code, chromosome_codes
from pathwaycli.formats.column import Column, is_number
from pathwaycli.formats.gene_ids import NO_NAME, GeneFile, GeneRow, bare_id, gene_file
from pathwaycli.formats.table import Table, header_key
from pathwaycli.formats.text import Numbered, Text
from pathwaycli.options import STDIN, FilePath

log = logging.getLogger(__name__)

MHC = "6:25000000-34000000"  # The extended MHC, wide enough for GRCh37 and GRCh38.
_PLACE_ROLES = {
    "CHR": ("CHR", "CHROM", "CHROMOSOME", "CHROMOSOMENAME", "CHROMOSOMESCAFFOLDNAME", "SEQNAMES"),
    "START": ("START", "BP1", "CHROMSTART", "TXSTART", "FROM", "GENESTARTBP", "STARTPOSITION"),
    "END": ("END", "STOP", "BP2", "CHROMEND", "TXEND", "TO", "GENEENDBP", "ENDPOSITION"),
}
# A gene is called by the first of these that its row fills.
_NAME_ROLES = {
    "SYMBOL": ("SYMBOL", "GENESYMBOL", "GENENAME", "HGNCSYMBOL", "EXTERNALGENENAME"),
    "GENE": ("GENE", "NAME2", "NAME"),
    "ID": ("GENEID",),
    "ENSEMBL": ("ENSEMBL", "ENSG", "ENSEMBLID", "ENSEMBLGENEID", "GENESTABLEID"),
    "ENTREZ": ("ENTREZ", "ENTREZID", "ENTREZGENEID", "NCBIGENEID"),
}
_TRACK = re.compile(r'^"?(?:track|browser)\b.*', re.MULTILINE)
_FROM_1 = "positions count from 1"
_STRANDS = ("+", "-", ".")


def _most(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def _without_tracks(text: Text) -> list[str]:
    """Take a browser's lines out of the text, and return those at its top."""

    def cleaned(block: Numbered) -> Numbered:
        first, lines = block
        gene_limits.GENE_ROWS.check(first + lines.count("\n") - 1, text.path)
        return first, _TRACK.sub("", lines)

    tracks = [line for _, line in text.head if _TRACK.match(line)]
    text.head = [line for line in text.head if line[1] not in tracks]
    text.blocks = map(cleaned, text.blocks)
    return tracks


def _is_gene_loc(rows: list[list[str]]) -> bool:
    def fits(chromosome: str, start: str, end: str) -> bool:
        spans = is_number(start) and is_number(end) and len(start) <= len(end)
        return spans and chromosome_code(chromosome) != UNPLACED

    # Entrez ids begin at 1, so the first rows can fit both. Few genes start before base 27.
    return sum(fits(*row[1:4]) for row in rows) >= max(1, sum(fits(*row[:3]) for row in rows))


def _sign_of_bed(table: Table, rows: list[list[str]], tracks: list[str]) -> str | None:
    header = table.header
    if tracks:
        return "track line"
    if header and header_key(header[table.found["START"]]) in ("CHROMSTART", "TXSTART"):
        return "header"
    if re.search(r"\.bed(\.gz)?$", os.fspath(table.path), re.IGNORECASE):
        return "name"
    scored = [(is_number(row[4]) or row[4] == ".") and row[5] in _STRANDS for row in rows]
    if _most(scored) and (not header or header[0].startswith("#")):
        return "score and strand columns"
    return None


class _Locations:
    """A table of chromosome, start and end: PLINK's ranges, MAGMA's gene.loc or UCSC's BED."""

    def __init__(self, text: Text, usual_width: int) -> None:
        tracks = _without_tracks(text)
        self._table = table = Table(text, _PLACE_ROLES | _NAME_ROLES, _PLACE_ROLES, usual_width)
        self.remarks = list(tracks)  # Whatever may name the build. A gene could be called B37.
        rows = []
        for _, line in text.head:
            if line[0] != "#" and sum(map(is_number, row := table.fields(line))) >= 2:
                rows.append(row + [""] * 6)
            else:
                self.remarks.append(line)

        self._places, self._names, layout = [0, 1, 2], [3], "PLINK ranges"
        self._order = "chromosome, start, end" + ", gene" * (usual_width > 3)
        sign = _sign_of_bed(table, rows, tracks)
        if table.header:
            layout = "a table with a header"
            self._places = [table.found[role] for role in _PLACE_ROLES]
            self._names = [table.found[role] for role in _NAME_ROLES if role in table.found]
        elif _is_gene_loc(rows):
            layout, sign, self._order = "MAGMA gene.loc", None, "gene, chromosome, start, end"
            symbols = [at for at in (4, 5) if _most([row[at][:1].isalpha() for row in rows])]
            self._places, self._names = [1, 2, 3], [*symbols[:1], 0]
        self._shift = 1 if sign else 0
        self.layout = (
            f"UCSC BED, by its {sign}: starts count from 0" if sign else f"{layout}: {_FROM_1}"
        )

    def read(self, named: bool) -> tuple[np.ndarray, list[Column]]:
        """Rows of chromosome, start and end, both ends included; and the columns of names."""
        if named and not self._names:
            raise PathwayError(
                f"The header of {self._table.path} names no gene column. Call it GENE."
            )
        wanted, order = self._places + self._names * named, f"The columns are {self._order}."
        chromosome, start, end, *names = self._table.columns(wanted, self._order, ragged=True)
        codes = chromosome_codes(chromosome.names())
        starts, ends = start.positions(), end.positions()
        # Scaffolds may be many, but are not called by bare numbers.
        strange = (codes == UNPLACED) & [name.isdigit() for name in chromosome.text]
        if strange.mean() > 0.5 or (codes == UNPLACED).all():
            raise chromosome.error(int(codes.argmin()), f"is no chromosome. {order}")
        end.require(ends >= starts, f"lies before its start. {order}")
        self.remarks += [name for name in pd.unique(chromosome.text) if name.startswith("NC_")]
        return np.column_stack([codes, starts + self._shift, ends]), names

    def genes(self) -> list[GeneRow]:
        places, columns = self.read(named=True)
        rows: list[GeneRow] = []
        for place, *cells in zip(places.tolist(), *(c.text for c in columns), strict=True):
            if not (names := [cell for cell in cells if cell not in NO_NAME]):
                raise columns[0].error(len(rows), "is empty. Name the gene, or remove the row.")
            ids = tuple(map(bare_id, names[1:] or names)) if len(cells) > 1 else ()
            rows.append(GeneRow(place[0], place[1], place[2], names[0], ids))
        return rows


def read_gene_locations(path: FilePath, types: Sequence[str] = ()) -> GeneFile:
    """The genes of these biotypes, from any layout."""
    text = Text(path)
    if is_annotation(text):
        annotation = Annotation(text)
        rows, remarks = annotation.genes(), annotation.remarks
        layout = f"{'GFF3' if annotation.is_gff else 'GTF'}: {_FROM_1}"
    else:
        table = _Locations(text, 4)
        rows, remarks, layout = table.genes(), table.remarks, table.layout
    found = gene_file(path, rows, types, named_build("\n".join(remarks)))
    log.info(
        f"{path}: {found.regions['GENE'].nunique():,} genes, read as {layout}. "
        f"It names {found.build or 'no genome build'}."
    )
    return found


def read_ranges(source: FilePath) -> np.ndarray:
    """Rows of chromosome, start and end, from a file, a range like 6:100-200, or `mhc`."""
    text = os.fspath(source)
    text = MHC if text.lower() == "mhc" else text
    if typed := re.fullmatch(r"(\w+):([0-9]{1,10})-([0-9]{1,10})", text.replace(",", "")):
        chromosome, start, end = chromosome_code(typed[1]), int(typed[2]), int(typed[3])
        if chromosome != UNPLACED and start <= end:
            return np.array([[chromosome, start, end]])
    if source != STDIN and not os.path.exists(source):
        raise PathwayError(
            f"--exclude-range {text!r} is not a file, a range in base pairs like {MHC}, or mhc."
        )
    table = _Locations(Text(source), 3)
    ranges = table.read(named=False)[0]
    log.info(f"{source}: {len(ranges):,} ranges, read as {table.layout}.")
    return ranges

"""Matrices of replicates from other tools: ARTP, GenGen, PLINK, and our own export."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import strings
from pathwaycli.formats.chromosomes import chromosome_codes
from pathwaycli.formats.column import Column, is_number
from pathwaycli.formats.output import from_field
from pathwaycli.formats.sumstats import Sumstats
from pathwaycli.formats.table import Table, header_key, split_lines
from pathwaycli.formats.text import Delimiter, Numbered, Text, choose_delimiter, lines_of, split
from pathwaycli.options import FilePath

_IDS = ("ID", "SNP", "MARKER", "NAME", "GENE", "RSID")
_OBSERVED = ("OBS", "OBSERVED")
_STATISTIC_NAMES = ("CHI2", "CHISQ", "STAT", "F", "T", "Z")
_BEST_OF = ("ALLELIC", "DOM", "REC")  # What a plain --model permutes.
_FEW_ROWS = 30
_P_NAMES = ("P", "PVALUE", "PVAL", "CHI2P")


@dataclass(frozen=True)
class Grid:
    """Some lines of a matrix: their cells end to end, and how many each has."""

    cells: Column
    width: int


@dataclass(frozen=True)
class Observed:
    ids: pa.Array
    values: Column


def _grid(path: FilePath, lines: np.ndarray, rows: pa.ListArray, width: int) -> Grid:
    if len(odd := np.flatnonzero((sizes := np.diff(rows.offsets.to_numpy())) != width)):
        raise PathwayError(
            f"{path}, line {lines[odd[0]]}: {sizes[odd[0]]:,} values where {width:,} were "
            "expected. Check that the file is whole."
        )
    cells = pc.utf8_trim(rows.flatten(), ' "')
    return Grid(Column(path, "of values", np.repeat(lines, width), cells), width)


def _grids(text: Text, delimiter: Delimiter, width: int, after: int) -> Iterator[Grid]:
    for block in text.blocks:
        kept = [(n, line.rstrip("\t,;")) for n, line in lines_of(block) if n > after]
        if kept:
            numbers, lines = zip(*kept, strict=True)
            yield _grid(
                text.path, np.array(numbers), split_lines(pa.array(lines), delimiter), width
            )


def _without_first(grid: Grid) -> tuple[Column, Grid]:
    first = np.arange(len(grid.cells.lines)) % grid.width == 0
    return grid.cells.only(first), Grid(grid.cells.only(~first), grid.width - 1)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.upper() == "NA"


def _head(text: Text) -> tuple[list[Numbered], Delimiter, list[list[str]]]:
    """The first lines of the table, their delimiter and their fields. Titles are left out."""
    lines = [line for line in text.head if line[1][0] != "#"][:8]
    if len(lines) < 2:
        raise PathwayError(f"{text.path} holds no matrix. It needs ids and rows of values.")
    # GenGen's fields are lists with commas.
    delimiter = "\t" if "\t" in lines[1][1] else choose_delimiter([line for _, line in lines[:3]])
    rows = [split(line.rstrip("\t,;"), delimiter) for _, line in lines]
    usual = Counter(map(len, rows[1:])).most_common(1)[0][0]
    titles = int(len(rows[0]) != usual and len(rows) > 2 and not all(map(_is_value, rows[1][1:])))
    return lines[titles:], delimiter, rows[titles:]


def read_observed(path: FilePath) -> Observed:
    """A row of ids over a row of values, as ARTP writes; or a line of id and value for each."""
    text = Text(path)
    lines, _, rows = _head(text)
    named = not set(_IDS).isdisjoint(map(header_key, rows[0][:2]))
    # Two columns are ARTP's only under two ids, and with its number of rows.
    two_ids = len(lines) in (2, 5) and not _is_value(rows[0][-1]) and all(map(_is_value, rows[1]))
    if not named and len(lines) <= 5 and (len(rows[0]) != 2 or two_ids):
        where = np.full(len(rows[1]), lines[1][0])
        if len(rows[0]) != len(rows[1]):
            raise PathwayError(f"{path}, line {where[0]}: it needs one value for each id above.")
        return Observed(pa.array(rows[0]), Column(path, "of values", where, pa.array(rows[1])))
    table = Table(text, {"ID": _IDS}, ["ID"], 2)
    if table.width != 2:
        raise PathwayError(f"{path} has {table.width} columns. Give an id and its observed value.")
    first = table.found.get("ID", 0)
    ids, values = table.columns([first, 1 - first], "an id and its observed value")
    return Observed(ids.filled(), values)


def holds_p_values(values: Column) -> bool | None:
    """None if neither its header nor its values tell: a few chi-squares may all be under 1."""
    name = header_key(values.name)
    if name in _P_NAMES or name in _STATISTIC_NAMES:
        return name in _P_NAMES
    return False if (values.numbers() > 1).any() else len(values.lines) >= _FEW_ROWS or None


class Permuted:
    """Yields the matrix as grids. Afterwards it has the `ids` and, where it can, the `observed`.

    If `by_replicate`, a line is a replicate. Otherwise a line is a SNP, and `has_observed` tells
    whether the first value on it is the observed one.
    """

    def __init__(self, path: FilePath, observed: FilePath | None) -> None:
        self._text = Text(path)
        self._lines, self._delimiter, self._rows = _head(self._text)
        self.path, self.by_replicate, self.has_observed = path, True, True
        self.observed: Observed | None = None
        self.reported: dict[str, np.ndarray] = {}  # -ln p of each test in PLINK's report.
        self._pieces: list[pd.DataFrame] = []
        keys = [header_key(name) for name in self._rows[0][:100]]
        if [row[0] for row in self._rows[:2]] == ["0", "1"]:
            self.grids = self._plink(observed)
            return
        self.observed = read_observed(observed) if observed and observed != path else None
        self.has_observed = False
        if any(key.endswith("PERM") for key in keys[1:]) and {*keys} & {*_IDS}:
            self.by_replicate, self.grids = False, self._gengen(keys)
        elif keys[0] in _IDS:
            self.has_observed = len(keys) > 1 and keys[1] in _OBSERVED
            self.by_replicate, self.grids = False, self._by_row()
        else:
            self._pieces.append(pd.DataFrame({"SNP": strings(self._rows[0])}))
            self.grids = _grids(self._text, self._delimiter, len(self._rows[0]), self._lines[0][0])
        if not (self.observed or self.has_observed):
            raise PathwayError(f"{path} has no observed values. Give them with --observed.")

    def rows(self) -> pd.DataFrame:
        """SNP and, if they are known, CHR and BP."""
        return pd.concat(self._pieces, ignore_index=True)

    def _plink(self, report: FilePath | None) -> Iterator[Grid]:
        if not report:
            raise PathwayError(
                f"{self.path} names no SNPs. Give PLINK's report (plink.assoc) as --observed."
            )
        listed = pd.concat(Sumstats(report, all_tests=True).pieces(), ignore_index=True)
        tests = dict(iter(listed.groupby("TEST", sort=False))) if "TEST" in listed else {"": listed}
        first, width = next(iter(tests.values())), len(self._rows[0]) - 1
        if len(first) != width:
            raise PathwayError(
                f"{report} lists {len(first):,} SNPs and {self.path} has {width:,}. "
                "Give the two files of one PLINK run."
            )
        self._pieces.append(first[["SNP", "CHR", "BP"]])
        self.reported = {
            t: rows["LOGP"].to_numpy() for t, rows in tests.items() if len(rows) == width
        }
        if self.reported.keys() >= {*_BEST_OF}:
            self.reported["best"] = np.fmax.reduce([self.reported[test] for test in _BEST_OF])
        for grid in _grids(self._text, self._delimiter, width + 1, self._lines[0][0] - 1):
            yield _without_first(grid)[1]

    def _by_row(self) -> Iterator[Grid]:
        for grid in _grids(self._text, self._delimiter, len(self._rows[0]), self._lines[0][0]):
            ids, values = _without_first(grid)
            self._pieces.append(pd.DataFrame({"SNP": strings(list(map(from_field, ids.names())))}))
            yield values

    def _gengen(self, keys: list[str]) -> Iterator[Grid]:
        """P-values are preferred, since a chi-square does not say its degrees of freedom."""
        wants_p = not self.observed or holds_p_values(self.observed.values) is not False
        lists = sorted(
            (at for at, key in enumerate(keys) if key.endswith("PERM")),
            key=lambda at: keys[at].endswith("PPERM") != wants_p,
        )
        own = keys[lists[0]].removesuffix("PERM")
        self.has_observed = not self.observed and own in keys
        return self._gengen_grids(lists[0], keys.index(own) if self.has_observed else None)

    def _gengen_grids(self, place: int, own: int | None) -> Iterator[Grid]:
        roles = {"SNP": _IDS, "CHR": ("CHR",), "BP": ("POSITION", "POS", "BP")}
        table, width = Table(self._text, roles, ["SNP"], delimiter="\t"), 0
        wanted = [place, place if own is None else own, *table.found.values()]
        for block in table.blocks():
            lists, first, *rest = table.parse(block, wanted, "a marker and its replicates")
            columns = dict(zip(table.found, rest, strict=True))
            piece = pd.DataFrame({"SNP": strings(columns["SNP"].filled())})
            if columns.keys() >= {"CHR", "BP"}:
                piece["CHR"] = chromosome_codes(strings(columns["CHR"].cells))
                piece["BP"] = columns["BP"].where_missing("0").positions()
            self._pieces.append(piece)
            cells = pc.utf8_trim(lists.cells, ",")
            if own is not None:
                cells = pc.binary_join_element_wise(first.cells, cells, ",")
            rows = pc.split_pattern(cells, ",")
            if len(rows):
                width = width or len(rows[0])
                yield _grid(self.path, lists.lines, rows, width)

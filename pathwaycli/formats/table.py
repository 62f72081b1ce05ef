"""The one reader of tables: finds the delimiter and the header, and names what is wrong."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import flags
from pathwaycli.formats.column import Column, is_number
from pathwaycli.formats.text import (
    SEPARATORS,
    Delimiter,
    Numbered,
    Text,
    choose_delimiter,
    lines_of,
    split,
)
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

Cells = tuple[np.ndarray, list[pa.Array]]  # The numbers of some lines, and their columns.


def header_key(name: str) -> str:
    """A column's name in upper case and without punctuation."""
    return re.sub(r"[\W_]", "", name).upper()


def split_lines(lines: pa.Array, delimiter: Delimiter) -> pa.ListArray:
    if delimiter:
        return pc.split_pattern(lines, delimiter)
    return pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))


class Table:
    """A delimited text file, read once from top to bottom.

    `roles` gives the header names of each kind of column, as `header_key` spells them. The header
    is the first line that names all `required` roles, or so many of them. Titles and # comments
    are skipped.
    """

    def __init__(
        self,
        source: FilePath | Text,
        roles: Mapping[str, Collection[str]] | None = None,
        required: Collection[str] | int = (),
        usual_width: int | None = None,
        delimiter: Delimiter = None,  # Only for fields that hold lists. Otherwise it is found.
    ) -> None:
        self._text = text = source if isinstance(source, Text) else Text(source)
        self.path, head = text.path, text.head
        self.header: list[str] | None = None
        self.found: dict[str, int] = {}
        self._delimiter = delimiter or choose_delimiter(
            [line for _, line in head if line[0] != "#"], usual_width
        )
        rows = [(number, self.fields(line) or [""]) for number, line in head]
        widths = Counter(len(fields) for _, fields in rows if fields[0][:1] != "#")
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        self.first_line = rows[0][1] if rows else []

        header = self._find_header(rows, roles or {}, required) if required else None
        titles = self._count_titles(rows) if header is None else header
        for number, line in head[:titles]:
            if line[0] != "#":
                log.info(f"{self.path}: skipped line {number} as a title: {line[:60]!r}")
        above = head[: titles + (header is not None)]
        self._skipped = above[-1][0] if above else 0

    def _find_header(
        self,
        rows: list[tuple[int, list[str]]],
        roles: Mapping[str, Collection[str]],
        required: Collection[str] | int,
    ) -> int | None:
        for index, (_, fields) in enumerate(rows):
            fields = fields[1:] if fields[0] == "#" and fields[1:] else fields
            names = list(map(header_key, fields))
            found = {
                role: next(names.index(name) for name in accepted if name in names)
                for role, accepted in roles.items()
                if not set(names).isdisjoint(accepted)
            }
            # A title can mention a column by name, but seldom has as many words as the table.
            fits = len(fields) == self.width or names[0] in chain(*roles.values())
            enough = (
                len(found) >= required if isinstance(required, int) else found.keys() >= {*required}
            )
            if enough and fits:
                self._refuse_row_names(len(fields), rows[index + 1 :])
                self.header, self.found, self.width = fields, found, len(fields)
                return index
        return None

    def _refuse_row_names(self, named: int, rows: list[tuple[int, list[str]]]) -> None:
        if rows and all(len(fields) == named + 1 and fields[-1] for _, fields in rows):
            raise PathwayError(
                f"{self.path}, line {rows[0][0]}: the rows have one field more than the header. "
                "Name every column or, from R, write the table with row.names = FALSE."
            )

    def _count_titles(self, rows: list[tuple[int, list[str]]]) -> int:
        for index, (_, fields) in enumerate(rows):
            filled = list(filter(None, fields))
            odd = len(fields) != self.width or len(filled) == 1 < self.width
            wordy = 2 * sum(map(is_number, filled)) < len(filled)
            if fields[0][:1] != "#" and not (odd and wordy):
                return index
        return 0

    def fields(self, line: str) -> list[str]:
        return split(line, self._delimiter)

    def blocks(self) -> Iterator[Numbered]:
        """The text below the header, to `parse` on any thread."""
        for first, text in self._text.blocks:
            above = max(0, self._skipped + 1 - first)
            if len(parts := text.split("\n", above)) > above:
                yield first + above, parts[-1]

    def _rows_of(self, block: Numbered) -> Iterator[tuple[int, list[str]]]:
        for number, line in lines_of(block):
            fields = self.fields(line)
            if line[0] != "#" and fields != self.header:
                yield number, fields

    def _split_at_once(self, block: Numbered, wanted: Sequence[int], width: int) -> Cells | None:
        """What `_split_by_line` gives, twenty times as fast; None if any line needs care."""
        first, text = block
        lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").values
        blank = pc.equal(pc.ascii_ltrim(lines, SEPARATORS), "")
        if not (kept := ~flags(pc.or_(blank, pc.starts_with(lines, "#")))).all():
            lines = lines.filter(kept)
        rows = split_lines(lines, self._delimiter)
        starts, fields = rows.offsets.to_numpy(), rows.values
        if (np.diff(starts) != max(width, self.width)).any():
            return None
        columns = [fields.take(starts[:-1] + place) for place in wanted]
        if '"' in text:
            if not pc.all(pc.match_substring_regex(fields, '^([^"]*|"[^"]*")$')).as_py():
                return None
            columns = [pc.ascii_trim(cells, '"') for cells in columns]
        if " " in text or (self._delimiter != "\t" and "\t" in text):
            columns = [pc.utf8_trim_whitespace(cells) for cells in columns]
        if self.header and pc.any(pc.equal(columns[0], self.header[wanted[0]])).as_py():
            return None
        return first + np.flatnonzero(kept), columns

    def _split_by_line(
        self, block: Numbered, wanted: Sequence[int], width: int, layout: str, ragged: bool
    ) -> Cells:
        numbers, rows = [], []
        unended = block[0] + block[1].count("\n")  # Only a file's last line has no line break.
        for number, fields in self._rows_of(block):
            if len(fields) != width:
                if self._delimiter and 1 < len(fields) < width <= self.width and number < unended:
                    fields += [""] * (width - len(fields))  # Editors trim trailing tabs.
                elif len(fields) < width or (any(fields[width:]) and not ragged):
                    raise PathwayError(
                        f"{self.path}, line {number}: {len(fields)} fields where {width} were "
                        f"expected, in {' '.join(fields)[:60]!r}. The columns are {layout}."
                    )
            numbers.append(number)
            rows.append(fields)
        columns = [pa.array([row[place] for row in rows], pa.string()) for place in wanted]
        return np.array(numbers, int), columns

    def parse(
        self, block: Numbered, wanted: Sequence[int], layout: str, ragged: bool = False
    ) -> list[Column]:
        """The columns at these places. In a `ragged` table, whatever follows them is ignored."""
        width = max(max(wanted) + 1, 0 if ragged else self.width)
        lines, columns = self._split_at_once(block, wanted, width) or self._split_by_line(
            block, wanted, width, layout, ragged
        )
        return [
            Column(self.path, self.header[at] if self.header else str(at + 1), lines, cells)
            for at, cells in zip(wanted, columns, strict=True)
        ]

    def columns(self, wanted: Sequence[int], layout: str, ragged: bool = False) -> list[Column]:
        """`parse` for the whole file."""
        pieces = [self.parse(block, wanted, layout, ragged) for block in self.blocks()]
        if not any(len(piece[0].lines) for piece in pieces):
            raise PathwayError(f"{self.path} has no rows. The columns are {layout}.")
        lines = np.concatenate([piece[0].lines for piece in pieces])
        return [
            replace(parts[0], lines=lines, cells=pa.concat_arrays([part.cells for part in parts]))
            for parts in zip(*pieces, strict=True)
        ]

"""The one reader of tables: finds the delimiter and the header, and names what is wrong."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

import numpy as np

from pathwaycli.errors import PathwayError
from pathwaycli.formats.text import choose_delimiter, read_lines, split
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

_SAMPLE = 200  # Lines that decide the layout.
_MISSING = {"", ".", "-", "NA", "N/A", "#N/A", "#NA", "NAN", "NULL"}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_POINTED = re.compile(r"\d{1,3}\.\d{3}")
_MAX_POSITION = 2**31 - 1


def is_number(text: str) -> bool:
    try:
        float(text.replace(",", ""))
    except ValueError:
        return False
    return "_" not in text  # Python reads 1_2 as 12.


@dataclass(frozen=True)
class Column:
    """The cells of one column, as text, with the line of each."""

    path: FilePath
    name: str
    lines: np.ndarray
    text: np.ndarray

    def error(self, row: int, problem: str) -> PathwayError:
        return PathwayError(
            f"{self.path}, line {self.lines[row]}, column {self.name}: "
            f"{self.text[row][:80]!r} {problem}"
        )

    def require(self, holds: np.ndarray, problem: str) -> None:
        if not holds.all():
            raise self.error(int(holds.argmin()), problem)

    def names(self) -> np.ndarray:
        self.require(self.text != "", "is empty. Fill it in, or remove the row.")
        return self.text

    def missing(self) -> np.ndarray:
        return np.array([cell.upper() in _MISSING for cell in self.text], bool)

    def numbers(self) -> np.ndarray:
        """Floats, with NaN where a cell is missing."""
        text = np.where(self.missing(), "nan", self.text)
        commas = [cell for cell in text if _DECIMAL_COMMA.fullmatch(cell)]
        # 1,5 can only be a decimal comma; 1,500 could be either.
        if not all(map(_GROUPED.fullmatch, commas)) and "." not in "".join(text):
            text = np.array([cell.replace(",", ".") for cell in text], object)
        values = self._floats(text, "is not a number. Write it like 1234.5, or NA if missing.")
        self.require(~np.isinf(values), "is not finite. Write NA if it is missing.")
        return values

    def positions(self) -> np.ndarray:
        text = self.text
        if "," in "".join(text):
            text = np.array(
                [cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell for cell in text],
                object,
            )
        problem = "is not a position. Write whole base pairs, and check the order of the columns."
        values = self._floats(text, problem)
        if "." in "".join(text):  # 5.000 may be five thousand, or five megabases.
            self.require(np.array([not _POINTED.fullmatch(cell) for cell in text]), problem)
        self.require((values == np.floor(values)) & (np.abs(values) <= _MAX_POSITION), problem)
        return values.astype(np.int64)

    def _floats(self, text: np.ndarray, problem: str) -> np.ndarray:
        try:
            if "_" not in "".join(text):
                return text.astype(np.float64)
        except ValueError:
            pass
        bad = next(row for row, cell in enumerate(text) if "," in cell or not is_number(cell))
        raise self.error(bad, problem)


class Table:
    """A delimited text file, read once from top to bottom.

    `roles` gives the header names of each kind of column, in upper case and without punctuation.
    The header is the first line that names all `required` roles. Titles and # comments are skipped.
    """

    def __init__(
        self,
        path: FilePath,
        roles: Mapping[str, Collection[str]] | None = None,
        required: Collection[str] = (),
        usual_width: int | None = None,
    ) -> None:
        self.path = path
        self.header: list[str] | None = None
        self.found: dict[str, int] = {}
        lines = read_lines(path)
        head = list(islice(lines, _SAMPLE))
        self._delimiter = choose_delimiter(
            [line for _, line in head if line[0] != "#"], usual_width
        )
        rows = [(number, split(line, self._delimiter)) for number, line in head]
        widths = Counter(len(fields) for _, fields in rows if fields[0][:1] != "#")
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        self.first_line = rows[0][1] if rows else []

        header = self._find_header(rows, roles or {}, required) if required else None
        titles = self._count_titles(rows) if header is None else header
        for number, line in head[:titles]:
            if line[0] != "#":
                log.info(f"{path}: skipped line {number} as a title: {line[:60]!r}")
        self._lines = chain(head[titles + (header is not None) :], lines)

    def _find_header(
        self,
        rows: list[tuple[int, list[str]]],
        roles: Mapping[str, Collection[str]],
        required: Collection[str],
    ) -> int | None:
        for index, (_, fields) in enumerate(rows):
            fields = fields[1:] if fields[0] == "#" else fields
            names = [re.sub(r"[\W_]", "", field).upper() for field in fields]
            found = {
                role: next(names.index(name) for name in accepted if name in names)
                for role, accepted in roles.items()
                if not set(names).isdisjoint(accepted)
            }
            # A title can mention a column by name, but seldom has as many words as the table.
            fits = len(fields) == self.width or names[0] in chain(*roles.values())
            if found.keys() >= set(required) and fits:
                self.header, self.found, self.width = fields, found, len(fields)
                return index
        return None

    def _count_titles(self, rows: list[tuple[int, list[str]]]) -> int:
        for index, (_, fields) in enumerate(rows):
            filled = list(filter(None, fields))
            odd = len(fields) != self.width or len(filled) == 1 < self.width
            wordy = 2 * sum(map(is_number, filled)) < len(filled)
            if fields[0][:1] != "#" and not (odd and wordy):
                return index
        return 0

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        for number, line in self._lines:
            fields = split(line, self._delimiter)
            if line[0] != "#" and fields != self.header:
                yield number, fields

    def columns(self, wanted: Sequence[int], layout: str, ragged: bool = False) -> list[Column]:
        """The columns at these places. In a `ragged` table, whatever follows them is ignored."""
        needed = max(wanted) + 1
        width = needed if ragged else max(self.width, needed)
        pick = itemgetter(*wanted, 0)
        numbers: list[int] = []
        cells: list[str] = []
        for number, fields in self.rows():
            if len(fields) != width:
                if self._delimiter and len(fields) < width <= self.width and len(fields) > 1:
                    fields += [""] * (width - len(fields))  # Editors trim trailing tabs.
                elif len(fields) < width or (any(fields[width:]) and not ragged):
                    raise PathwayError(
                        f"{self.path}, line {number}: {len(fields)} fields where {width} were "
                        f"expected, in {' '.join(fields)[:60]!r}. The columns are {layout}."
                    )
            numbers.append(number)
            cells += pick(fields)
        if not numbers:
            raise PathwayError(f"{self.path} has no rows. The columns are {layout}.")
        lines, grid = np.array(numbers), np.array(cells, object).reshape(len(numbers), -1)
        return [
            Column(
                self.path, self.header[at] if self.header else str(at + 1), lines, grid[:, place]
            )
            for place, at in enumerate(wanted)
        ]

"""The cells of a table's column, and what they say as names, numbers or positions."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import flags
from pathwaycli.options import FilePath

_MISSING = pa.array(["", ".", "-", "NA", "N/A", "#N/A", "#NA", "NAN", "NULL"])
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
    """The cells of one column, with the line of each."""

    path: FilePath
    name: str
    lines: np.ndarray
    cells: pa.Array

    @cached_property
    def text(self) -> np.ndarray:
        return self.cells.to_numpy(zero_copy_only=False)

    def only(self, kept: np.ndarray) -> "Column":
        return replace(self, lines=self.lines[kept], cells=self.cells.filter(kept))

    def error(self, row: int, problem: str) -> PathwayError:
        return PathwayError(
            f"{self.path}, line {self.lines[row]}, column {self.name}: "
            f"{self.cells[row].as_py()[:80]!r} {problem}"
        )

    def require(self, holds: np.ndarray, problem: str) -> None:
        if not holds.all():
            raise self.error(int(holds.argmin()), problem)

    def filled(self) -> pa.Array:
        self.require(
            flags(pc.not_equal(self.cells, "")), "is empty. Fill it in, or remove the row."
        )
        return self.cells

    def names(self) -> np.ndarray:
        self.filled()
        return self.text

    def missing(self) -> np.ndarray:
        return flags(pc.is_in(pc.ascii_upper(self.cells), _MISSING))

    def holds(self, *texts: str) -> np.ndarray:
        return flags(pc.is_in(self.cells, pa.array(texts)))

    def where_missing(self, text: str) -> "Column":
        return replace(self, cells=pc.if_else(self.missing(), text, self.cells))

    def _plain(self, kind: pa.DataType) -> np.ndarray | None:
        """The values, if every cell is written as a program would."""
        with suppress(pa.ArrowInvalid):
            return self.cells.cast(kind).to_numpy(zero_copy_only=False, writable=True)
        return None

    def numbers(self) -> np.ndarray:
        """Floats, with NaN where a cell is missing."""
        column, values = self, self._plain(pa.float64())
        if values is None:
            column = self.where_missing("nan")
            values = column._plain(pa.float64())
        if values is None:
            text = column.text
            commas = [cell for cell in text if _DECIMAL_COMMA.fullmatch(cell)]
            # 1,5 can only be a decimal comma; 1,500 could be either.
            if not all(map(_GROUPED.fullmatch, commas)) and "." not in "".join(text):
                text = np.array([cell.replace(",", ".") for cell in text], object)
            values = self._floats(text, "is not a number. Write it like 1234.5, or NA if missing.")
        self.require(~np.isinf(values), "is not finite. Write NA if it is missing.")
        return values

    def positions(self) -> np.ndarray:
        problem = "is not a position. Write whole base pairs, and check the order of the columns."
        values = self._plain(pa.int64())
        if values is None:
            text = [
                cell.replace(",", "") if _GROUPED.fullmatch(cell) else cell for cell in self.text
            ]
            values = self._floats(np.array(text, object), problem)
            # 5.000 may be five thousand, or five megabases.
            self.require(np.array([not _POINTED.fullmatch(cell) for cell in text]), problem)
        self.require((values == np.floor(values)) & (np.abs(values) <= _MAX_POSITION), problem)
        return values.astype(np.int64)

    def _floats(self, text: np.ndarray, problem: str) -> np.ndarray:
        with suppress(ValueError):
            if "_" not in "".join(text):
                return text.astype(np.float64)
        bad = next(row for row, cell in enumerate(text) if "," in cell or not is_number(cell))
        raise self.error(bad, problem)

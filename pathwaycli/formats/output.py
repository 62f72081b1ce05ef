"""Writing files so that each is whole or absent, and tables so that text stays text."""

import os
import re
import secrets
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import pairwise
from typing import IO, Any

import numpy as np
import pandas as pd

from pathwaycli.options import FilePath

_FORMULA = r"[=+@]|-[^\n]"
_NEEDS_CARE = re.compile(rf'^(?:{_FORMULA}|")|\t', re.MULTILINE)
_ROWS_AT_ONCE = 50_000


@contextmanager
def whole_file(path: FilePath, mode: str = "w") -> Iterator[IO[Any]]:
    """Write under a temporary name, and rename once everything is written."""
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    temporary = f"{os.fspath(path)}.{secrets.token_hex(4)}.tmp"
    try:
        with open(temporary, mode, encoding=None if "b" in mode else "utf-8") as file:
            yield file
        os.replace(temporary, path)
    except OSError as error:
        if error.filename in (None, temporary):
            error.filename, error.filename2 = path, None
        raise
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary)


class MatrixFile:
    """A float32 .npy file whose rows arrive in any order, from any thread."""

    def __init__(self, file: IO[bytes], shape: tuple[int, ...], transposed: bool = False) -> None:
        """If `transposed`, readers of the file see the rows written as its columns."""
        seen = tuple(map(int, shape[::-1] if transposed else shape))
        header = {"descr": "<f4", "fortran_order": transposed, "shape": seen}
        np.lib.format.write_array_header_1_0(file, header)
        self._file, self._start, self._row_bytes = file, file.tell(), 4 * shape[-1]
        self._lock = threading.Lock()

    def write(self, rows: np.ndarray, values: np.ndarray) -> None:
        """Rows are counted through all axes but the last."""
        breaks = np.flatnonzero(rows[1:] != rows[:-1] + 1) + 1
        with self._lock:
            for start, stop in pairwise([0, *breaks.tolist(), len(rows)]):
                self._file.seek(self._start + int(rows[start]) * self._row_bytes)
                self._file.write(np.ascontiguousarray(values[start:stop], "<f4").data)

    def read(self, rows: range) -> np.ndarray:
        self._file.seek(self._start + rows.start * self._row_bytes)
        data = self._file.read(len(rows) * self._row_bytes)
        return np.frombuffer(data, "<f4").reshape(len(rows), -1)


@contextmanager
def scratch_matrix(beside: FilePath, shape: tuple[int, ...]) -> Iterator[MatrixFile]:
    """On the disk of the results: the system's temporary folder is often small, or memory."""
    with tempfile.TemporaryFile(dir=os.path.dirname(beside) or ".") as file:
        yield MatrixFile(file, shape)


def as_fields(names: Iterable[str]) -> list[str]:
    """Names as single fields that a spreadsheet shows and does not run."""

    def field(name: str) -> str:
        name = f"'{name}" if re.match(_FORMULA, name) else name
        return '"' + name.replace('"', '""') + '"' if "\t" in name or name[:1] == '"' else name

    fields = list(names)
    return list(map(field, fields)) if _NEEDS_CARE.search("\n".join(fields)) else fields


def _cells(column: np.ndarray) -> list[str]:
    values = column.tolist()
    if column.dtype.kind == "i":
        return list(map(str, values))
    if column.dtype.kind == "f" or isinstance(values[0], float | Decimal):
        return [f"{value:.6g}" if value == value else "NA" for value in values]
    return as_fields(values)


def table_text(table: pd.DataFrame) -> Iterator[str]:
    """A tab-delimited table, a piece at a time."""
    yield "\t".join(table.columns) + "\n"
    for first in range(0, len(table), _ROWS_AT_ONCE):
        part = table[first : first + _ROWS_AT_ONCE]
        columns = [_cells(part[name].to_numpy()) for name in part.columns]
        yield "\n".join(map("\t".join, zip(*columns, strict=True))) + "\n"

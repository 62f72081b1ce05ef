"""Writing files so that each is whole or absent, and tables so that text stays text."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.formats.arrays import arrow, as_lines
from pathwaycli.options import FilePath

_FORMULA = r"[=+@]|-."
_RISKY_STARTS = pa.array(list('=+@-"'))
_POWERS = np.array([float(10**power) for power in range(12)])
_ROWS_AT_ONCE = 50_000


def _take_turn(path: str) -> int:
    """Open and lock a file, once whoever is writing it has renamed it or died."""
    while True:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(descriptor), os.stat(path)):
                return descriptor
        os.close(descriptor)


@contextmanager
def whole_file(path: FilePath, mode: str = "w") -> Iterator[IO[Any]]:
    """Write under a temporary name, and rename once everything is written.

    The name is fixed, so that what a killed run left is used again, and two writers take turns.
    """
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    temporary, turn = f"{os.fspath(path)}.tmp", None
    try:
        turn = _take_turn(temporary)
        os.ftruncate(turn, 0)
        with open(turn, mode, encoding=None if "b" in mode else "utf-8", closefd=False) as file:
            yield file
        os.replace(temporary, path)
    except BaseException as error:
        if turn is not None:
            with suppress(FileNotFoundError):
                os.remove(temporary)
        if isinstance(error, OSError) and error.filename in (None, temporary):
            error.filename, error.filename2 = path, None
        raise
    finally:
        if turn is not None:
            os.close(turn)


def _fields(names: pa.Array) -> pa.Array:
    """Names as single fields that a spreadsheet shows and does not run."""

    def field(name: str) -> str:
        name = f"'{name}" if re.match(_FORMULA, name) else name
        return '"' + name.replace('"', '""') + '"' if "\t" in name or name[:1] == '"' else name

    risky = pc.or_(
        pc.is_in(pc.utf8_slice_codeunits(names, 0, 1), _RISKY_STARTS),
        pc.match_substring(names, "\t"),
    )
    safe = pa.array(map(field, names.filter(risky).to_pylist()), names.type)
    return pc.replace_with_mask(names, risky, safe)


def as_fields(names: Iterable[str]) -> list[str]:
    return _fields(pa.array(names, pa.string())).to_pylist()


def from_field(field: str) -> str:
    """The name that `as_fields` guarded."""
    return re.sub(rf"^'(?={_FORMULA})", "", field)


def _numbers(exact: np.ndarray) -> pa.Array:
    """To six digits. Some may be Decimals, too small for a float."""
    values = exact.astype(float)
    usual = (np.abs(values) >= 1e-4) & (np.abs(values) < 1e6)
    sizes = np.where(usual, np.abs(values), 1)
    shift = _POWERS[5 - np.floor(np.log10(sizes)).astype(int)]
    rounded = np.copysign(np.rint(sizes * shift) / shift, values)
    text = pa.array(rounded, mask=~usual).cast(pa.string())
    rest = ~usual & ~np.isnan(values)
    return pc.replace_with_mask(
        text, rest, pa.array([f"{value:.6g}" for value in exact[rest].tolist()], pa.string())
    )


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "f" or isinstance(column.iloc[0], float | Decimal):
        return _numbers(column.to_numpy())
    cells = arrow(column).cast(pa.string())
    return cells if column.dtype.kind == "i" else _fields(cells)


def table_text(table: pd.DataFrame) -> Iterator[str]:
    """A tab-delimited table, a piece at a time."""
    yield "\t".join(table.columns) + "\n"
    for first in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[first : first + _ROWS_AT_ONCE]
        columns = [_cells(part[name]).fill_null("NA") for name in part.columns]
        yield as_lines(pc.binary_join_element_wise(*columns, "\t")).as_py() + "\n"

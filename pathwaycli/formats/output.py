"""Writing files so that each is whole or absent, and tables so that text stays text."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import arrow, joined
from pathwaycli.formats.binary import checksum
from pathwaycli.formats.locks import lock
from pathwaycli.options import FilePath
from pathwaycli.pieces import in_pieces
from pathwaycli.stopping import if_stopped

_FORMULA = r"[=+@]|-."
_RISKY_STARTS = pa.array(list('=+@-"'))
_POWERS = np.array([float(10**power) for power in range(12)])
_ROWS_AT_ONCE = 25_000


def _is_at(descriptor: int, path: str) -> bool:
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    return False


@contextmanager
def _turn(temporary: str, path: FilePath) -> Iterator[int]:
    """Open and lock a temporary file, once whoever is writing it has renamed it or died."""

    def discard() -> None:
        if _is_at(descriptor, temporary):
            os.remove(temporary)

    while True:
        descriptor = os.open(temporary, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        try:
            try:
                lock(descriptor, path)
            except PathwayError:  # Without locks, nobody can be writing it.
                discard()
                raise
            if _is_at(descriptor, temporary):
                try:
                    with if_stopped(discard):
                        yield descriptor
                finally:
                    discard()
                return
        finally:
            os.close(descriptor)


@contextmanager
def whole_file(path: FilePath, mode: str = "w", keep_same: bool = False) -> Iterator[IO[Any]]:
    """Write under a temporary name, and rename once everything is written.

    The name is fixed, so that what a killed run left is used again, and two writers take turns.
    `keep_same` leaves an equal file in place: on NFS, replacing it would fail its readers.
    """
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    temporary = f"{os.fspath(path)}.tmp"
    try:
        with _turn(temporary, path) as turn:
            if os.fstat(turn).st_size:  # Only then: ext4 flushes a truncated file on closing.
                os.ftruncate(turn, 0)
            # NFS reports a full disk on closing, so a copy is closed before the renaming.
            with open(os.dup(turn), mode, encoding=None if "b" in mode else "utf-8") as file:
                yield file
            if not (keep_same and os.path.exists(path) and checksum(path) == checksum(temporary)):
                os.replace(temporary, path)
    except OSError as error:
        if error.filename in (None, temporary):
            error.filename, error.filename2 = path, None
        raise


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


def in_full(exact: np.ndarray) -> pa.Array:
    """With every digit. Some may be Decimals."""
    return pa.array(exact.astype(str) if exact.dtype == object else exact).cast(pa.string())


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind == "f" or isinstance(column.iloc[0], float | Decimal):
        return _numbers(column.to_numpy())
    cells = arrow(column).cast(pa.string())
    return cells if column.dtype.kind == "i" else _fields(cells)


def _rows_text(rows: pd.DataFrame) -> str:
    columns = [_cells(values).fill_null("NA") for _, values in rows.items()]
    return joined(pc.binary_join_element_wise(*columns, "\t"), "\n").as_py() + "\n"


def table_text(table: pd.DataFrame, each: Callable[..., Iterator[str]] = map) -> Iterator[str]:
    """A tab-delimited table, a piece at a time. `each` may share the pieces among threads."""
    yield "\t".join(table.columns) + "\n"
    yield from each(_rows_text, in_pieces(table, _ROWS_AT_ONCE))

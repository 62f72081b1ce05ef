"""Between pandas and Arrow, which holds text in a fifth of the memory of Python's strings."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.pieces import in_pieces

_AT_ONCE = 100_000


def strings(cells: object) -> pd.arrays.ArrowStringArray:
    """Text for a data frame."""
    if isinstance(cells, pa.Array):
        return pd.arrays.ArrowStringArray(cells)
    return pd.array(cells, "string[pyarrow]", copy=False)


def arrow(column: pd.Series | np.ndarray) -> pa.Array:
    cells = pa.array(column)
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def flags(booleans: pa.Array) -> np.ndarray:
    return booleans.to_numpy(zero_copy_only=False)


def among(names: pd.Series, known: pd.Series) -> np.ndarray:
    """pandas' `isin`, without a Python string for each known name."""
    return flags(pc.is_in(arrow(names), arrow(known)))


def repeated(names: pd.Series) -> np.ndarray:
    """pandas' `duplicated(keep=False)`, whose hash table would take more memory than the names."""
    pieces = in_pieces(names, _AT_ONCE)
    hashes = np.concatenate(
        [pd.util.hash_array(p.to_numpy(object), categorize=False) for p in pieces]
    )
    ordered = np.sort(hashes)
    found = pd.Series(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]]).to_numpy(copy=True)
    found[found] = names[found].duplicated(keep=False)
    return found


def by_column(columns: Iterable[tuple[str, object]]) -> pd.DataFrame:
    """A frame that shares its columns. From a generator that frees each old column, no large
    table is ever held twice."""
    return pd.DataFrame(dict(columns), copy=False)


def stacked(pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """pd.concat, without holding the pieces beside the result. Arrow's text is never copied."""
    text: dict[str, list[pd.Series]] = defaultdict(list)
    numbers: dict[str, bytearray] = defaultdict(bytearray)
    for piece in pieces:
        for name, values in piece.items():
            if values.dtype.kind == "O":
                text[name].append(values)
            else:
                numbers[name] += values.to_numpy().tobytes()
    return by_column(
        (
            name,
            pd.concat(text[name], ignore_index=True).array
            if name in text
            else np.frombuffer(numbers[name], kind),
        )
        for name, kind in piece.dtypes.items()
    )


def only_rows(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """By a mask or by places, numbered anew. It empties `frame`."""
    if rows.dtype == bool and rows.all():
        return by_column((name, frame.pop(name).array) for name in list(frame))
    return by_column((name, frame.pop(name).array[rows]) for name in list(frame))


def joined(cells: pa.Array, separator: str) -> pa.Scalar:
    together = pa.LargeListArray.from_arrays([0, len(cells)], cells.cast(pa.large_string()))
    return pc.binary_join(together, pa.scalar(separator, pa.large_string()))[0]

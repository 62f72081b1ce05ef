"""Between pandas and Arrow, which holds text in a fifth of the memory of Python's strings."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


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


def as_lines(cells: pa.Array) -> pa.Scalar:
    together = pa.LargeListArray.from_arrays([0, len(cells)], cells.cast(pa.large_string()))
    return pc.binary_join(together, pa.scalar("\n", pa.large_string()))[0]

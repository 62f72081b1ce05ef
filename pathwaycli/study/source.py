"""What every level of the analysis asks of the level below."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.pvalues import Scale

BlockReader = Callable[[int], np.ndarray]


class Source(Protocol):
    """A matrix of rows x (observed, replicates), computed or stored."""

    scale: Scale
    row_bytes: int  # Memory that each open row takes.

    def open(self, rows: np.ndarray) -> BlockReader:
        """A thread-safe function from a block's number to these rows x BLOCK float32 values."""
        ...


class MatrixInMemory:
    row_bytes = 4 * BLOCK

    def __init__(self, values: np.ndarray, scale: Scale) -> None:
        self._values = np.pad(values, ((0, 0), (0, -values.shape[1] % BLOCK)), constant_values=1)
        self.scale = scale

    def open(self, rows: np.ndarray) -> BlockReader:
        return lambda block: self._values[rows, block * BLOCK : (block + 1) * BLOCK]

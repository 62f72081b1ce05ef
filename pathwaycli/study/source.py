"""What every level of the analysis asks of the level below."""

from collections.abc import Callable
from itertools import chain
from typing import Protocol

import numpy as np

from pathwaycli.methods.artp import BLOCK, count_blocks
from pathwaycli.methods.pvalues import Scale
from pathwaycli.pieces import in_pieces, split_evenly
from pathwaycli.workers import Workers

BlockReader = Callable[[int], np.ndarray]

STRETCH = 128 * BLOCK
_HELD_AT_ONCE = 64  # Rows.


class Source(Protocol):
    """A matrix of rows x (observed, replicates), computed or stored."""

    scale: Scale
    row_bytes: int  # Memory that each open row takes.

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        """A thread-safe function from a block's number to these rows x BLOCK float32 values.

        It is asked only for blocks of `columns`, which is one of `stretches`.
        """
        ...


def stretches(columns: int) -> list[range]:
    """Runs of whole blocks, short enough that many rows of one fit in memory."""
    return in_pieces(range(columns), STRETCH)


def blocks_of(columns: range) -> range:
    return range(columns.start // BLOCK, count_blocks(columns.stop))


def read_whole(source: Source, rows: np.ndarray, columns: int, workers: Workers) -> np.ndarray:
    blocks = [workers.map(source.open(rows, span), blocks_of(span)) for span in stretches(columns)]
    return np.hstack(list(chain.from_iterable(blocks)))[:, :columns]


class Matrix:
    """Values that a function of rows and columns fetches from disk or from memory."""

    def __init__(
        self, fetch: Callable[[np.ndarray, range], np.ndarray], columns: int, scale: Scale
    ) -> None:
        self._fetch, self.scale = fetch, scale
        self.row_bytes = 4 * (min(columns, STRETCH) + 4 * BLOCK)

    @staticmethod
    def in_memory(values: np.ndarray, scale: Scale) -> "Matrix":
        return Matrix(lambda rows, span: values[rows, span.start : span.stop], len(values.T), scale)

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        values = self._fetch(rows, columns)

        def read(number: int) -> np.ndarray:
            part = values[:, number * BLOCK - columns.start :][:, :BLOCK]
            block = np.empty((len(rows), BLOCK), np.float32)
            block[:, : part.shape[1]], block[:, part.shape[1] :] = part, 1
            return block

        return read


class Held:
    """Some rows of another source, numbered anew and kept in memory, to be read many times.

    The threads read that source side by side, so it must not use them itself.
    """

    def __init__(self, source: Source, rows: np.ndarray, columns: int, workers: Workers) -> None:
        self.scale, self.row_bytes = source.scale, 4 * BLOCK * workers.threads
        self._blocks = np.empty((count_blocks(columns), len(rows), BLOCK), np.float32)

        def hold(part: slice) -> None:
            for span in stretches(columns):
                read = source.open(rows[part], span)
                for number in blocks_of(span):
                    self._blocks[number, part] = read(number)

        workers.map(hold, split_evenly(len(rows), _HELD_AT_ONCE))

    @staticmethod
    def size(rows: int, columns: int) -> int:
        return 4 * rows * count_blocks(columns) * BLOCK

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        return lambda number: self._blocks[number].take(rows, axis=0)


class WithObserved:
    """A source whose column 0 is mended by a function of some rows and their values there."""

    def __init__(
        self, source: Source, mend: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> None:
        self._source, self._mend = source, mend
        self.scale, self.row_bytes = source.scale, source.row_bytes

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        inner = self._source.open(rows, columns)

        def read(number: int) -> np.ndarray:
            values = inner(number)
            if number == 0:
                values[:, 0] = self._mend(rows, values[:, 0])
            return values

        return read

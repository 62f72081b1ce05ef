"""Large binary files, read and written a few rows at a time and from any thread."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import IO

import numpy as np
import xxhash

from pathwaycli.options import FilePath


def checksum(path: FilePath) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[call-overload]


def sha256(path: FilePath) -> str:
    """For digests that users may check with sha256sum."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _runs(rows: np.ndarray, values: np.ndarray, stride: int) -> Iterator[tuple[int, memoryview]]:
    """Each stretch of a file that these rows cover without a gap: its offset, and its values."""
    whole = values.strides[0] == stride == values[:1].nbytes
    breaks = np.flatnonzero((rows[1:] != rows[:-1] + 1) | (not whole)) + 1
    for start, stop in pairwise([0, *breaks.tolist(), len(rows)] if len(rows) else []):
        yield int(rows[start]) * stride, values[start:stop].data.cast("B")


def read_rows(file: IO[bytes], start: int, stride: int, rows: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`. A memory map would be slower, and would count against --memory."""
    for offset, target in _runs(rows, out, stride):
        if os.preadv(file.fileno(), [target], start + offset) != len(target):
            raise OSError(0, "The file ends early", file.name)


class MatrixFile:
    """A float32 .npy file. Rows are counted through all axes but the last."""

    def __init__(self, file: IO[bytes], start: int, shape: tuple[int, ...]) -> None:
        self._file, self._start, self.shape = file, start, shape

    @staticmethod
    def create(file: IO[bytes], shape: tuple[int, ...], transposed: bool = False) -> "MatrixFile":
        """If `transposed`, readers of the file see the rows written as its columns."""
        seen = tuple(map(int, shape[::-1] if transposed else shape))
        header = {"descr": "<f4", "fortran_order": transposed, "shape": seen}
        np.lib.format.write_array_header_1_0(file, header)
        file.flush()
        return MatrixFile(file, file.tell(), shape)

    @staticmethod
    def open(file: IO[bytes]) -> "MatrixFile":
        np.lib.format.read_magic(file)
        shape = np.lib.format.read_array_header_1_0(file)[0]
        return MatrixFile(file, file.tell(), shape)

    def copy_to(self, file: IO[bytes]) -> None:
        MatrixFile.create(file, self.shape)
        self._file.seek(self._start)
        shutil.copyfileobj(self._file, file)

    def write(self, rows: np.ndarray, values: np.ndarray) -> None:
        for offset, data in _runs(rows, np.ascontiguousarray(values, "<f4"), 4 * self.shape[-1]):
            while data:  # A full disk first takes a part, and fails only on the rest.
                written = os.pwrite(self._file.fileno(), data, self._start + offset)
                offset, data = offset + written, data[written:]

    def read(
        self,
        rows: np.ndarray | Sequence[int],
        columns: range | None = None,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        columns = columns or range(self.shape[-1])
        values = np.empty((len(rows), len(columns)), "<f4") if out is None else out
        start = self._start + 4 * columns.start
        read_rows(self._file, start, 4 * self.shape[-1], np.asarray(rows), values)
        return values


@contextmanager
def scratch_file(beside: FilePath) -> Iterator[IO[bytes]]:
    """On the disk of the results: the system's temporary folder is often small, or memory."""
    os.makedirs(folder := os.path.dirname(beside) or ".", exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as file:
        yield file


@contextmanager
def scratch_matrix(beside: FilePath, shape: tuple[int, ...]) -> Iterator[MatrixFile]:
    with scratch_file(beside) as file:
        yield MatrixFile(file, 0, shape)

"""The matrices of a run of neighbouring genes. No file belongs to two shards."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from pathwaycli.formats.binary import MatrixFile
from pathwaycli.methods.artp import BLOCK, count_blocks
from pathwaycli.store.files import Folder, load_record, replacing, signed

_REMEDY = "Delete it and run pathway permute again, with the same options."


class Shard:
    def __init__(self, folder: Path, number: int, genes: range) -> None:
        self.number, self.genes = number, genes
        self._record = folder / f"{number:05}.json"
        self._files = Folder(folder, {}, _REMEDY)

    def _name(self, matrix: str) -> str:
        return f"{self.number:05}.{matrix}"

    def _holds(self, *matrices: str) -> bool:
        """The record of its checksums is written last, perhaps by another process."""
        self._files.checksums = checksums = load_record(self._record, _REMEDY) or {}
        names = [f"{self._name(matrix)}.npy" for matrix in matrices]
        return all(name in checksums and (self._files.path / name).exists() for name in names)

    @property
    def done(self) -> bool:
        return self._holds("p", "chi2", "observed")

    @property
    def has_snps(self) -> bool:
        return self._holds("z")

    def lacks(self, snps: bool) -> bool:
        return not self.done or (snps and not self.has_snps)

    def _checked(self, matrix: str) -> Path:
        if not self._files.checksums:
            self._holds()
        return self._files.checked(f"{self._name(matrix)}.npy")

    def observed(self) -> np.ndarray:
        return np.load(self._checked("observed"))

    def read(
        self,
        matrix: str,
        rows: np.ndarray | range,
        columns: range | None = None,
        out: np.ndarray | None = None,
    ) -> np.ndarray:
        with open(self._checked(matrix), "rb") as file:
            return MatrixFile.open(file).read(rows, columns, out)

    def read_columns(self, matrix: str, columns: range) -> np.ndarray:
        """A narrow strip, for which a memory map beats a read for each row."""
        mapped = np.load(self._checked(matrix), mmap_mode="r")
        return np.array(mapped[:, columns.start : columns.stop])

    @contextmanager
    def writing(self, columns: int, snps: int) -> Iterator[dict[str, MatrixFile]]:
        """Files for the gene matrices `p` and `chi2` and, unless `snps` is 0, for `z`."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
            ("p", "chi2"), (len(self.genes), columns)
        )
        if snps:
            shapes["z"] = count_blocks(columns), snps, BLOCK
        # The record's lock covers the whole shard, should two commands make it at once.
        with replacing(self._record) as record:
            self._holds()  # Keeps a SNP matrix that another has made.
            with ExitStack() as stack:
                yield {
                    matrix: MatrixFile.create(
                        stack.enter_context(self._files.writing(f"{self._name(matrix)}.npy")), shape
                    )
                    for matrix, shape in shapes.items()
                }
            record.write(signed(self._files.checksums))

    def put_observed(self, observed: np.ndarray) -> None:
        """Part of `writing`."""
        self._files.save_array(self._name("observed"), observed)

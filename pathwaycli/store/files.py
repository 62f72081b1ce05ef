"""A folder of the store, whose files are checked against their checksums when first read."""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import arrow
from pathwaycli.formats.binary import checksum
from pathwaycli.formats.output import whole_file
from pathwaycli.pieces import in_pieces

START_AGAIN = "Delete the store and run all stages again."
_DIGEST_BYTES = 16
_ROWS_AT_ONCE = 2**19


def damaged(path: Path, remedy: str = START_AGAIN) -> PathwayError:
    return PathwayError(f"{path} is missing or damaged. {remedy}")


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def replacing(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Many commands may write one file, and mostly with the same bytes."""
    return whole_file(path, "wb", keep_same=True)


def load_json(path: Path, remedy: str) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, FileNotFoundError):
        raise damaged(path, remedy) from None


def _read_if_there(path: Path) -> bytes | None:
    """In one step, since another command may be removing it."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def signed(record: dict[str, Any]) -> bytes:
    """JSON that carries its own checksum."""
    text = json.dumps(record | {"checksum": digest_of(record)}, indent=1, sort_keys=True)
    return f"{text}\n".encode()


def load_record(path: Path, remedy: str) -> dict[str, Any] | None:
    """What `signed` made, or None if absent."""
    if (data := _read_if_there(path)) is None:
        return None
    with suppress(ValueError):
        if isinstance(record := json.loads(data), dict):
            record.pop("checksum", None)
            if signed(record) == data:
                return record
    raise damaged(path, remedy)


def save_bundle(path: Path, arrays: dict[str, Any]) -> None:
    """An .npz file followed by its checksum: a zip's own leave its headers out."""
    np.savez(buffer := io.BytesIO(), **arrays)
    with replacing(path) as file:
        file.writelines([buffer.getbuffer(), xxhash.xxh3_128_digest(buffer.getbuffer())])


def load_bundle(path: Path, remedy: str) -> dict[str, np.ndarray] | None:
    if (data := _read_if_there(path)) is None:
        return None
    if xxhash.xxh3_128_digest(memoryview(data)[:-_DIGEST_BYTES]) != data[-_DIGEST_BYTES:]:
        raise damaged(path, remedy)
    return dict(np.load(io.BytesIO(data)))


class Folder:
    def __init__(self, path: Path, checksums: dict[str, str], remedy: str = START_AGAIN) -> None:
        self.path, self.checksums, self._remedy = path, checksums, remedy
        self._sound = set[str]()

    def checked(self, name: str) -> Path:
        path = self.path / name
        if name not in self._sound:
            if not path.exists() or checksum(path) != self.checksums.get(name):
                raise damaged(path, self._remedy)
            self._sound.add(name)
        return path

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        with replacing(self.path / name) as file:
            yield file
        self.checksums[name] = checksum(self.path / name)
        self._sound.add(name)

    def save_array(self, name: str, array: np.ndarray) -> None:
        with self.writing(f"{name}.npy") as file:
            np.save(file, array)

    def array(self, name: str) -> np.ndarray:
        return np.load(self.checked(f"{name}.npy"))

    def save_table(self, name: str, frame: pd.DataFrame) -> None:
        schema = pa.schema(
            (column, pa.large_string() if kind.kind == "O" else pa.from_numpy_dtype(kind))
            for column, kind in frame.dtypes.items()
        )
        with self.writing(f"{name}.arrow") as file, pa.ipc.new_file(file, schema) as writer:
            for part in in_pieces(frame, _ROWS_AT_ONCE):
                # NaN stays a number. Text is copied, or a slice would bring its neighbours' bytes.
                columns = [
                    pa.concat_arrays([arrow(values).cast(pa.large_string())])
                    if values.dtype.kind == "O"
                    else values.to_numpy()
                    for _, values in part.items()
                ]
                writer.write(pa.record_batch(columns, schema=schema))

    def table(self, name: str, large: bool = False) -> pd.DataFrame:
        """The text of a `large` table stays in Arrow's form."""
        options = pa.ipc.IpcReadOptions(use_threads=False)
        with pa.OSFile(str(self.checked(f"{name}.arrow"))) as file:
            table = pa.ipc.open_file(file, options=options).read_all()
        types = {pa.large_string(): pd.StringDtype("pyarrow")} if large else {}
        return table.to_pandas(
            types_mapper=types.get, use_threads=False, split_blocks=True, self_destruct=True
        )

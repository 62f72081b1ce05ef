"""A folder of the store, whose files are checked against their checksums when first read."""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import arrow
from pathwaycli.formats.binary import checksum
from pathwaycli.formats.output import whole_file

START_AGAIN = "Delete the store and run all stages again."


def damaged(path: Path, remedy: str = START_AGAIN) -> PathwayError:
    return PathwayError(f"{path} is missing or damaged. {remedy}")


def save_json(path: Path, value: Any) -> None:
    with whole_file(path) as file:
        file.write(json.dumps(value) + "\n")


def load_json(path: Path, remedy: str = START_AGAIN) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, FileNotFoundError):
        raise damaged(path, remedy) from None


def save_bundle(path: Path, arrays: dict[str, Any]) -> None:
    """For a file that carries its own checksums."""
    with whole_file(path, "wb") as file:
        np.savez(file, **arrays)


def load_bundle(path: Path, remedy: str) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as bundle:
            if bundle.testzip() is None:
                return {name[:-4]: np.load(bundle.open(name)) for name in bundle.namelist()}
    except (zipfile.BadZipFile, ValueError, EOFError, NotImplementedError):
        pass
    raise damaged(path, remedy)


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
        with whole_file(self.path / name, "wb") as file:
            yield file
        self.checksums[name] = checksum(self.path / name)
        self._sound.add(name)

    def save_array(self, name: str, array: np.ndarray) -> None:
        with self.writing(f"{name}.npy") as file:
            np.save(file, array)

    def array(self, name: str) -> np.ndarray:
        return np.load(self.checked(f"{name}.npy"))

    def save_table(self, name: str, frame: pd.DataFrame) -> None:
        columns = {
            column: arrow(values).cast(pa.large_string())
            if values.dtype.kind == "O"
            else pa.array(values.to_numpy())
            for column, values in frame.items()
        }
        table = pa.table(columns)
        with self.writing(f"{name}.arrow") as file, pa.ipc.new_file(file, table.schema) as writer:
            writer.write(table)

    def table(self, name: str, large: bool = False) -> pd.DataFrame:
        """The text of a `large` table stays in Arrow's form."""
        options = pa.ipc.IpcReadOptions(use_threads=False)
        with pa.OSFile(str(self.checked(f"{name}.arrow"))) as file:
            table = pa.ipc.open_file(file, options=options).read_all()
        types = {pa.large_string(): pd.StringDtype("pyarrow")} if large else {}
        return table.to_pandas(types_mapper=types.get, use_threads=False, split_blocks=True)

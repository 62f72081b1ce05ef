"""The folder that carries work from stage to stage. docs/store.md specifies it.

Each stage's files lie in a folder named after a digest of its settings, so work made with other
settings cannot be picked up by mistake. The manifest names the current folders.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathwaycli import __version__
from pathwaycli.errors import PathwayError
from pathwaycli.formats.output import MatrixFile, whole_file
from pathwaycli.formats.plink import Bed
from pathwaycli.methods.artp import BLOCK, count_blocks
from pathwaycli.methods.groups import Groups
from pathwaycli.options import FilePath
from pathwaycli.study.cohort import Cohort
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import NullModel

FORMAT = 1

Settings = dict[str, Any]
Stage = Literal["study", "replicates"]
_MODEL_ARRAYS = ("residuals", "expected", "weights", "basis")


@contextmanager
def _reading(
    path: Path, remedy: str = "Delete the store and run all stages again."
) -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, KeyError, FileNotFoundError):
        raise PathwayError(f"{path} is missing or damaged. {remedy}") from None


def _save(path: Path, array: np.ndarray) -> None:
    with whole_file(path, "wb") as file:
        np.save(file, array)


def _load(path: Path) -> np.ndarray:
    with _reading(path):
        return np.load(path)


def _save_json(path: Path, value: Any, indent: int | None = None) -> None:
    with whole_file(path) as file:
        file.write(json.dumps(value, indent=indent) + "\n")


def _load_json(path: Path) -> Any:
    with _reading(path):
        return json.loads(path.read_bytes())


def _save_frame(folder: Path, name: str, frame: pd.DataFrame) -> None:
    text = frame.select_dtypes(object)
    _save_json(folder / f"{name}.json", {column: text[column].tolist() for column in text})
    if len(text.columns) < len(frame.columns):
        _save(folder / f"{name}.npy", frame.drop(columns=text.columns).to_records(index=False))


def _load_frame(folder: Path, name: str, numbers: bool = True) -> pd.DataFrame:
    text = pd.DataFrame(_load_json(folder / f"{name}.json"), dtype=object)
    return text.join(pd.DataFrame(_load(folder / f"{name}.npy"))) if numbers else text


class Shard:
    """The matrices of a run of neighbouring genes. No file belongs to two shards."""

    def __init__(self, folder: Path, number: int, genes: range) -> None:
        self.genes = genes
        self._stem = folder / f"{number:05}"
        self._starts: dict[str, int] = {}

    def _path(self, name: str) -> Path:
        return self._stem.with_suffix(f".{name}.npy")

    @property
    def done(self) -> bool:
        return all(self._path(name).exists() for name in ("p", "chi2", "observed"))

    @property
    def has_snps(self) -> bool:
        return self._path("z").exists()

    def read(self, name: str) -> np.memmap:
        with _reading(self._path(name), "Delete it and run pathway permute again."):
            return np.load(self._path(name), mmap_mode="r")

    def read_rows(self, name: str, rows: np.ndarray, into: list[np.ndarray]) -> None:
        """Scattered rows, straight into place: twice as fast as through a memory map."""
        if name not in self._starts:
            self._starts[name] = self.read(name).offset
        with open(self._path(name), "rb") as file:
            for row, target in zip(rows.tolist(), into, strict=True):
                file.seek(self._starts[name] + row * target.nbytes)
                file.readinto(target.data)

    @contextmanager
    def writing(self, columns: int, snps: int) -> Iterator[dict[str, MatrixFile]]:
        """Files for the gene matrices `p` and `chi2` and, unless `snps` is 0, for `z`."""
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
            ("p", "chi2"), (len(self.genes), columns)
        )
        if snps:
            shapes["z"] = count_blocks(columns), snps, BLOCK
        with ExitStack() as files:
            yield {
                name: MatrixFile(files.enter_context(whole_file(self._path(name), "wb")), shape)
                for name, shape in shapes.items()
            }

    def finish(self, observed: np.ndarray) -> None:
        _save(self._path("observed"), observed)


class Store:
    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        self._manifest: dict[str, Any] = {}
        manifest = self.path / "manifest.json"
        if manifest.exists():
            self._manifest = _load_json(manifest)
            found = (
                self._manifest.get("pathway_store") if isinstance(self._manifest, dict) else None
            )
            if found != FORMAT:
                raise PathwayError(
                    f"{manifest} has store format {found}, and this version reads format {FORMAT}. "
                    "Upgrade pathway, or choose another --store."
                )
        elif self.path.exists() and (not self.path.is_dir() or self._holds_other_files()):
            raise PathwayError(f"{self.path} exists and is not a store. Choose another --store.")

    def _holds_other_files(self) -> bool:
        return any(not name.startswith("manifest.json.") for name in os.listdir(self.path))

    def settings(self, stage: Stage) -> Settings | None:
        return self._manifest.get(stage, {}).get("settings")

    def _folder(self, stage: Stage) -> Path:
        return self.path / self._manifest[stage]["folder"]

    def _put(
        self, stage: Stage, settings: Settings, facts: dict[str, Any], save: Callable[[Path], None]
    ) -> None:
        """Save a stage's files, then switch the manifest to them, then delete what they replace."""
        manifest: dict[str, Any] = self._manifest | {
            "pathway_store": FORMAT,
            "written_by": __version__,
        }
        if not self._manifest:
            _save_json(self.path / "manifest.json", manifest)
        parent = manifest["study"]["folder"] if stage == "replicates" else ""
        name = f"{stage}-{hashlib.sha256(json.dumps([parent, settings]).encode()).hexdigest()[:16]}"
        if settings != self.settings(stage):
            manifest.pop("replicates", None)
        save(self.path / name)
        manifest[stage] = {"folder": name, "settings": settings, **facts}
        _save_json(self.path / "manifest.json", dict(sorted(manifest.items())), indent=1)
        self._manifest = manifest
        for old in ("study", "replicates"):
            for folder in self.path.glob(f"{old}-{'[0-9a-f]' * 16}"):
                if folder.name != manifest.get(old, {}).get("folder"):
                    shutil.rmtree(folder)

    def put_study(self, settings: Settings, cohort: Cohort) -> None:
        def save(folder: Path) -> None:
            if settings != self.settings("study"):
                _save(folder / "people.npy", cohort.genotypes.people)
                for name in _MODEL_ARRAYS:
                    _save(folder / f"{name}.npy", getattr(cohort.model, name))
                _save_frame(folder, "snps", cohort.snps)
                _save_frame(folder, "dropped", cohort.dropped)

        beds = [asdict(bed) for bed in cohort.genotypes.beds]
        facts = {"model": cohort.model.kind, "key": cohort.key, "deflation": cohort.deflation}
        self._put("study", settings, facts | {"beds": beds}, save)

    def cohort(self) -> Cohort:
        if not self.settings("study"):
            raise PathwayError(
                f"{self.path} holds no study. Give --bfile, or the --out of an earlier run."
            )
        facts, folder = self._manifest["study"], self._folder("study")
        return Cohort(
            Genotypes([Bed(**bed) for bed in facts["beds"]], _load(folder / "people.npy")),
            NullModel(facts["model"], *(_load(folder / f"{name}.npy") for name in _MODEL_ARRAYS)),
            _load_frame(folder, "snps"),
            _load_frame(folder, "dropped", numbers=False),
            facts["key"],
            facts["deflation"],
        )

    def put_replicates(self, settings: Settings, gene_map: GeneMap, shards: list[range]) -> None:
        """Declare the replicates. Their shards are written afterwards."""

        def save(folder: Path) -> None:
            _save_frame(folder, "genes", gene_map.genes)
            _save(folder / "starts.npy", gene_map.snps.starts)
            _save(folder / "members.npy", gene_map.snps.members)
            _save_frame(folder, "dropped", gene_map.dropped)
            _save_json(folder / "sets.json", gene_map.sets)

        kept = self.shards() if settings == self.settings("replicates") else []
        bounds = [0, *(genes.stop for genes in [shard.genes for shard in kept] or shards)]
        self._put("replicates", settings, {"shard_bounds": bounds}, save)

    def gene_map(self) -> GeneMap:
        folder = self._folder("replicates")
        return GeneMap(
            _load_frame(folder, "genes"),
            Groups(_load(folder / "starts.npy"), _load(folder / "members.npy")),
            _load_frame(folder, "dropped", numbers=False),
            _load_json(folder / "sets.json"),
        )

    def shards(self) -> list[Shard]:
        bounds = self._manifest.get("replicates", {}).get("shard_bounds", [])
        return [
            Shard(self._folder("replicates"), number, range(*ends))
            for number, ends in enumerate(pairwise(bounds))
        ]

    def check_replaceable(self, stage: Stage, settings: Settings, force: bool) -> None:
        """Refuse new settings that would discard finished replicates."""
        stored = self.settings(stage) or settings
        if stored == settings or force or not any(shard.done for shard in self.shards()):
            return
        changes = ", ".join(
            f"{name} {json.dumps(stored[name])} (now {json.dumps(value)})"
            if name.startswith("--")
            else f"other {name}"
            for name, value in settings.items()
            if stored[name] != value
        )
        raise PathwayError(
            f"{self.path} holds replicates made with {changes}. "
            "Use another store (set by --store, else by --out), or add --force to discard them."
        )

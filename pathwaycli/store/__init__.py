"""The folder that carries work from stage to stage. docs/store.md specifies it.

Each stage's files lie in a folder named after a digest of its settings, so work made with other
settings cannot be picked up by mistake. The manifest names the current folders.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathwaycli import __version__
from pathwaycli.errors import PathwayError
from pathwaycli.formats.binary import MatrixFile
from pathwaycli.formats.output import whole_file
from pathwaycli.formats.plink import Bed
from pathwaycli.methods.groups import Groups
from pathwaycli.options import FilePath
from pathwaycli.store.files import Folder, damaged, load_bundle, load_json, save_bundle, save_json
from pathwaycli.store.private import load_private, save_private
from pathwaycli.store.shard import Shard
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.scan import Facts, Genotyped, Imported, Member, Origin, Pooled, Scan

FORMAT = 1

Settings = dict[str, Any]
Stage = Literal["study", "replicates"]
_STAGES: tuple[Stage, ...] = ("study", "replicates")
_STAGE_FOLDER = r"(study|replicates)-[0-9a-f]{16}"
_OWN_FILE = rf"{_STAGE_FOLDER}|lock|manifest\.json(\.tmp)?"


@dataclass(frozen=True)
class StudyEntry:
    settings: Settings
    scan: Scan


@dataclass(frozen=True)
class ReplicatesEntry:
    settings: Settings
    gene_map: GeneMap
    shards: list[range]
    max_perms: int | None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


class Store(ExitStack):
    """Read it while planning, then `declare` the work. From then until it is closed, no other
    command can discard that work."""

    def __init__(self, path: FilePath) -> None:
        super().__init__()
        self.path = Path(path)
        self._lock: int | None = None
        self._shards: list[Shard] = []
        self._manifest = self._read_manifest()

    def _read_manifest(self) -> dict[str, Any]:
        path = self.path / "manifest.json"
        if not path.exists():
            if self.path.exists() and not (
                self.path.is_dir()
                and all(re.fullmatch(_OWN_FILE, n) for n in os.listdir(self.path))
            ):
                raise PathwayError(
                    f"{self.path} exists and is not a store. Choose another --store."
                )
            return {}
        manifest = load_json(path)
        found = manifest.get("pathway_store") if isinstance(manifest, dict) else None
        if found != FORMAT:
            raise PathwayError(
                f"{path} has store format {found}, and this version reads format {FORMAT}. "
                "Upgrade pathway, or choose another --store."
            )
        if manifest.pop("checksum", None) != _digest(manifest):
            raise damaged(path)
        return manifest

    def settings(self, stage: Stage) -> Settings | None:
        return self._manifest.get(stage, {}).get("settings")

    def name(self, stage: Stage) -> str | None:
        """It changes whenever the stage's work does."""
        return self._manifest.get(stage, {}).get("folder")

    def _folder(self, stage: Stage) -> Folder:
        entry = self._manifest[stage]
        return Folder(self.path / entry["folder"], entry["checksums"])

    def _private_path(self, shared: bool | None = None) -> Path:
        if self._manifest["study"]["shared"] if shared is None else shared:
            return Path(f"{os.path.abspath(self.path)}.private.npz")
        return self._folder("study").path / "private.npz"

    def _origin(self) -> Origin | None:
        entry = self._manifest["study"]
        if "members" in entry:
            return Pooled([Member(**member) for member in entry["members"]])
        if "by_replicate" in entry:
            file = self.enter_context(open(self._folder("study").checked("matrix.npy"), "rb"))  # noqa: SIM115
            return Imported(MatrixFile.open(file), entry["by_replicate"])
        return load_private(self._private_path(), entry["folder"])

    def beds(self) -> list[Bed]:
        origin = self._origin() if self.settings("study") else None
        return origin.parts[0].genotypes.beds if isinstance(origin, Genotyped) else []

    def facts(self) -> Facts:
        if not self.settings("study"):
            raise PathwayError(
                f"{self.path} holds no study. Give --bfile or --sumstats, or the --out of an "
                "earlier run."
            )
        return Facts(**self._manifest["study"]["facts"])

    def scan(self) -> Scan:
        facts, folder = self.facts(), self._folder("study")
        snps, dropped = (folder.table(name, large=True) for name in ("snps", "dropped"))
        return Scan(snps, dropped, facts, self._origin())

    def gene_map(self) -> GeneMap:
        folder = self._folder("replicates")
        sets = folder.table("sets").groupby("PATHWAY", sort=False)["GENE"]
        return GeneMap(
            folder.table("genes"),
            Groups(folder.array("starts"), folder.array("members")),
            folder.table("dropped", large=True),
            {name: genes.tolist() for name, genes in sets},
        )

    @property
    def max_perms(self) -> int | None:
        return self._manifest.get("replicates", {}).get("max_perms")

    def shards(self) -> list[Shard]:
        if not self._shards and (entry := self._manifest.get("replicates")):
            self._shards = [
                Shard(self._folder("replicates").path, number, range(*ends))
                for number, ends in enumerate(pairwise(entry["shard_bounds"]))
            ]
        return self._shards

    def _rounds_path(self, max_perms: int | None) -> Path:
        return self._folder("replicates").path / f"rounds-{max_perms or 'default'}.npz"

    def rounds(self, max_perms: int | None) -> np.ndarray | None:
        """The genes' results after their rounds, if those have been run."""
        path = self._rounds_path(max_perms)
        return load_bundle(path, "Delete it.")["observed"] if path.exists() else None

    def put_rounds(self, max_perms: int | None, observed: np.ndarray) -> None:
        if os.access(self.path, os.W_OK):
            save_bundle(self._rounds_path(max_perms), {"observed": observed})

    @property
    def _tasks_path(self) -> Path:
        return self._folder("replicates").path / "tasks.json"

    @property
    def tasks(self) -> int | None:
        """The size of the job array that is making the shards, until they are all made."""
        return load_json(self._tasks_path, "Delete it.") if self._tasks_path.exists() else None

    @tasks.setter
    def tasks(self, count: int | None) -> None:
        if count:
            save_json(self._tasks_path, count)
        elif self._tasks_path.exists():
            self._tasks_path.unlink(missing_ok=True)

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
            if stored.get(name, value) != value
        )
        raise PathwayError(
            f"{self.path} holds replicates made with {changes}. "
            "Use another store (set by --store, else by --out), or add --force to discard them."
        )

    def _take_lock(self, how: int) -> bool:
        path = self.path / "lock"
        if self._lock is None:
            writable = os.access(path if path.exists() else self.path, os.W_OK)
            if not (writable or path.exists()):
                return True  # A read-only copy.
            self._lock = os.open(path, os.O_RDWR | os.O_CREAT if writable else os.O_RDONLY, 0o666)
            self.callback(os.close, self._lock)
        with suppress(BlockingIOError):
            fcntl.flock(self._lock, how)
            return True
        return False

    def _refresh(self, relied_on: list[Stage]) -> None:
        planned = list(map(self.name, relied_on))
        self._manifest, self._shards = self._read_manifest(), []
        if list(map(self.name, relied_on)) != planned:
            raise PathwayError(f"Another command has just changed {self.path}. Run this one again.")

    def hold(self) -> None:
        """Keep the stored work as it was read."""
        self._take_lock(fcntl.LOCK_SH)
        self._refresh([stage for stage in _STAGES if self.name(stage)])

    def _open_entry(self, stage: Stage, settings: Settings) -> tuple[dict[str, Any], Folder]:
        parent = self.name("study") if stage == "replicates" else None
        name = f"{stage}-{_digest([parent, settings])}"
        if name != self.name(stage):
            self._manifest.pop("replicates", None)
            self._manifest[stage] = {"folder": name, "settings": settings, "checksums": {}}
        return self._manifest[stage], self._folder(stage)

    def _put_study(self, study: StudyEntry) -> None:
        (entry, folder), scan = self._open_entry("study", study.settings), study.scan
        if not folder.checksums:
            entry |= {"facts": asdict(scan.facts), "shared": False}
            folder.save_table("snps", scan.snps)
            folder.save_table("dropped", scan.dropped)
            if isinstance(scan.origin, Imported):
                entry["by_replicate"] = scan.origin.by_replicate
                with folder.writing("matrix.npy") as file:
                    scan.origin.matrix.copy_to(file)
        # The files that these name may have moved.
        if isinstance(scan.origin, Pooled):
            entry["members"] = list(map(asdict, scan.origin.members))
        if isinstance(scan.origin, Genotyped):
            save_private(self._private_path(), entry["folder"], scan.origin)

    def _put_replicates(self, replicates: ReplicatesEntry) -> None:
        entry, folder = self._open_entry("replicates", replicates.settings)
        entry.setdefault("shard_bounds", [0, *(genes.stop for genes in replicates.shards)])
        entry["max_perms"], genes = replicates.max_perms, replicates.gene_map
        pairs = chain.from_iterable(([s, gene] for gene in genes.sets[s]) for s in genes.sets)
        folder.save_table("genes", genes.genes)
        folder.save_array("starts", genes.snps.starts)
        folder.save_array("members", genes.snps.members)
        folder.save_table("dropped", genes.dropped)
        folder.save_table("sets", pd.DataFrame(pairs, columns=["PATHWAY", "GENE"], dtype=object))

    def _share(self) -> None:
        """Move what concerns single people out of the store."""
        if (inside := self._private_path(shared=False)).exists():
            shutil.move(inside, self._private_path(shared=True))
        self._manifest["study"]["shared"] = True

    def declare(
        self, study: StudyEntry | None, replicates: ReplicatesEntry | None, force: bool, share: bool
    ) -> None:
        """Save the stages' files, switch the manifest to them, and delete what they replace.

        Commands take turns here, so the tasks of a job array can all declare the same work.
        """
        entries = zip(_STAGES, (study, replicates), strict=True)
        given = {stage: entry.settings for stage, entry in entries if entry}
        with whole_file(self.path / "manifest.json") as file:
            self._refresh([] if study else ["study"])
            changed = [stage for stage in given if self.settings(stage) not in (None, given[stage])]
            for stage in changed:
                self.check_replaceable(stage, given[stage], force)
            if not (alone := self._take_lock(fcntl.LOCK_EX | fcntl.LOCK_NB)):
                if changed:
                    raise PathwayError(
                        f"Another command is using {self.path} with other settings. Wait for it, "
                        "or use another --out."
                    )
                self._take_lock(fcntl.LOCK_SH)
            if study:
                self._put_study(study)
            if replicates:
                self._put_replicates(replicates)
            if share:
                self._share()
            self._manifest |= {"pathway_store": FORMAT, "written_by": __version__}
            self._shards = []
            signed = self._manifest | {"checksum": _digest(self._manifest)}
            file.write(json.dumps(signed, indent=1, sort_keys=True) + "\n")
        if alone:
            for name in set(os.listdir(self.path)) - set(map(self.name, _STAGES)):
                if re.fullmatch(_STAGE_FOLDER, name):
                    shutil.rmtree(self.path / name)
            self._take_lock(fcntl.LOCK_SH)

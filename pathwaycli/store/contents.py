"""What a store holds, and where.

Each stage's files lie in a folder named after a digest of what they were made from, so other work
cannot be picked up by mistake, and a file never changes under a reader.
"""

import os
import shutil
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.binary import MatrixFile
from pathwaycli.formats.plink import Bed
from pathwaycli.methods.groups import Groups
from pathwaycli.options import FilePath
from pathwaycli.store.files import (
    START_AGAIN,
    Folder,
    digest_of,
    load_bundle,
    load_record,
    replacing,
    save_bundle,
    signed,
)
from pathwaycli.store.manifest import read_manifest
from pathwaycli.store.private import load_private, save_private
from pathwaycli.store.shard import Shard
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.scan import Facts, Genotyped, Imported, Member, Origin, Pooled, Scan, digest

Settings = dict[str, Any]
Stage = Literal["study", "genes", "replicates"]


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


class Contents(ExitStack):
    def __init__(self, path: FilePath) -> None:
        super().__init__()
        self.path = Path(path)
        self._load()

    def _load(self) -> None:
        self._manifest, self._shards = read_manifest(self.path), list[Shard]()

    def settings(self, stage: Stage) -> Settings | None:
        return self._manifest.get(stage, {}).get("settings")

    def name(self, stage: Stage) -> str | None:
        """It changes whenever the stage's work does."""
        return self._manifest.get(stage, {}).get("folder")

    def _folder(self, stage: Stage) -> Folder:
        entry = self._manifest[stage]
        remedy = "Delete it and repeat the gene options." if stage == "genes" else START_AGAIN
        return Folder(self.path / entry["folder"], entry["checksums"], remedy)

    def _private_path(self, shared: bool) -> Path:
        if shared:
            return Path(f"{os.path.abspath(self.path)}.private.npz")
        return self._folder("study").path / "private.npz"

    def _origin(self) -> Origin | None:
        entry = self._manifest["study"]
        if "members" in entry:
            return Pooled([Member(**member) for member in entry["members"]])
        if "by_replicate" in entry:
            file = self.enter_context(open(self._folder("study").checked("matrix.npy"), "rb"))  # noqa: SIM115
            return Imported(MatrixFile.open(file), entry["by_replicate"])
        # Whatever the manifest says: it is moved out before that can be recorded.
        inside, beside = map(self._private_path, (False, True))
        return load_private(inside, entry["folder"]) or load_private(beside, entry["folder"])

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
        folder = self._folder("genes")
        sets = folder.table("sets").groupby("PATHWAY", sort=False)["GENE"]
        return GeneMap(
            folder.table("genes"),
            Groups(folder.array("starts"), folder.array("members")),
            folder.table("dropped", large=True),
            {name: genes.tolist() for name, genes in sets},
            rule=self._manifest["genes"]["settings"]["rule"],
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

    def notice_new_shards(self) -> None:
        """Other machines' work: NFS remembers that a file is absent until its folder is opened."""
        os.listdir(self._folder("replicates").path)

    def _rounds_path(self, max_perms: int | None) -> Path:
        return self._folder("replicates").path / f"rounds-{max_perms or 'default'}.npz"

    def rounds(self, max_perms: int | None) -> np.ndarray | None:
        """The genes' results after their rounds, if those have been run."""
        return (load_bundle(self._rounds_path(max_perms), "Delete it.") or {}).get("observed")

    def put_rounds(self, max_perms: int | None, observed: np.ndarray) -> None:
        if os.access(self.path, os.W_OK):
            save_bundle(self._rounds_path(max_perms), {"observed": observed})

    @property
    def _tasks_path(self) -> Path:
        return self._folder("replicates").path / "tasks.json"

    @property
    def tasks(self) -> int | None:
        """The size of the job array that is making the shards, until they are all made."""
        return (load_record(self._tasks_path, "Delete it.") or {}).get("tasks")

    @tasks.setter
    def tasks(self, count: int | None) -> None:
        if count:
            with replacing(self._tasks_path) as file:
                file.write(signed({"tasks": count}))
        elif self._tasks_path.exists():
            self._tasks_path.unlink(missing_ok=True)

    def _open_entry(self, stage: Stage, settings: Settings) -> tuple[dict[str, Any], Folder]:
        parent = None if stage == "study" else self.name("study")
        name = f"{stage}-{digest_of([parent, settings])}"
        if name != self.name(stage):
            if stage == "study":
                self._manifest.clear()
            self._manifest[stage] = {"folder": name, "settings": settings, "checksums": {}}
        return self._manifest[stage], self._folder(stage)

    def _put_study(self, study: StudyEntry) -> None:
        was_shared = self._manifest.get("study", {}).get("shared")
        (entry, folder), scan = self._open_entry("study", study.settings), study.scan
        entry["facts"] = asdict(scan.facts)  # They hold names, which may have changed.
        if not folder.checksums:
            entry["shared"] = False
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
            save_private(self._private_path(entry["shared"]), entry["folder"], scan.origin)
        if was_shared and not entry["shared"]:  # It is of the study that this one replaces.
            self._private_path(shared=True).unlink(missing_ok=True)

    def _put_genes(self, genes: GeneMap) -> None:
        """Apart from the replicates, which stay good when only places or sets change."""
        pairs = chain.from_iterable(([s, gene] for gene in genes.sets[s]) for s in genes.sets)
        sets = pd.DataFrame(pairs, columns=["PATHWAY", "GENE"], dtype=object)
        tables = {"genes": genes.genes, "dropped": genes.dropped, "sets": sets}
        rows = (pd.util.hash_pandas_object(table, index=False) for table in tables.values())
        content = digest(genes.snps.starts, genes.snps.members, *rows)
        folder = self._open_entry("genes", {"content": content, "rule": genes.rule})[1]
        folder.save_array("starts", genes.snps.starts)
        folder.save_array("members", genes.snps.members)
        for name, table in tables.items():
            folder.save_table(name, table)

    def _put_replicates(self, replicates: ReplicatesEntry) -> None:
        self._put_genes(replicates.gene_map)
        entry = self._open_entry("replicates", replicates.settings)[0]
        entry.setdefault("shard_bounds", [0, *(genes.stop for genes in replicates.shards)])
        entry["max_perms"] = replicates.max_perms

    def _share(self) -> None:
        """Move what concerns single people out of the store."""
        if (inside := self._private_path(shared=False)).exists():
            shutil.move(inside, self._private_path(shared=True))
        self._manifest["study"]["shared"] = True

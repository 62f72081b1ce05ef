"""The folder that carries work from stage to stage, and how commands share it.

docs/store.md specifies it. A command shares `open.lock` for as long as it may read, and nothing is
deleted until one has that alone. It shares `work.lock` once it has settled on its work, and other
work is declared only by one that has that alone. Nobody waits to have either alone.
"""

import json
import re
import shutil
from collections.abc import Iterable
from typing import Self

from pathwaycli.errors import PathwayError
from pathwaycli.formats.locks import LockFile
from pathwaycli.options import FilePath
from pathwaycli.store import manifest
from pathwaycli.store.contents import Contents, ReplicatesEntry, Settings, Stage, StudyEntry
from pathwaycli.store.files import replacing

__all__ = ["ReplicatesEntry", "Settings", "Store", "StudyEntry"]

_WORK: tuple[Stage, ...] = ("study", "replicates")


class Store(Contents):
    """Open it, read it while planning, then `declare` or `hold` the work. From then until it is
    closed, no other command can discard that work."""

    def __init__(self, path: FilePath) -> None:
        super().__init__(path)
        self._open, self._work = (LockFile(self.path / f"{n}.lock") for n in ("open", "work"))
        self.callback(self._open.close)
        self.callback(self._work.close)

    def __enter__(self) -> Self:
        if self._manifest:
            self._open.share()
            self._load()
        return self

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

    def _refresh(self, relied_on: Iterable[Stage]) -> None:
        planned = {stage: name for stage in relied_on if (name := self.name(stage))}
        self._load()
        if any(self.name(stage) != name for stage, name in planned.items()):
            raise PathwayError(f"Another command has just changed {self.path}. Run this one again.")

    def _tidy(self) -> None:
        """Delete replaced work and what killed runs left, unless another may be using it."""
        if not self._open.try_alone():
            return
        entries = manifest.read_manifest(self.path).values()
        current = {entry["folder"] for entry in entries if isinstance(entry, dict)}
        for path in self.path.iterdir():
            if path.name in current:
                for temporary in path.glob("*.tmp"):
                    temporary.unlink()
            elif re.fullmatch(manifest.FOLDERS, path.name):
                shutil.rmtree(path)
        (self.path / f"{manifest.NAME}.tmp").unlink(missing_ok=True)

    def hold(self) -> None:
        """Keep the stored work as it was read."""
        self._work.share()
        self._tidy()
        self._open.share()
        self._refresh(_WORK)
        self.callback(self._tidy)  # Of commands that overlap, the last one does it.

    def declare(
        self, study: StudyEntry | None, replicates: ReplicatesEntry | None, force: bool, share: bool
    ) -> None:
        """Save the stages' files, switch the manifest to them, and hold them.

        Commands take turns here, so the tasks of a job array can all declare the same work.
        """
        entries = zip(_WORK, (study, replicates), strict=True)
        given = {stage: entry.settings for stage, entry in entries if entry}
        self.path.mkdir(parents=True, exist_ok=True)
        self._open.share()
        self.callback(self._tidy)  # Should the disk fill up.
        with replacing(self.path / manifest.NAME) as file:
            self._refresh(stage for stage in _WORK if stage not in given)
            changed = [stage for stage in given if self.settings(stage) not in (None, given[stage])]
            for stage in changed:
                self.check_replaceable(stage, given[stage], force)
            if not changed:
                self._work.share()
            elif not self._work.try_alone():
                raise PathwayError(
                    f"Another command is using {self.path} with other settings. Wait for it, "
                    "or use another --out."
                )
            if study:
                self._put_study(study)
            if replicates:
                self._put_replicates(replicates)
            if share:
                self._share()
            file.write(manifest.manifest_bytes(self._manifest))
        self.hold()

"""The file that names a store's current folders."""

import os
import re
from pathlib import Path
from typing import Any

from pathwaycli import __version__
from pathwaycli.errors import PathwayError
from pathwaycli.store.files import START_AGAIN, load_json, load_record, signed

FORMAT = 1
NAME = "manifest.json"
FOLDERS = r"(study|genes|replicates)-[0-9a-f]{16}"
_OWN_FILE = rf"{FOLDERS}|(open|work)\.lock|manifest\.json(\.tmp)?"

Manifest = dict[str, Any]


def _check_format(manifest: Any, path: Path) -> None:
    found = manifest.get("pathway_store") if isinstance(manifest, dict) else None
    if found != FORMAT:
        raise PathwayError(
            f"{path} has store format {found}, and this version reads format {FORMAT}. "
            "Upgrade pathway, or choose another --store."
        )


def read_manifest(store: Path) -> Manifest:
    """Empty where a store can be started."""
    path = store / NAME
    try:
        manifest = load_record(path, START_AGAIN)
    except PathwayError:
        other = load_json(path, START_AGAIN)  # Another program's file must not be called damaged.
        if not isinstance(other, dict) or "checksum" not in other:
            _check_format(other, path)
        raise
    if manifest is not None:
        _check_format(manifest, path)
    elif store.exists() and not (
        store.is_dir() and all(re.fullmatch(_OWN_FILE, name) for name in os.listdir(store))
    ):
        raise PathwayError(f"{store} exists and is not a store. Choose another --store.")
    return manifest or {}


def manifest_bytes(manifest: Manifest) -> bytes:
    return signed(manifest | {"pathway_store": FORMAT, "written_by": __version__})


def is_store(path: str) -> bool:
    return (Path(path) / NAME).exists()

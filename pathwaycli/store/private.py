"""The one file that holds anything about single people: their model, and the seed of the draws."""

import json
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pandas as pd

from pathwaycli.formats.plink import Bed
from pathwaycli.store.files import load_bundle, save_bundle
from pathwaycli.study.genotypes import Genotypes
from pathwaycli.study.models import NullModel
from pathwaycli.study.scan import Genotyped, Part

_MODEL = [field.name for field in fields(NullModel)]


def save_private(path: Path, study: str, origin: Genotyped) -> None:
    beds = [asdict(bed) for bed in origin.parts[0].genotypes.beds]
    arrays = {
        "facts": json.dumps({"study": study, "secret": origin.secret, "beds": beds}),
        "rows": origin.people["ROW"].to_numpy(),
        "ids": np.frombuffer("\n".join(origin.people["IID"]).encode(), np.uint8),
    }
    for prefix, part in zip(("autosomes", "x"), origin.parts, strict=False):
        arrays |= {f"{prefix}_{name}": getattr(part.model, name) for name in _MODEL}
        arrays[f"{prefix}_people"] = part.genotypes.people
        if part.genotypes.haploid is not None:
            arrays[f"{prefix}_haploid"] = part.genotypes.haploid
    save_bundle(path, arrays)


def load_private(path: Path, study: str) -> Genotyped | None:
    """None if it is absent, or left from another study."""
    arrays = load_bundle(path, "Delete it and repeat the study options.")
    if not arrays or (facts := json.loads(arrays["facts"].item()))["study"] != study:
        return None
    beds = [Bed(**bed) for bed in facts["beds"]]

    def part(prefix: str) -> Part:
        kind, *model = (arrays[f"{prefix}_{name}"] for name in _MODEL)
        genotypes = Genotypes(beds, arrays[f"{prefix}_people"], arrays.get(f"{prefix}_haploid"))
        return Part(genotypes, NullModel(kind.item(), *model))

    parts = [part(prefix) for prefix in ("autosomes", "x") if f"{prefix}_people" in arrays]
    people = pd.DataFrame(
        {"ROW": arrays["rows"], "IID": arrays["ids"].tobytes().decode().split("\n")}
    )
    return Genotyped(parts, facts["secret"], people)

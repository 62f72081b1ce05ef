"""OUT.artp.json and OUT.enrich.json: which run the tables beside them come from.

A record holds what the report says of that run. Like the tables, it has no path, date or timing.
"""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numba
import numpy as np
import pandas as pd
import scipy

from pathwaycli import __version__
from pathwaycli.errors import PathwayError
from pathwaycli.formats.chromosomes import X
from pathwaycli.methods.groups import distinct
from pathwaycli.methods.pvalues import inflation
from pathwaycli.options import Run, Sets
from pathwaycli.page import MOST_TOP, Record
from pathwaycli.stages.job import Job
from pathwaycli.store import Settings, Store
from pathwaycli.store.files import load_json
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.scan import Scan, digest
from pathwaycli.study.sets import Pathways

_FORMAT = 1
_FACTS = (
    "kind",
    "test",
    "replicates",
    "people",
    "cases",
    "covariates",
    "clusters",
    "rows",
    "deflation",
)


def _tally(dropped: pd.DataFrame) -> list[list[Any]]:
    counts = dropped.groupby(["KIND", "REASON"], observed=True).size()
    return sorted([kind, reason, int(count)] for (kind, reason), count in counts.items())


def _options(settings: Settings) -> Settings:
    """Sorted, because new settings and stored ones come in different orders."""
    return {name: settings[name] for name in sorted(settings) if name.startswith("--")}


def describe_study(scan: Scan, store: Store) -> Record:
    settings, facts = store.settings("study") or {}, asdict(scan.facts)
    return {
        "name": store.name("study"),
        **{key: facts[key] for key in _FACTS},
        **_options(settings),
        "count": len(scan.snps),
        "placed": scan.placed,
        "has_x": bool((scan.snps["CHR"] == X).any()),
        "inflation": inflation(scan.snps["LOGP"].to_numpy()),
        "dropped": [["person", *pair] for pair in sorted(scan.facts.people_dropped.items())]
        + [["SNP", "not in the reference", scan.facts.unmatched]] * (scan.facts.unmatched > 0)
        + _tally(scan.dropped),
    }


def describe_genes(gene_map: GeneMap) -> Record:
    snps = gene_map.snps
    return {
        "name": digest(gene_map.genes["GENE"].to_numpy(), snps.starts, snps.members),
        "count": len(snps),
        "snps": len(distinct(snps.members)),
        "rule": gene_map.rule,
        "dropped": _tally(gene_map.dropped),
    }


def describe_replicates(store: Store) -> Record:
    return {"name": store.name("replicates"), **_options(store.settings("replicates") or {})}


def describe_sets(
    pathways: Pathways, table: pd.DataFrame, limits: Sets, gene_map: GeneMap
) -> Record:
    """In the order of `table`. Fingerprints tell whether two tests' sets of one name are one."""
    rows = pd.Index(pathways.table["PATHWAY"]).get_indexer(table["PATHWAY"])
    members, names = list(pathways.genes.take(rows)), gene_map.genes["GENE"].to_numpy()
    return {
        "--min-genes": int(limits.min_genes or 0),
        "--max-genes": int(limits.max_genes or 0),
        "--min-coverage": float(limits.min_coverage),
        "dropped": _tally(pathways.dropped),
        "fingerprints": [zlib.crc32(genes.astype("<i4").data) for genes in members],
        "members": [names[genes].tolist() for genes in members[:MOST_TOP]],
    }


def write_record(command: str, scan: Scan, gene_map: GeneMap, own: Record, job: Job) -> None:
    """After the tables that it vouches for."""
    record = {
        "pathway_record": _FORMAT,
        "versions": {
            "pathway": __version__,
            "NumPy": np.__version__,
            "SciPy": scipy.__version__,
            "Numba": numba.__version__,
        },
        "tables": job.digests,
        "study": describe_study(scan, job.store),
        "genes": describe_genes(gene_map),
        **own,
    }
    with job.output(f"{command}.json") as file:
        file.write(json.dumps(record, separators=(",", ":")) + "\n")


def read_record(command: str, run: Run) -> Record | None:
    path, remedy = Path(run.path(f"{command}.json")), f"Run pathway {command} again."
    if not path.exists():
        return None
    record = load_json(path, remedy)
    if not isinstance(record, dict) or record.get("pathway_record") != _FORMAT:
        raise PathwayError(f"{path} is not a record that this version can read. {remedy}")
    return record

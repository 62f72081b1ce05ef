"""Gathering the results at OUT that belong together. Others may lie there from earlier runs."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.binary import sha256
from pathwaycli.formats.output import from_field
from pathwaycli.methods.pvalues import FLOOR_HITS
from pathwaycli.options import Run
from pathwaycli.page import Record, power
from pathwaycli.page.findings import Findings
from pathwaycli.stages.job import Job
from pathwaycli.stages.records import (
    describe_genes,
    describe_replicates,
    describe_study,
    read_record,
)

log = logging.getLogger(__name__)

_NAMES = ("GENE", "SNP", "BEST_SNP", "PATHWAY", "TOP_GENES", "LEADING_GENES", "METHOD")
_TINY = ("BEST_P", "P_TAIL")  # Kept as text: a float may not hold them.
_TABLES = {"artp": "genes.tsv", "enrich": "enrich.tsv"}
_RESULTS = {"artp": "Gene and self-contained pathway tests", "enrich": "Enrichment tests"}


def _read(path: str) -> pd.DataFrame:
    """One of our own tables. A name is text even if it is NA or a number."""
    converters = dict.fromkeys(_NAMES, from_field) | dict.fromkeys(_TINY, str)
    return pd.read_csv(path, sep="\t", converters=converters)


def _read_simulated(path: str, names: Sequence[str], numbers: Sequence[str]) -> pd.DataFrame:
    """No record vouches for these tables."""
    try:
        return _read(path)[[*names, *numbers]].astype(dict.fromkeys(numbers, float))
    except (KeyError, ValueError):
        raise PathwayError(f"{path} is not as pathway simulate wrote it. Remove it.") from None


def _mismatch(record: Record, found: Findings, job: Job) -> str:
    """Why a command's tables cannot stand beside what has been found so far, if they cannot."""
    for suffix, digest in record["tables"].items():
        path = Path(job.run.path(suffix))
        if not path.exists() or sha256(path) != digest:
            return f"{path.name} has been changed or removed"
    if found.study and record["study"]["name"] != found.study["name"]:
        return "they are from another study than the rest"
    current = found.replicates["name"] if found.replicates else job.store.name("replicates")
    if found.study and record["replicates"] and record["replicates"]["name"] != current:
        return "they are from other genes or replicates than the rest"
    if found.gene_map and record["genes"]["name"] != found.gene_map["name"]:
        return "they are from other genes than the rest"
    return ""


def _admit(command: str, found: Findings, job: Job) -> Record | None:
    """The command's record, if its tables belong in the report."""
    record = read_record(command, job.run)
    table = Path(job.run.path(_TABLES[command]))
    if record is None and not table.exists():
        found.gaps.append(f"{_RESULTS[command]}: pathway {command} has not run.")
        return None
    if record is None:
        why = f"nothing records the run that wrote {table.name}"
    elif not (why := _mismatch(record, found, job)):
        found.study, found.gene_map = record["study"], record["genes"]
        found.replicates = record["replicates"] or found.replicates
        return record
    found.gaps.append(
        f"{_RESULTS[command]} are left out: {why}. Run pathway {command} again, or give the "
        "--store that they were made with."
    )
    log.warning(found.gaps[-1])
    return None


def _read_results(found: Findings, run: Run) -> None:
    if found.artp:
        found.genes = _read(run.path("genes.tsv"))
        if found.genes["CHR"].isna().all():
            found.gaps.append("The Manhattan plot: the genes have no positions.")
        if "sets" in found.artp:
            table = _read(run.path("pathways.tsv"))
            # That test has the stored replicates, and no later round.
            reached = (table["P_NO_TOP"] * (found.artp["replicates"]["--perms"] + 1)).round()
            found.pathways = table.assign(NO_TOP_AT_FLOOR=reached <= FLOOR_HITS)
        else:
            found.gaps.append("Self-contained pathway tests: the last pathway artp had no --sets.")
    if found.enrich:
        table = _read(run.path("enrich.tsv"))
        found.enriched = table.assign(LEADING_GENES=table["LEADING_GENES"].where(table["ES"] > 0))


def gather(job: Job) -> Findings:
    """The store says which run is the current one. Without a store, artp's record does."""
    found, store, run, scan = Findings(), job.store, job.run, None
    if store.name("study") or run.store:
        store.facts()  # A --store that was named must hold a study.
        store.hold()
        scan = store.scan()
        found.study, found.snps = describe_study(scan, store), scan.neg_log_p()
    found.artp = _admit("artp", found, job)
    found.enrich = _admit("enrich", found, job)
    _read_results(found, run)
    if scan and not found.gene_map and store.shards() and all(s.done for s in store.shards()):
        found.gene_map = describe_genes(store.gene_map())
        found.replicates = describe_replicates(store)
    if found.study and not scan and found.study["rows"] == "snp":
        found.gaps.append("The QQ plot of SNPs: it needs the run's store. Give --store.")

    if os.path.exists(path := run.path("power.tsv")):
        found.power = _read_simulated(path, ["METHOD"], power.COLUMNS)
    # Nothing ties a truth to a study, so it is shown only before there is one.
    if not found.study and os.path.exists(path := run.path("truth.tsv")):
        found.truth = _read_simulated(path, ["SNP", "GENE"], ["EFFECT"])
    if not found.study and found.power is None and found.truth is None:
        raise PathwayError(
            f"There is no run to report at --out {run.out}. Give the --out of an earlier command, "
            "and its --store if it had one."
        )
    return found

"""A stored matrix as text."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import IO, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.formats.arrays import joined
from pathwaycli.formats.output import as_fields, in_full
from pathwaycli.methods.groups import distinct
from pathwaycli.methods.pvalues import Scale, probabilities
from pathwaycli.options import Run
from pathwaycli.pieces import split_evenly
from pathwaycli.stages.job import Job, start_job
from pathwaycli.stages.permute import require_finished
from pathwaycli.stages.sources import snp_source, stored_genes
from pathwaycli.study.names import not_found
from pathwaycli.study.sets import find_genes
from pathwaycli.study.snps import find_snps
from pathwaycli.study.source import Source, read_whole

log = logging.getLogger(__name__)

_VALUES_AT_ONCE = 5 * 10**6


def _named_rows(found: pd.DataFrame, names: Sequence[str], kind: str) -> np.ndarray:
    if unknown := not_found(found, names):
        raise PathwayError(f"{unknown[0]!r} is not among the {kind} analysed. Check --id.")
    return found["row"].unique()


def _formatter(scale: Scale, columns: int) -> Callable[[np.ndarray], pa.Array]:
    """Shares of the columns are written exactly, from a list: most gene p-values are such."""
    if scale.are_z:
        return lambda z: in_full(probabilities(scale.neg_log_p(z)))
    shares = np.arange(columns + 1) / columns
    texts, stored = in_full(shares), shares.astype(np.float32)

    def cells(p: np.ndarray) -> pa.Array:
        counts = np.rint(p * np.float64(columns)).astype(np.int32)
        in_tail = np.flatnonzero(stored[counts] != p)
        counts[in_tail] = len(texts) + np.arange(len(in_tail))
        return pa.concat_arrays([texts, in_full(p[in_tail].astype(float))]).take(counts)

    return cells


def _lines(
    source: Source, rows: np.ndarray, ids: list[str], columns: int, job: Job
) -> Iterator[str]:
    yield "\t".join(["ID", "OBS", *(f"R{number}" for number in range(1, columns))]) + "\n"
    cells = _formatter(source.scale, columns)

    def line(row: tuple[str, np.ndarray]) -> str:
        return row[0] + "\t" + joined(cells(row[1]), "\t").as_py() + "\n"

    parts = split_evenly(len(rows), max(1, _VALUES_AT_ONCE // columns))
    for part in job.run.progress(parts, "Rows"):
        values = read_whole(source, rows[part], columns, job.workers)
        yield from job.workers.stream(line, zip(ids[part], values, strict=True))


def export(
    level: Literal["snp", "gene"] = "gene",
    *,
    ids: Sequence[str] = (),
    file: IO[str] | None = None,
    run: Run | None = None,
) -> None:
    """Write p-values under ID, OBS and R1 to RB, to `file` or else to OUT.matrix.LEVEL.tsv.

    Without `ids`, the rows are all genes, or all SNPs in genes.
    """
    if level not in ("snp", "gene"):
        raise UsageError("--level must be gene or snp.")
    ids = [ids] if isinstance(ids, str) else ids
    with start_job(run) as job:
        if settings := job.store.settings("replicates"):
            job.store.hold()
        require_finished(job)
        assert settings
        gene_map, columns = job.store.gene_map(), settings["--perms"] + 1
        source: Source
        if level == "gene":
            names = gene_map.genes["GENE"]
            rows = (
                _named_rows(find_genes(gene_map.genes, ids), ids, "genes")
                if ids
                else np.arange(len(names))
            )
            source = stored_genes(job.store.shards(), columns, job.workers)
        else:
            scan = job.store.scan()
            names, in_genes = scan.snps["ID"], distinct(gene_map.snps.members)
            rows = _named_rows(find_snps(scan.snps, ids), ids, "SNPs") if ids else in_genes
            source = snp_source(rows, gene_map.snps, scan, settings["--seed"], job)
        path = job.run.path(f"matrix.{level}.tsv")
        with nullcontext(file) if file else job.output(f"matrix.{level}.tsv") as target:
            target.writelines(_lines(source, rows, as_fields(names.take(rows)), columns, job))
        log.info(
            f"Wrote {len(rows):,} rows of {columns:,} p-values{'' if file else f' to {path}'}."
        )

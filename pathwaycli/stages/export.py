"""A stored matrix as text."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import IO, Literal

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.formats.output import as_fields
from pathwaycli.methods.groups import distinct, split_evenly
from pathwaycli.methods.pvalues import Scale, probabilities
from pathwaycli.options import Run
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


def _formatter(scale: Scale, columns: int) -> Callable[[np.ndarray], list[str]]:
    """Shares of the columns are written exactly, from a list: most gene p-values are such."""
    shares = np.array([repr(count / columns) for count in range(columns + 1)], object)

    def cells(values: np.ndarray) -> list[str]:
        neg_log = scale.neg_log_p(values)
        if scale.are_z:
            return list(map(str, probabilities(neg_log).tolist()))
        counts = np.rint(values.astype(float) * columns).astype(int)
        text, other = shares[counts], scale.table[counts] != neg_log
        text[other] = list(map(repr, values[other].tolist()))
        return text.tolist()

    return cells


def _lines(
    source: Source, rows: np.ndarray, ids: list[str], columns: int, job: Job
) -> Iterator[str]:
    yield "\t".join(["ID", "OBS", *(f"R{number}" for number in range(1, columns))]) + "\n"
    cells = _formatter(source.scale, columns)
    for part in job.run.progress(
        split_evenly(len(rows), max(1, _VALUES_AT_ONCE // columns)), "Rows"
    ):
        values = read_whole(source, rows[part], columns, job.workers)
        for name, row in zip(ids[part], values, strict=True):
            yield "\t".join([name, *cells(row)]) + "\n"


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

"""A study whose statistics and replicates another tool has made."""

import logging
from collections.abc import Callable
from itertools import chain
from typing import IO

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import strings
from pathwaycli.formats.binary import MatrixFile
from pathwaycli.formats.column import Column
from pathwaycli.formats.permuted import Grid, Observed, Permuted, holds_p_values
from pathwaycli.formats.sumstats import neg_log_of
from pathwaycli.methods.pvalues import MOST_Z, normal_neg_log_p, normal_z
from pathwaycli.options import MAX_PERMS, Study
from pathwaycli.study.names import find_names
from pathwaycli.study.scan import Facts, Imported, Scan, finish_scan
from pathwaycli.study.snps import drop, has_positions, in_genome_order, screen_snps
from pathwaycli.workers import Workers

log = logging.getLogger(__name__)

_P_VALUES = "p-values"
# What else the values may be, each as a function to |z|.
_STATISTICS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "chi-squares on 1 df": np.sqrt,
    "z or t statistics": lambda values: values,
    "chi-squares on 2 df": lambda values: normal_z(values / 2),
    "F statistics on 2 df": normal_z,
    "-log10 p": lambda values: normal_z(values * np.log(10)),
}
_LARGEST_Z = 38.5  # That of the smallest double, for a p of 0.
_MOST_MISSING = 0.05  # Of a row's replicates.
_FEW_ROWS = 30  # Too few to judge a correlation by.


def _recognise(values: np.ndarray) -> str:
    """What makes null values uniform. A wrong choice keeps their order, so tests stay valid."""
    values = np.sort(np.abs(values[~np.isnan(values)][:100_000]))
    if not (values > 1).any():
        return _P_VALUES
    uniform = 1 - (np.arange(len(values)) + 0.5) / len(values)
    found = {kind: np.exp(-normal_neg_log_p(size(values))) for kind, size in _STATISTICS.items()}
    found[_P_VALUES] = values[::-1].clip(max=1)  # A stray value must be named, not turn the order.
    return min(found, key=lambda kind: np.abs(found[kind] - uniform).sum())


def _sizes(cells: Column, kind: str, signed: bool) -> np.ndarray:
    if kind == _P_VALUES:
        neg_log = np.abs(neg_log_of(cells, "The other values are p-values."))
        return np.where(np.isinf(neg_log), _LARGEST_Z, normal_z(neg_log).clip(max=MOST_Z))
    values = cells.numbers()
    cells.require(signed | ~(values < 0), "is negative, so its tail is unclear. Give p-values.")
    return np.minimum(_STATISTICS[kind](np.abs(values)), MOST_Z)


def _observed_sizes(study: Study, observed: Observed, ids: pd.Series, kind: str) -> np.ndarray:
    theirs = pd.Series(strings(observed.ids))
    are_p = kind != _P_VALUES and holds_p_values(observed.values)
    if are_p is None:
        log.warning(
            f"{study.observed} is read as {kind}, like its replicates, but has none over 1."
        )
    elif are_p:
        raise PathwayError(
            f"{study.observed} holds p-values and {study.permuted} holds {kind}. "
            "Give the same statistic in both."
        )
    sizes = _sizes(observed.values, kind, study.rows == "snp")
    if theirs.equals(ids):
        return sizes
    observed.values.require(~theirs.duplicated().to_numpy(), "is its id's second value. Keep one.")
    found = find_names(theirs, ids)
    if found.empty:
        raise PathwayError(
            f"No id in {study.observed} (such as {theirs[0]!r}) is in {study.permuted} (such as "
            f"{ids[0]!r}). Give the two files of one analysis."
        )
    return (
        pd.Series(sizes[found["row"]], found["name"])
        .groupby(level=0)
        .first()
        .reindex(ids.index)
        .to_numpy()
    )


def _copy(
    study: Study, matrix: Permuted, scratch: IO[bytes], workers: Workers
) -> tuple[MatrixFile, np.ndarray, str]:
    """The matrix as |z|, leaving room for the observed values; and each row's missing values."""
    first = next(matrix.grids, None)
    if first is None:
        raise PathwayError(f"{study.permuted} holds no replicates.")
    kind, room = _recognise(first.cells.numbers()), int(not matrix.has_observed)
    lines, gaps = room * matrix.by_replicate, []
    width = first.width + room * (not matrix.by_replicate)
    file, missing = MatrixFile(scratch, 0, (0, width)), np.zeros(first.width, int)

    def convert(grid: Grid) -> np.ndarray:
        return _sizes(grid.cells, kind, study.rows == "snp").reshape(-1, grid.width)

    for sizes in workers.stream(convert, chain([first], matrix.grids)):
        if matrix.by_replicate:
            missing += np.isnan(sizes).sum(axis=0)
        else:
            gaps.append(np.isnan(sizes).sum(axis=1))
        file.write(lines + np.arange(len(sizes)), np.pad(sizes, ((0, 0), (width - first.width, 0))))
        lines += len(sizes)
        if (lines if matrix.by_replicate else width) - 1 > MAX_PERMS:
            raise PathwayError(f"{study.permuted} is over the limit of {MAX_PERMS:,} replicates.")
    return MatrixFile(scratch, 0, (lines, width)), np.concatenate(gaps or [missing]), kind


def _reported(study: Study, tests: dict[str, np.ndarray], sizes: np.ndarray) -> np.ndarray:
    """-ln p of the test in PLINK's report that was permuted. It knows the degrees of freedom."""
    own = normal_neg_log_p(sizes)
    if not tests or len(sizes) < _FEW_ROWS:
        return own
    ranks = pd.Series(sizes).rank()
    agreement = pd.DataFrame(tests).rank().corrwith(ranks).fillna(0)
    if agreement.max() < 0.9:
        raise PathwayError(
            f"The p-values of {study.observed} do not follow row 0 of {study.permuted} (rank "
            f"correlation {agreement.max():.2f}). Give the two files of one PLINK run, unsorted."
        )
    neg_log = tests[agreement.idxmax()]
    return np.where(np.isfinite(neg_log), neg_log, own)


def _located(rows: pd.DataFrame, bim: pd.DataFrame) -> pd.DataFrame:
    found = find_names(bim["SNP"], rows["SNP"]).drop_duplicates("name", keep=False)
    places = bim.loc[found["row"], ["CHR", "BP"]].set_axis(found["name"])
    log.info(f"{len(places):,} of the matrix's {len(rows):,} SNPs are placed by the .bim.")
    if places.empty:
        raise PathwayError(f"No SNP of the matrix (such as {rows['SNP'][0]!r}) is in the .bim.")
    return rows.assign(**places.reindex(rows.index, fill_value=0))


def scan_imported(
    study: Study, bim: pd.DataFrame | None, scratch: IO[bytes], workers: Workers
) -> Scan:
    """The matrix is copied to `scratch`."""
    assert study.permuted
    matrix = Permuted(study.permuted, study.observed)
    file, missing, kind = _copy(study, matrix, scratch, workers)
    rows, origin = matrix.rows(), Imported(file, matrix.by_replicate)
    perms = file.shape[0 if matrix.by_replicate else 1] - 1
    if not perms:
        raise PathwayError(f"{study.permuted} holds no replicates.")
    log.info(
        f"{study.permuted}: {len(rows):,} {study.rows} rows and {perms:,} replicates, as {kind}."
    )
    if matrix.observed and not matrix.has_observed:
        sizes = _observed_sizes(study, matrix.observed, rows["SNP"], kind)
    else:
        sizes = origin.read(np.arange(len(rows)), range(1))[:, 0].astype(float)
    neg_log = _reported(study, matrix.reported, sizes)
    rows = rows.assign(LOGP=neg_log, SIZE=sizes, Z=np.nan, GAPS=missing)
    for name, unknown in {"CHR": 0, "BP": 0, "A1": ".", "A2": "."}.items():
        rows[name] = rows.get(name, unknown)
    snps = in_genome_order(rows if bim is None else _located(rows, bim))
    screen_snps(study, snps, placed=has_positions(snps))
    drop(snps, snps["SIZE"].isna(), "no observed value")
    drop(snps, snps.pop("GAPS") > _MOST_MISSING * perms, "missing in many replicates")
    facts = Facts("imported", kind, "are imported", most_perms=perms, rows=study.rows)
    return finish_scan(study, snps, facts, origin)

"""Summary statistics: their rows, as standard columns."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathwaycli.errors import PathwayError
from pathwaycli.formats.arrays import flags, strings
from pathwaycli.formats.builds import named_build
from pathwaycli.formats.chromosomes import chromosome_codes
from pathwaycli.formats.column import Column
from pathwaycli.formats.sumstats_header import find_columns
from pathwaycli.formats.table import header_key
from pathwaycli.formats.text import Numbered, Text, read_lines
from pathwaycli.methods.pvalues import MOST_Z, normal_neg_log_p, normal_z
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

Mapper = Callable[[Callable[[Numbered], pd.DataFrame], Iterable[Numbered]], Iterator[pd.DataFrame]]

_MAIN_TESTS = ("ADD", "TREND")
_PLACE_IN_ID = r"^(?P<CHR>(?i:chr)?[0-9XYxy]{1,2})[:_](?P<BP>[0-9]{1,9})(?:$|[:_])"
_NEAR_ONE = 0.05
_MANY = 20
_SMALLEST_FLOAT = 1e-300


def _named_build(text: Text) -> str | None:
    """In a comment, or in the file that the GWAS Catalog puts beside it."""
    lines = [line for _, line in text.head if line[0] == "#"]
    if os.path.isfile(beside := f"{text.path}-meta.yaml"):
        lines += [line for _, line in read_lines(beside) if "genome_assembly" in line]
    return named_build("\n".join(lines))


def _tiny_neg_log(cell: str) -> float:
    """Infinite for a plain 0. Minus that for a 0 like 0.0000, which bounds p by its digits."""
    p = Decimal(cell.replace(",", "."))
    if p:
        return -float(p.ln())
    digits = len(cell.partition(".")[2]) if "e" not in cell.lower() else 0
    return np.log(0.5 * 10.0**-digits) if 2 < digits < 300 else np.inf


def neg_log_of(column: Column, remedy: str) -> np.ndarray:
    """-ln of p-values, however small. See `_tiny_neg_log` for zeros."""
    p = column.numbers()
    column.require(~((p < 0) | (p > 1)), f"is not a p-value. {remedy}")
    tiny = p < _SMALLEST_FLOAT
    neg_log = np.abs(np.log(np.where(tiny, 1, p)))
    neg_log[tiny] = [_tiny_neg_log(cell) for cell in column.cells.filter(tiny).to_pylist()]
    return neg_log


class Sumstats:
    """Gives CHR, BP, SNP, A1, A2, LOGP and the measures that the file has, a piece at a time.

    What is unknown is 0 for CHR and BP, "." for text, and NaN otherwise. LOGP is infinite where p
    is 0 and nothing else tells its size.
    """

    def __init__(
        self, path: FilePath, columns: Sequence[str] = (), all_tests: bool = False
    ) -> None:
        text = Text(path)
        self.path, self.build = path, _named_build(text)
        self._table, self._places = find_columns(text, columns)
        self._test = self._main_test(text) if self.has("TEST") and not all_tests else None
        self._layout = ", ".join(self._table.header or [])

    def has(self, *roles: str) -> bool:
        return self._places.keys() >= set(roles)

    def _main_test(self, text: Text) -> str | None:
        """A SNP may have a row for each covariate, or for each model."""
        rows = [self._table.fields(line) for _, line in text.head if line[0] != "#"]
        place = self._places["TEST"]
        tests = [row[place] for row in rows if len(row) > place and row != self._table.header]
        return next((test for test in _MAIN_TESTS if test in tests), tests[0] if tests else None)

    def _strength(self, columns: dict[str, Column], z: np.ndarray) -> np.ndarray:
        if "P" in columns:
            neg_log = neg_log_of(columns["P"], "If it is -log10 p, say so: --column LOG10P=NAME.")
            zero = np.flatnonzero(np.isinf(neg_log) | (neg_log < 0))
            known = np.isfinite(z[zero])
            neg_log[zero] = np.where(known, normal_neg_log_p(z[zero]), np.abs(neg_log[zero]))
            return neg_log
        if "LOG10P" in columns:
            logs = columns["LOG10P"].numbers()  # METAL's are negative.
            sign = -1 if np.nansum(np.sign(logs)) < 0 else 1
            columns["LOG10P"].require(
                ~(sign * logs < -1e-9), "has the other sign than most, so this is no log10 of p."
            )
            return np.abs(logs) * np.log(10)
        if "Z" in columns and np.count_nonzero(z > 0) >= _MANY and not (z < 0).any():
            columns["Z"].require(
                np.array([header_key(columns["Z"].name) not in ("STAT", "T")]),
                "and the others are never negative, so they may be chi-squares. Give p-values, or "
                "rename the column Z.",
            )
        return normal_neg_log_p(z)

    def _measures(self, columns: dict[str, Column], rows: int) -> dict[str, np.ndarray]:
        def numbers(role: str) -> np.ndarray:
            return columns[role].numbers() if role in columns else np.full(rows, np.nan)

        with np.errstate(divide="ignore", invalid="ignore"):
            beta, error, size = numbers("BETA"), numbers("SE"), numbers("N")
            if "OR" in columns:
                beta = np.where(np.isnan(beta), np.log(numbers("OR")), beta)
            z = beta / error
            z[np.isinf(z)] = np.nan
            if "Z" in columns:
                z = np.where(np.isnan(z) | (z == 0), numbers("Z"), z)
            cases, controls = numbers("N_CASES"), numbers("N_CONTROLS")
            effective = 4 / (1 / cases + 1 / controls)
        neg_log, frequency = self._strength(columns, z), numbers("FREQ")
        if "FREQ" in columns:
            columns["FREQ"].require(
                ~((frequency < 0) | (frequency > 1)), "is not a frequency. Add --column FREQ=none."
            )
        # An effect that was rounded to 0 has lost its sign, which matters unless p is about 1.
        sign = np.sign(np.where(np.isnan(z), beta, z))
        sign[(sign == 0) & (neg_log > _NEAR_ONE)] = np.nan
        measures = {
            "N": size if "N" in columns else cases + controls,
            "N_EFF": effective if self.has("N_CASES", "N_CONTROLS") else size,
            "FREQ": frequency,
            "BETA": beta,
            "SE": error,
            "Z": sign,  # Until `with_z`.
        }
        return {"LOGP": neg_log} | {name: v.astype(np.float32) for name, v in measures.items()}

    def _parse(self, block: Numbered) -> pd.DataFrame:
        parsed = self._table.parse(block, list(self._places.values()), self._layout)
        columns = dict(zip(self._places, parsed, strict=True))
        if self._test:
            main = flags(pc.equal(columns["TEST"].cells, self._test))
            columns = {role: column.only(main) for role, column in columns.items()}
        rows = len(next(iter(columns.values())).lines)
        text = {
            role: columns[role].where_missing(".").cells
            if role in columns
            else pa.repeat(".", rows)
            for role in ("SNP", "A1", "A2")
        }
        if "ALT" in columns:
            text["A2"] = pc.if_else(
                pc.equal(text["A1"], text["A2"]), columns["ALT"].cells, text["A2"]
            )
        if self.has("CHR", "BP"):
            chromosome = columns["CHR"].cells
            position = columns["BP"].where_missing("0").positions()
        else:
            chromosome, digits = pc.extract_regex(text["SNP"], _PLACE_IN_ID).flatten()
            chromosome, position = chromosome.fill_null(""), digits.fill_null("0").cast(pa.int64())
        frame = {
            "CHR": chromosome_codes(strings(chromosome)).astype(np.int8),
            "BP": np.asarray(position, np.int32),
            "SNP": strings(text["SNP"]),
            **{role: strings(pc.ascii_upper(text[role])) for role in ("A1", "A2")},
        }
        if "TEST" in columns and not self._test:
            frame["TEST"] = strings(columns["TEST"].cells)
        return pd.DataFrame(frame | self._measures(columns, rows), copy=False)

    def pieces(self, mapper: Mapper = map) -> Iterator[pd.DataFrame]:
        """`mapper` may parse on other threads."""
        empty = True
        for piece in mapper(self._parse, self._table.blocks()):
            empty &= piece.empty
            yield piece
        if empty:
            raise PathwayError(f"{self.path} has no rows below its header.")


def with_z(rows: pd.DataFrame, path: FilePath) -> pd.DataFrame:
    """Give a floor to p-values, and Z its size."""
    neg_log = rows["LOGP"].to_numpy()
    if (zero := np.isinf(neg_log)).any():
        floor = max(-np.log(5e-324), neg_log[np.isfinite(neg_log)].max(initial=0))
        log.warning(
            f"{path}: {zero.sum():,} p-values of 0 have no BETA and SE to tell their size. "
            f"They count as 1e-{floor / np.log(10):.0f}."
        )
        neg_log = np.where(zero, floor, neg_log)
    rows["LOGP"] = neg_log = np.minimum(neg_log, normal_neg_log_p(np.array(MOST_Z)))
    rows["Z"] = rows["Z"] * normal_z(neg_log).astype(np.float32)
    return rows

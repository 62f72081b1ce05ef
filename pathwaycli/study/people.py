"""Who is analysed, with which trait and covariates."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.column import Column, is_number
from pathwaycli.formats.plink import Fam
from pathwaycli.formats.samples import SampleTable, read_sample_list
from pathwaycli.kernels.packing import MAX_PEOPLE
from pathwaycli.options import FilePath, Study
from pathwaycli.study.matching import ABSENT, Roster
from pathwaycli.study.models import Covariates

log = logging.getLogger(__name__)

MISSING_CODE = -9
MAX_LEVELS = 1000
MALE, FEMALE = 1, 2
_SEXES = {"1": MALE, "m": MALE, "male": MALE, "2": FEMALE, "f": FEMALE, "female": FEMALE}
_STRAY_SHARE = 0.1


@dataclass(frozen=True)
class People:
    rows: np.ndarray  # In the .fam.
    iids: np.ndarray
    trait: np.ndarray  # 0 and 1 if binary.
    binary: bool
    covariates: Covariates
    clusters: np.ndarray  # Numbered from 0.
    sex: np.ndarray  # MALE, FEMALE or 0.
    adjusted_for: list[str] = field(default_factory=list)  # The covariates as the user named them.
    dropped: dict[str, int] = field(default_factory=dict)  # People, by reason.

    @staticmethod
    def plain(rows: np.ndarray, iids: np.ndarray, trait: np.ndarray, binary: bool) -> "People":
        """Without covariates, clusters or sex."""
        return People(rows, iids, trait, binary, [], np.zeros_like(rows), np.zeros_like(rows))

    def only(self, chosen: np.ndarray) -> "People":
        """The covariates lose their names, which have been logged once."""
        return People(
            self.rows[chosen],
            self.iids[chosen],
            self.trait[chosen],
            self.binary,
            [("", values[chosen]) for _, values in self.covariates],
            pd.factorize(self.clusters[chosen])[0],
            self.sex[chosen],
        )

    def on_x(self) -> "People":
        """Those of known sex, with the sexes as clusters."""
        return replace(self, clusters=3 * self.clusters + self.sex).only(self.sex > 0)


def _numbers(column: Column) -> np.ndarray:
    values = column.numbers()
    return np.where(values == MISSING_CODE, np.nan, values)


def _at(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.where(rows == ABSENT, np.nan, values[rows])


def _trait_column(study: Study, roster: Roster) -> tuple[Column, np.ndarray]:
    if not study.pheno:
        return roster.fam.phenotype, np.arange(len(roster))
    table = SampleTable(study.pheno, "PHENO")
    if not study.pheno_name and len(table.names) > 1:
        raise PathwayError(
            f"{study.pheno} has several traits. Choose one with --pheno-name: {table.listing()}."
        )
    samples = table.read([table.find(study.pheno_name) if study.pheno_name else 0])
    return samples.values[0], roster.rows_in(samples)


def _read_trait(study: Study, roster: Roster) -> tuple[np.ndarray, bool]:
    column, rows = _trait_column(study, roster)
    values = _numbers(column)
    seen = set(values[~np.isnan(values)].tolist())
    where = f"{column.path}, column {column.name}"
    if not seen or (seen == {0} and not study.pheno):
        raise PathwayError(f"{where} holds no phenotypes. Give a trait with --pheno.")
    coded = np.isnan(values) | np.isin(values, [0, 1, 2])
    others = seen - {0, 1, 2}
    # A count may well have many 3s and 4s. A -99 or a 9 is someone's code for missing.
    stray = np.mean(~coded) < _STRAY_SHARE or all(not 0 <= value < 9 for value in others)
    if not study.linear and len(others) <= 2 and stray:
        column.require(
            coded | (len(seen & {0, 1, 2}) < 2),
            "stands among case/control codes. Write NA if it is missing, or add --linear.",
        )
    if study.linear or not (study.zero_one or coded.all()):
        return _at(values, rows), False
    if study.zero_one:
        valid = np.isnan(values) | (values == 0) | (values == 1)
        column.require(valid, "is not 0, 1 or missing. Leave out --1 unless 1 marks a case.")
        return _at(values, rows), True
    if seen == {0, 1}:
        raise PathwayError(
            f"{where} holds only 0 and 1, which PLINK reads as missing and control. "
            "Add --1 if 1 marks a case, or --linear for a quantitative trait."
        )
    if 0 in seen:
        log.info(f"{where}: 0 is read as missing. For a 0/1/2 score, add --linear.")
    return _at(np.where(values == 0, np.nan, values - 1), rows), True


def _absent(column: Column) -> np.ndarray:
    return column.missing() | column.holds("NONE", str(MISSING_CODE))


def _read_covariate(column: Column) -> tuple[np.ndarray, np.ndarray | None]:
    """Numbers; or, for a column of words, the number of each level and the levels."""
    absent = _absent(column)
    if absent.all():
        raise PathwayError(
            f"{column.path}, column {column.name} holds no values. Leave it out with --covar-name."
        )
    with suppress(PathwayError):  # A biobank's numbers must not become Python strings.
        return _numbers(column), None
    numeric = np.array([is_number(cell) for cell in column.text]) & ~absent
    if 2 * numeric.sum() >= (~absent).sum():
        return _numbers(column), None
    column.require(~numeric, "is a number among words. Use only numbers, or only words for levels.")
    if unknown := np.count_nonzero(column.text == "NONE"):
        log.warning(
            f"{column.path}, column {column.name}: {unknown:,} NONE read as missing, as in PLINK 2."
        )
    # Male and male are one level.
    levels, codes = np.unique([cell.lower() for cell in column.text], return_inverse=True)
    if len(levels) > MAX_LEVELS:
        raise PathwayError(
            f"{column.path}, column {column.name} has {len(levels):,} levels; the limit is "
            f"{MAX_LEVELS:,}. Choose the covariates with --covar-name."
        )
    return np.where(absent, np.nan, codes), levels


def _read_covariates(
    study: Study, roster: Roster
) -> list[tuple[str, np.ndarray, np.ndarray | None]]:
    if not study.covar:
        return []
    table = SampleTable(study.covar, "COVAR")
    chosen = table.find_all(study.covar_name) or range(len(table.names))
    samples = table.read(chosen)
    rows = roster.rows_in(samples)
    return [
        (table.names[index], _at(values, rows), levels)
        for index, (values, levels) in zip(
            chosen, map(_read_covariate, samples.values), strict=True
        )
    ]


def _read_clusters(path: FilePath, roster: Roster) -> np.ndarray:
    table = SampleTable(path, "CLUSTER")
    samples = table.read([table.find("CLUSTER") if len(table.names) > 1 else 0])
    codes = pd.factorize(np.array([cell.lower() for cell in samples.values[0].text], object))[0]
    return _at(np.where(_absent(samples.values[0]), np.nan, codes), roster.rows_in(samples))


def _refuse_relatives(fam: Fam, rows: np.ndarray) -> None:
    """Two people are close relatives when they share a name among their own and their parents'."""
    bearer: dict[tuple[str, str], int] = {}
    for person in rows:
        parents = {fam.father.text[person], fam.mother.text[person]} - {"0", "", ".", "NA", "-9"}
        for name in (fam.iid.text[person], *parents):
            if (other := bearer.setdefault((fam.fid.text[person], name), person)) != person:
                raise PathwayError(
                    f"{fam.iid.path}, lines {fam.iid.lines[other]} and {fam.iid.lines[person]}: "
                    f"{fam.iid.text[other]!r} and {fam.iid.text[person]!r} are parent and child or "
                    "siblings, and permutation needs unrelated people. Choose one of each family "
                    "with --keep, give a mixed model's results as --sumstats, or add "
                    "--allow-related and accept p-values that may be too small."
                )


class _Selection:
    """The people of a .fam who have not been dropped. --keep and --remove are applied at once."""

    def __init__(self, study: Study, fam: Fam) -> None:
        self.roster = roster = Roster(fam)
        log.info(f"{len(roster):,} people in {fam.iid.path}.")
        self._chosen, self.dropped = np.ones(len(roster), bool), dict[str, int]()
        if study.keep:
            self.drop(roster.rows_in(read_sample_list(study.keep)) == ABSENT, "not in --keep")
        if study.remove:
            listed = roster.rows_in(read_sample_list(study.remove), may_miss_all=True)
            self.drop(listed != ABSENT, "in --remove")

    def drop(self, unwanted: np.ndarray, reason: str) -> None:
        if count := int(np.count_nonzero(self._chosen & unwanted)):
            log.info(f"{count:,} people dropped: {reason}.")
            self.dropped[reason] = count
        self._chosen[unwanted] = False
        if not self._chosen.any():
            raise PathwayError(f"No one is left to analyse ({reason}). Check the ids and values.")

    def rows(self) -> np.ndarray:
        if len(rows := np.flatnonzero(self._chosen)) > MAX_PEOPLE:
            raise PathwayError(
                f"{len(rows):,} people are over the limit of {MAX_PEOPLE:,}. Use --keep."
            )
        return rows


def _sexes(fam: Fam, rows: np.ndarray) -> np.ndarray:
    return np.array([_SEXES.get(cell.lower(), 0) for cell in fam.sex.text[rows]])


def choose_reference(study: Study, fam: Fam) -> People:
    rows = _Selection(study, fam).rows()
    people = People.plain(rows, fam.iid.text[rows], np.zeros(len(rows)), binary=False)
    return replace(people, sex=_sexes(fam, rows))


def choose_people(study: Study, fam: Fam, conditions: Covariates) -> People:
    """`conditions` are the dosages of everyone in the .fam, NaN where missing."""
    selection = _Selection(study, fam)
    roster, drop = selection.roster, selection.drop
    trait, binary = _read_trait(study, roster)
    drop(np.isnan(trait), "missing phenotype")
    if variables := _read_covariates(study, roster):
        drop(np.isnan(sum(values for _, values, _ in variables)), "missing covariate")
    # A mean in their place would leave part of the SNP's signal to its neighbours.
    if conditions:
        drop(np.isnan(sum(values for _, values in conditions)), "no call at a --condition SNP")
    clusters = np.zeros(len(roster))
    if study.within:
        clusters = _read_clusters(study.within, roster)
        drop(np.isnan(clusters), "no cluster in --within")

    rows = selection.rows()
    trait = trait[rows]
    if trait.min() == trait.max():
        what = ("controls", "cases")[int(trait[0])] if binary else f"at {trait[0]:g}"
        raise PathwayError(f"All {len(rows):,} people left are {what}. The trait must vary.")
    if not study.allow_related:
        _refuse_relatives(fam, rows)
    cases = np.count_nonzero(trait)
    kind = f"{cases:,} cases, {len(rows) - cases:,} controls" if binary else "quantitative trait"
    log.info(f"{len(rows):,} people analysed: {kind}.")

    covariates = []
    for name, values, levels in variables:
        if levels is None:
            covariates.append((name, values[rows]))
        else:
            for code in np.unique(values[rows])[1:]:
                covariates.append((f"{name}={levels[int(code)]}", 1.0 * (values[rows] == code)))
    covariates += [(name, values[rows]) for name, values in conditions]
    clusters = pd.factorize(clusters[rows])[0]
    if study.within:
        log.info(f"{clusters.max() + 1:,} clusters in {study.within}.")
    named = [variable[0] for variable in variables] + [name for name, _ in conditions]
    return People(
        rows, fam.iid.text[rows], trait, binary, covariates, clusters, _sexes(fam, rows),
        named, selection.dropped,
    )  # fmt: skip

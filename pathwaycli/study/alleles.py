"""Finding the SNPs of one study in another, and which way round their alleles are."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pathwaycli.formats.arrays import arrow, flags
from pathwaycli.study.snps import loci

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_UNKNOWN = -1
_STRAND_WITNESSES = 20  # SNPs that must show one strand before A/T and C/G SNPs are trusted.


@dataclass(frozen=True)
class Matches:
    """`pairs` has the places `known` and `new` of each SNP in both, a `sign`, and
    whether it is `palindromic`, like A/T.

    The sign is 1 if both count one allele, -1 if they count opposite ones, and 0 if that cannot be
    told. A known SNP may be in several pairs, a new one in at most one.
    """

    pairs: pd.DataFrame
    moved: bool  # Most SNPs that share an id have different positions: the builds differ.
    other_alleles: int  # New SNPs left out because their alleles do not fit.


def _equal_keys(known: pd.Series, new: pd.Series) -> pd.DataFrame:
    sides = (
        pd.DataFrame({"key": keys.array, side: keys.index})
        for side, keys in (("known", known), ("new", new))
    )
    return pd.merge(*sides, on="key")[["known", "new"]]


def _ids(known: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Each id as the first known row that has it. Joining the text would take twice the memory."""
    ours, theirs = (pc.utf8_lower(arrow(snps["SNP"])) for snps in (known, new))
    ours_at, theirs_at = (
        pd.Series(pc.index_in(ids, ours).fill_null(-1).to_numpy()) for ids in (ours, theirs)
    )
    return ours_at[flags(pc.not_equal(ours, "."))], theirs_at[theirs_at >= 0]


def _places(snps: pd.DataFrame) -> pd.Series:
    place = pd.Series(loci(snps["CHR"].to_numpy(), snps["BP"].to_numpy()))
    return place[(snps["CHR"] > 0) & (snps["BP"] > 0)]


def _orientations(known: pd.DataFrame, new: pd.DataFrame, pairs: pd.DataFrame) -> np.ndarray:
    """Per pair, whether the alleles fit: as they are and swapped, on this strand and the other."""
    sides = (known, pairs["known"]), (new, pairs["new"])
    alleles = pd.concat([snps[name].take(rows) for snps, rows in sides for name in ("A1", "A2")])
    codes, spellings = pd.factorize(alleles.str.upper())
    spellings = pd.Index(spellings, object)
    opposite = spellings.get_indexer([text.translate(_COMPLEMENT)[::-1] for text in spellings])
    opposite[opposite < 0] = len(spellings)
    codes = np.where(spellings.isin([".", "0"])[codes], _UNKNOWN, codes).reshape(4, -1)

    def fit(*theirs: np.ndarray) -> np.ndarray:
        return ((codes[:2] == theirs) | (codes[:2] == _UNKNOWN) | np.equal(theirs, _UNKNOWN)).all(0)

    first, second = codes[2:]
    other_first, other_second = np.r_[opposite, _UNKNOWN][codes[2:]]
    return np.array(
        [
            [fit(first, second), fit(second, first)],
            [fit(other_first, other_second), fit(other_second, other_first)],
        ]
    )


def _signs(fits: np.ndarray) -> np.ndarray:
    """A/T and C/G SNPs fit both ways. They are read as written if no other SNP is on the other
    strand, and never turned by a guess."""
    (straight, swapped), (plus, minus) = fits[0], fits.any(axis=0)
    clear = plus != minus
    one_strand = clear.sum() >= _STRAND_WITNESSES and (straight | swapped)[clear].mean() > 0.999
    return np.where(clear, 1 * plus - minus, one_strand * (1 * straight - swapped)).astype(np.int8)


def match_snps(known: pd.DataFrame, new: pd.DataFrame) -> Matches:
    """By id, or else by position, and in both cases by alleles."""

    def both(name: str, pairs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return known[name].to_numpy()[pairs["known"]], new[name].to_numpy()[pairs["new"]]

    by_id = _equal_keys(*_ids(known, new))
    ours, theirs = both("CHR", by_id)
    by_id = by_id[(ours == theirs) | (ours == 0) | (theirs == 0)]
    ours, theirs = both("BP", by_id)
    placed = (ours > 0) & (theirs > 0)
    moved = 2 * np.count_nonzero(ours[placed] != theirs[placed]) > placed.sum()
    pairs = by_id.assign(by_place=False)
    if not moved:
        nameless = _places(new).drop(by_id["new"], errors="ignore")
        pairs = pd.concat([pairs, _equal_keys(_places(known), nameless).assign(by_place=True)])

    fits = _orientations(known, new, pairs)
    candidates = pairs["new"].nunique()
    pairs = pairs.assign(
        sign=_signs(fits),
        palindromic=fits.any(axis=0).all(axis=0),
        rank=2 * pairs["by_place"] + ~fits[0].any(axis=0),
    )
    pairs = pairs[fits.any(axis=(0, 1))]
    other_alleles = candidates - pairs["new"].nunique()
    # An id beats a position, and this strand the other.
    for side in ("new", "known"):
        pairs = pairs[pairs["rank"] == pairs.groupby(side)["rank"].transform("min")]
    pairs = pairs[~pairs["new"].duplicated(keep=False)].sort_values(["known", "new"])
    return Matches(
        pairs[["known", "new", "sign", "palindromic"]].reset_index(drop=True), moved, other_alleles
    )

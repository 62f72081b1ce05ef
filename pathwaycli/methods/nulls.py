"""Gene scores under each null of the enrichment test.

A null maps a span of columns to float32 scores, columns x genes. Column 0 is the observed data.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pathwaycli.kernels.counting import work_space
from pathwaycli.kernels.enrichment import rank_scores, rotated_maxima, shuffled_maxima
from pathwaycli.methods.enrichment import (
    LOCUS,
    Enrichment,
    Significance,
    locus_shares,
    significance,
)
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.seeds import generator
from pathwaycli.pieces import in_pieces

Null = Callable[[range], np.ndarray]

FROM_REPLICATES = ("ranked", "sample")
RANKED = ("ranked", "rotate")  # These score by rank, and count a locus once.
SPAN = 256  # Columns scored together. Seeds are tied to it.
_STRATA, _LINKAGE_BANDS, _LEAST_IN_STRATUM = 40, 4, 100
_PILOT_COLUMNS = 2 * SPAN


class Layout(NamedTuple):
    """Each gene's SNPs, and its ends on one axis through all chromosomes."""

    snps: Groups
    starts: np.ndarray
    ends: np.ndarray


def spans(columns: int) -> list[range]:
    return in_pieces(range(columns), SPAN)


def _bands(values: np.ndarray, count: int) -> np.ndarray:
    """Which of `count` equal parts each value falls in."""
    return np.argsort(np.argsort(values, kind="stable")) * count // len(values)


def rank_within(strata: np.ndarray, evidence: Null, tie_break: Null | None) -> Null:
    """-log of each gene's rank quantile in its stratum."""
    held = np.bincount(strata)
    genes = Groups.of_sizes(held, np.argsort(strata, kind="stable"))
    tables = np.log((held[:, None] + 1) / np.arange(held.max() + 1).clip(min=1)).astype(np.float32)

    def scores(span: range) -> np.ndarray:
        values = evidence(span)
        second, work = tie_break(span) if tie_break else values, work_space(held.max())
        return rank_scores(values, second, genes.starts, genes.members, tables, work)

    return scores


def linkage(scores: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The sum of each gene's covariances, over these columns, with the genes near it."""
    middles = (starts + ends) // 2
    order = np.argsort(middles, kind="stable")
    first = np.searchsorted(middles[order], starts - LOCUS)
    last = np.searchsorted(middles[order], ends + LOCUS, "right")
    total, mean = np.zeros(len(starts)), scores.mean(axis=0, dtype=np.float64)
    for column in scores:
        own = column - mean
        running = np.r_[0, np.cumsum(own[order])]
        total += own * (running[last] - running[first] - own)
    return total / len(scores)


def choose_strata(sizes: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Equal bands by number of SNPs, each cut into equal bands by linkage."""
    count = max(1, min(_STRATA, len(sizes) // _LEAST_IN_STRATUM))
    by_linkage = min(_LINKAGE_BANDS, math.isqrt(count))
    strata = _bands(sizes, count // by_linkage) * by_linkage
    for band in np.unique(strata):
        inside = strata == band
        strata[inside] += _bands(linked[inside], by_linkage)
    return strata


def ranked(evidence: Null, tie_break: Null | None, genes: Layout, columns: int) -> Null:
    """Ranks among genes that are as likely to catch signal by chance.

    A gene with more SNPs has more chances of its own. A gene linked to many others catches theirs.
    """
    sizes = genes.snps.sizes
    pilot = rank_within(choose_strata(sizes, sizes), evidence, tie_break)
    scores = np.vstack([pilot(span) for span in spans(min(columns, _PILOT_COLUMNS))])
    strata = choose_strata(sizes, linkage(scores, genes.starts, genes.ends))
    return rank_within(strata, evidence, tie_break)


def shuffled(
    name: str, chi2: np.ndarray, layout: Layout, columns: int, entropy: tuple[int, ...]
) -> Null:
    """`gene`, `snp` or `rotate`: they move the observed chi-squares of the SNPs in genes."""
    snps, genes = layout.snps.compact()
    values = chi2[snps].astype(np.float32)
    observed = genes.maxima(values)
    twice, descending = np.tile(values, 2), -np.sort(-values)

    def scores(span: range) -> np.ndarray:
        rng, rows = generator(entropy, span.start // SPAN, 1), len(span)
        if name == "gene":
            drawn = rng.permuted(np.tile(observed, (rows, 1)), axis=1)
        elif name == "snp":
            drawn = shuffled_maxima(descending, genes.starts, genes.members, rng, rows)
        else:
            offsets = rng.integers(len(values), size=rows)
            drawn = rotated_maxima(twice, genes.starts, genes.members, offsets)
        if span.start == 0:
            drawn[0] = observed
        return drawn

    return ranked(scores, None, layout, columns) if name in RANKED else scores


@dataclass(frozen=True)
class Evidence:
    """What the nulls draw on. Only those in FROM_REPLICATES call the gene matrices."""

    genes: Layout
    columns: int
    entropy: tuple[int, ...]
    snp_chi2: np.ndarray
    gene_p: Null
    gene_chi2: Null

    def null(self, name: str) -> Null:
        if name == "sample":
            return self.gene_chi2
        if name == "ranked":
            return ranked(lambda span: -self.gene_p(span), self.gene_chi2, self.genes, self.columns)
        return shuffled(name, self.snp_chi2, self.genes, self.columns, self.entropy)

    def scorer(self, name: str, sets: Groups, weight: float) -> Enrichment:
        shares = locus_shares(sets, self.genes.starts, self.genes.ends) if name in RANKED else None
        return Enrichment(sets, len(self.genes.snps), weight, shares)

    def test(self, name: str, scorer: Enrichment) -> Significance:
        """The whole test in memory, for simulations."""
        null = self.null(name)
        scores = np.vstack([scorer.scores(null(span)) for span in spans(self.columns)])
        return significance(scores[0], lambda: [scores[1:]])


def columns_of(matrix: np.ndarray) -> Null:
    """From a matrix of genes x columns."""
    return lambda span: np.ascontiguousarray(matrix[:, span.start : span.stop].T)

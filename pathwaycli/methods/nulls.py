"""Gene scores under each null of the enrichment test.

A null maps a span of columns to float32 scores, columns x genes. Column 0 is the observed data.
"""

from collections.abc import Callable

import numpy as np

from pathwaycli.kernels.enrichment import rank_scores, rotated_maxima, shuffled_maxima
from pathwaycli.methods.groups import Groups

Null = Callable[[range], np.ndarray]

RANKED = ("ranked", "rotate")  # These score by rank, and count a locus once.
SPAN = 256  # Columns scored together. Seeds are tied to it.
_STRATA, _LEAST_IN_STRATUM = 20, 100


def spans(columns: int) -> list[range]:
    return [range(first, min(first + SPAN, columns)) for first in range(0, columns, SPAN)]


def ranked(evidence: Null, tie_break: Null | None, sizes: np.ndarray) -> Null:
    """-log of each gene's rank quantile among genes with a like number of SNPs."""
    count = max(1, min(_STRATA, len(sizes) // _LEAST_IN_STRATUM))
    strata = (np.argsort(np.argsort(sizes, kind="stable")) * count // len(sizes)).astype(np.uint32)
    held = np.bincount(strata)
    tables = np.log((held[:, None] + 1) / np.arange(held.max() + 1).clip(min=1)).astype(np.float32)

    def scores(span: range) -> np.ndarray:
        values = evidence(span)
        return rank_scores(values, tie_break(span) if tie_break else values, strata, tables)

    return scores


def shuffled(name: str, chi2: np.ndarray, genes: Groups, entropy: tuple[int, ...]) -> Null:
    """`gene`, `snp` or `rotate`: they move the observed chi-squares of the SNPs in genes."""
    snps, genes = genes.compact()
    values = chi2[snps].astype(np.float32)
    observed = np.maximum.reduceat(values[genes.members], genes.starts[:-1])
    twice, descending = np.tile(values, 2), -np.sort(-values)

    def scores(span: range) -> np.ndarray:
        seeds = np.random.SeedSequence(entropy, spawn_key=(span.start // SPAN, 1))
        rng, rows = np.random.Generator(np.random.PCG64(seeds)), len(span)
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

    return ranked(scores, None, genes.sizes) if name in RANKED else scores

"""ARTP as Yu 2009 and docs/methods.md word it: slow, and with nothing from the package."""

from bisect import bisect_right
from fractions import Fraction
from math import prod

import numpy as np


def paper_cuts(size, steps):
    return sorted({min(size, j * max(1, size // 20)) for j in range(1, steps + 1)})


def share_at_or_below(values):
    ordered = sorted(values)
    return [Fraction(bisect_right(ordered, value), len(values)) for value in values]


def classic(p, cuts):
    """Every column's adjusted p, and column 0's winning cut, in exact arithmetic."""
    columns = [sorted(map(Fraction, column)) for column in zip(*p, strict=True)]
    shares = [share_at_or_below([prod(column[:cut]) for column in columns]) for cut in cuts]
    observed = [share[0] for share in shares]
    min_p = [min(column) for column in zip(*shares, strict=True)]
    return share_at_or_below(min_p), cuts[observed.index(min(observed))]


def with_tails(p, cuts):
    """Every column's P and P_TAIL under the default method."""
    columns = p.shape[1]
    shares = []
    for cut in cuts:
        w = -np.log(np.sort(p, axis=0)[:cut]).sum(axis=0)
        share = (w[None, :] >= w[:, None] - 1e-10).mean(axis=1)
        fitted = np.sort(w)[::-1][9:250]
        # The nine best are censored at the tenth.
        excess = fitted - fitted[-1]
        scale = max(1, (excess.sum() + 9 * excess[0]) / (len(fitted) - 1))
        beyond = w > fitted[0] + 1e-10
        share[beyond] = 10 / columns * np.exp((fitted[0] - w[beyond]) / scale)
        shares.append(share)
    min_p = np.min(shares, axis=0)
    counted = (min_p[None, :] <= min_p[:, None] * (1 + 1e-10)).mean(axis=1)
    tenth = np.sort(min_p)[9]
    return counted, np.where(min_p < tenth * (1 - 1e-10), 10 / columns * min_p / tenth, counted)

"""From statistics to -log p, which never underflows, and from there to the tables' columns."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np
from scipy import special

from pathwaycli.kernels.truncation import STEP, Z_STEPS, add_weighted, share_logs

_UNDERFLOW = 690  # exp(-690) is about 1e-300.
MEDIAN_CHI2 = special.ndtri(0.75) ** 2
_LARGEST_Z = 64  # Tables reach at least this far, and go on in a straight line.
FLOOR_HITS = 10
MOST_Z = 10_000  # A file's larger ones are faults, and their squares could overflow.


def normal_neg_log_p(z: np.ndarray) -> np.ndarray:
    return np.maximum(0, -np.log(2) - special.log_ndtr(-np.abs(z)))


def normal_z(neg_log: np.ndarray) -> np.ndarray:
    """The size of a standard normal variable with this two-sided p."""
    return np.abs(special.ndtri_exp(-np.log(2) - neg_log))


def t_neg_log_p(r_squared: np.ndarray, df: int) -> np.ndarray:
    """Student's two-sided test of a squared partial correlation."""
    r2 = np.minimum(r_squared, 1 - 1e-15)
    half = df / 2
    result = np.empty(len(r2))
    near = df * r2 < 1  # Here 1 - r2 would round r2 away.
    result[near] = -np.log1p(-special.betainc(0.5, half, r2[near]))
    result[~near] = -np.log(np.maximum(special.betainc(half, 0.5, 1 - r2[~near]), 1e-305))
    # The incomplete beta function's expansion for small p. Three terms give nine digits here.
    far = result > _UNDERFLOW
    r2 = r2[far]
    odds = (r2 - 1) / r2
    series = 1 + odds / (2 * (half + 1)) * (1 + 3 * odds / (2 * (half + 2)))
    result[far] = special.betaln(half, 0.5) - half * np.log1p(-r2) - np.log(series / half / r2**0.5)
    return result


def inflation(neg_log: np.ndarray) -> float:
    """The genomic inflation factor: the median chi-square over its null value."""
    return float(normal_z(np.median(neg_log)) ** 2 / MEDIAN_CHI2)


def deflate(neg_log: np.ndarray, factor: float) -> np.ndarray:
    """-log p after each chi-square is divided by `factor`."""
    return neg_log if factor == 1 else normal_neg_log_p(normal_z(neg_log) / factor**0.5)


def probabilities(neg_log: np.ndarray) -> np.ndarray:
    """p-values as floats. Any that a float cannot hold is a Decimal, in an array of objects."""
    p = np.exp(-neg_log)
    if len(tiny := np.flatnonzero(neg_log > _UNDERFLOW)):
        p = p.astype(object)
        p[tiny] = [Decimal(-value).exp() for value in neg_log[tiny]]
    return p


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    worst_first = np.argsort(-p, kind="stable")
    q = np.empty(len(p))
    q[worst_first] = np.minimum.accumulate(p[worst_first] * len(p) / np.arange(len(p), 0, -1))
    return q


def monte_carlo(
    reached: np.ndarray, perms: int | np.ndarray, q: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The columns that follow from how many columns, the observed one too, reached a statistic."""
    p = reached / (perms + 1)
    return {
        "P": p,
        "P_SE": np.sqrt(p * (1 - p) / perms),
        "Q": benjamini_hochberg(p) if q is None else q,
        "N_PERM": np.full(len(p), perms),
        "AT_FLOOR": (reached - 1 < FLOOR_HITS).astype(np.int64),
    }


def _restated(z: np.ndarray, table: np.ndarray, dtype: type) -> np.ndarray:
    padded = np.zeros((1, z.size + -z.size % STEP), np.float32)
    padded[0, : z.size].reshape(z.shape)[...] = z
    out: np.ndarray = np.zeros(padded.shape, dtype)
    add_weighted(padded, table, np.ones(1), np.zeros(1, int), out)
    return out[0, : z.size].reshape(z.shape)


@dataclass(frozen=True)
class Scale:
    """What the values of a float32 matrix mean: z-scores or p-values, and -log p of each."""

    table: np.ndarray
    are_z: bool

    @staticmethod
    def _grid(largest: float) -> np.ndarray:
        """The z-scores at which a table gives -log p."""
        return np.arange(int(largest * Z_STEPS) + 1) / Z_STEPS

    @staticmethod
    def normal(people: int = 0) -> "Scale":
        return Scale(normal_neg_log_p(Scale._grid(np.sqrt(people + _LARGEST_Z**2))), are_z=True)

    @staticmethod
    def of_correlations(df: int) -> "Scale":
        """For z = r * sqrt(df + 1), with r a partial correlation."""
        return Scale(t_neg_log_p(Scale._grid(np.sqrt(df + 1)) ** 2 / (df + 1), df), are_z=True)

    @staticmethod
    def of_reference(df: int) -> "Scale":
        """The same up to r = 0.7, and then unbounded: the study is larger than its reference."""
        table = Scale.of_correlations(df).table
        z = normal_z(table[: int(0.7 * len(table))])
        beyond = z[-1] + (z[-1] - z[-2]) * np.arange(1, _LARGEST_Z * Z_STEPS)
        return Scale(normal_neg_log_p(np.r_[z, beyond]), are_z=True)

    @staticmethod
    @lru_cache(maxsize=8)
    def named(kind: str, size: int) -> "Scale":
        kinds = {"normal": Scale.normal, "correlation": Scale.of_correlations}
        return (kinds | {"reference": Scale.of_reference})[kind](size)

    @staticmethod
    def of_shares(columns: int) -> "Scale":
        return Scale(share_logs(columns), are_z=False)

    @cached_property
    def normal_table(self) -> np.ndarray:
        """The standard normal z with the same p as each entry."""
        return normal_z(self.table)

    def neg_log_p(self, z: np.ndarray) -> np.ndarray:
        assert self.are_z
        return np.abs(_restated(z, self.table, np.float64))

    def chi_square(self, z: np.ndarray) -> np.ndarray:
        """On one degree of freedom, with the same p."""
        return np.square(_restated(z, self.normal_table, np.float32))

    def size_of(self, neg_log: np.ndarray) -> np.ndarray:
        """The |z| with this -log p."""
        steps = np.interp(neg_log, self.table, np.arange(len(self.table)))
        beyond = (neg_log - self.table[-1]).clip(min=0) / (self.table[-1] - self.table[-2])
        return (steps + beyond) / Z_STEPS

    def deflate(self, z: np.ndarray, factor: float) -> np.ndarray:
        """z-scores whose chi-squares have been divided by `factor`."""
        return np.sign(z) * self.size_of(deflate(self.neg_log_p(z), factor))

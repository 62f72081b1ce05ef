"""The adaptive rank truncated product (Yu 2009), for SNPs in genes and for genes in pathways."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pathwaycli.kernels.counting import work_space
from pathwaycli.kernels.jit import aligned_matrix
from pathwaycli.kernels.ranks import min_p
from pathwaycli.kernels.truncation import cut_sums
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale

BLOCK = 128  # Columns made and combined together. Seeds are tied to it.
GENE_STEPS, PATHWAY_STEPS = 5, 10
_ARENA_SLACK = 4 * 10**6  # Values that may lie unused, outside a batch's budget.

# Column 0 of a group: the cut that won, the columns that reached its MinP, -log P_TAIL, and B.
OBSERVED = np.dtype([("cut", "<i8"), ("reached", "<i8"), ("strength", "<f8"), ("perms", "<i8")])


def count_blocks(columns: int) -> int:
    return -(-columns // BLOCK)


def choose_cuts(
    sizes: np.ndarray, given: Sequence[int] | None, steps: int, classic: bool
) -> Groups:
    """Each group's cuts: those given, or the paper's with the cut 1 unless `classic`."""

    def cuts(size: int) -> np.ndarray:
        usual = [step * max(1, size // 20) for step in range(1, steps + 1)] + [1] * (not classic)
        return np.unique(np.minimum(given or usual, size))

    by_size = {size: cuts(size) for size in set(sizes.tolist())}
    return Groups.of([by_size[size] for size in sizes.tolist()])


@dataclass(frozen=True)
class Finished:
    """A row per group."""

    p: np.ndarray
    p_tail: np.ndarray
    best: np.ndarray  # The largest |z|, or minus the smallest p.
    observed: np.ndarray


class Arena:
    """Memory for the sums of one test after another: fresh pages cost as much as filling them."""

    def __init__(self) -> None:
        self._held = np.empty((0, 0))

    def matrix(self, rows: int, columns: int) -> np.ndarray:
        if not 0 <= self._held.size - rows * columns <= _ARENA_SLACK:
            self._held = np.empty((0, 0))  # Freed first.
            self._held = aligned_matrix(rows, columns, np.float64)
        return self._held.reshape(-1)[: rows * columns].reshape(rows, columns)


class Artp:
    """The test of some groups of rows. Add every block of columns, then finish every group.

    Different blocks, and then different groups, may run on different threads.
    """

    def __init__(
        self, groups: Groups, cuts: Groups, scale: Scale, columns: int, tail: bool, arena: Arena
    ) -> None:
        self._groups, self._cuts, self._scale, self._tail = groups, cuts, scale, tail
        padded = count_blocks(columns) * BLOCK
        self._sums = arena.matrix(len(cuts.members), padded)
        self._best = aligned_matrix(len(groups), padded, np.float32)
        self._columns = columns

    @staticmethod
    def bytes_needed(cuts: Groups, columns: int) -> np.ndarray:
        return (8 * cuts.sizes + 4) * count_blocks(columns) * BLOCK

    def add_block(self, block: int, values: np.ndarray) -> None:
        scale, groups, cuts = self._scale, self._groups, self._cuts
        cut_sums(
            values, scale.table, scale.are_z, groups.starts, groups.members,
            cuts.starts, cuts.members, block * BLOCK, self._sums, self._best,
        )  # fmt: skip

    def finish(self, groups: range) -> Finished:
        p, p_tail = np.empty((2, len(groups), self._columns), np.float32)
        observed, work = np.empty(len(groups), OBSERVED), work_space(self._columns)
        for row, group in enumerate(groups):
            sums = self._sums[self._cuts.starts[group] : self._cuts.starts[group + 1]]
            winner, reached, strength = min_p(sums, self._tail, work, p[row], p_tail[row])
            observed[row] = self._cuts[group][winner], reached, strength, self._columns - 1
        return Finished(
            p, p_tail, self._best[groups.start : groups.stop, : self._columns], observed
        )

"""Lists of row numbers, stored end to end: the SNPs of genes, the genes of pathways."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Groups:
    starts: np.ndarray
    members: np.ndarray

    @staticmethod
    def of_sizes(sizes: Sequence[int] | np.ndarray, members: np.ndarray) -> "Groups":
        return Groups(np.r_[0, np.cumsum(sizes)].astype(np.int64), members.astype(np.int32))

    @staticmethod
    def of(lists: Sequence[np.ndarray]) -> "Groups":
        return Groups.of_sizes([len(members) for members in lists], np.concatenate(lists))

    @staticmethod
    def singletons(count: int) -> "Groups":
        return Groups.of_sizes(np.ones(count), np.arange(count))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, group: int) -> np.ndarray:
        return self.members[self.starts[group] : self.starts[group + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.members[start:stop] for start, stop in pairwise(self.starts.tolist()))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def part(self, span: range) -> "Groups":
        starts = self.starts[span.start : span.stop + 1]
        return Groups(starts - starts[0], self.members[starts[0] : starts[-1]])

    def take(self, groups: np.ndarray) -> "Groups":
        sizes = self.starts[groups + 1] - self.starts[groups]
        return Groups.of_sizes(sizes, self.members[spans(self.starts[groups], sizes)])

    def union(self, groups: np.ndarray) -> np.ndarray:
        """The distinct members of these groups, in order."""
        return distinct(self.take(groups).members)

    def maxima(self, values: np.ndarray) -> np.ndarray:
        """The largest value among each group's members."""
        return np.maximum.reduceat(values[self.members], self.starts[:-1])

    def compact(self) -> tuple[np.ndarray, "Groups"]:
        """The distinct members, and these groups as places among them."""
        rows = distinct(self.members)
        place = np.empty(rows[-1] + 1, np.int32)
        place[rows] = np.arange(len(rows))
        return rows, Groups(self.starts, place[self.members])

    def batches(self, group_costs: np.ndarray, member_cost: int, budget: int) -> list[range]:
        """Runs of groups within `budget`, paying once for a shared member. None is empty."""
        last_batch = np.full(self.members.max() + 1, -1)
        firsts, spent = [0], 0
        for group, (members, own) in enumerate(zip(self, group_costs.tolist(), strict=True)):
            cost = own + member_cost * np.count_nonzero(last_batch[members] != len(firsts))
            if spent + cost > budget and group > firsts[-1]:
                firsts.append(group)
                spent, cost = 0, own + member_cost * len(members)
            last_batch[members] = len(firsts)
            spent += cost
        return [range(*ends) for ends in pairwise([*firsts, len(self)])]


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges that begin at `starts`, end to end."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())


def distinct(rows: np.ndarray) -> np.ndarray:
    """np.unique for row numbers, without its sort."""
    if 200 * len(rows) < rows.max():  # For a few among millions, the sort is faster.
        return np.unique(rows).astype(np.int64)
    seen = np.zeros(rows.max() + 1, bool)
    seen[rows] = True
    return np.flatnonzero(seen)


def runs_of(values: np.ndarray) -> list[slice]:
    """The stretches of equal neighbours."""
    bounds = [0, *(np.flatnonzero(np.diff(values)) + 1).tolist(), len(values)]
    return [slice(*ends) for ends in pairwise(bounds)]

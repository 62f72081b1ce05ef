"""ARTP over groups of a source's rows, on all threads and within a memory budget."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pathwaycli.methods.artp import Artp, Finished, count_blocks
from pathwaycli.methods.groups import Groups, split_evenly
from pathwaycli.study.source import Source
from pathwaycli.workers import Workers

_FINISHED_VALUES = 2**17  # Groups are finished a few at a time, so that their rows stay in cache.


@dataclass(frozen=True)
class Combination:
    source: Source
    groups: Groups
    cuts: Groups
    columns: int
    classic: bool
    keep_groups: Callable[[np.ndarray, Finished], None]  # Takes groups and their results.
    keep_rows: Callable[[np.ndarray, int, np.ndarray], None] | None = None  # Rows, block, values.

    def batches(self, budget: int) -> list[range]:
        """Runs of groups that can be tested within `budget` bytes."""
        costs = Artp.bytes_needed(self.cuts, self.columns)
        return self.groups.batches(costs, self.source.row_bytes, budget)

    def run(self, batch: range, workers: Workers) -> np.ndarray:
        """Test these groups, and return what they show in column 0."""
        rows, groups = self.groups.part(batch).compact()
        test = Artp(
            groups, self.cuts.part(batch), self.source.scale, self.columns, not self.classic
        )
        read = self.source.open(rows)

        def add(block: int) -> None:
            values = read(block)
            test.add_block(block, values)
            if self.keep_rows:
                self.keep_rows(rows, block, values)

        def finish(part: slice) -> np.ndarray:
            finished = test.finish(range(len(batch))[part])
            self.keep_groups(np.array(batch[part]), finished)
            return finished.observed

        workers.map(add, range(count_blocks(self.columns)))
        parts = split_evenly(len(batch), max(1, _FINISHED_VALUES // self.columns))
        return np.concatenate(workers.map(finish, parts))

"""ARTP over groups of a source's rows, on all threads and within a memory budget."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from pathwaycli.methods.artp import Arena, Artp, Finished
from pathwaycli.methods.groups import Groups
from pathwaycli.pieces import split_evenly
from pathwaycli.study.source import Source, blocks_of, stretches
from pathwaycli.workers import Workers

KeepGroups = Callable[[np.ndarray, Finished], None]  # Takes groups and their results.
KeepRows = Callable[[np.ndarray, int, np.ndarray], None]  # Takes rows, a block and its values.

_FINISHED_VALUES = 2**17  # Groups are finished a few at a time, so that their rows stay in cache.
_FINISHING_BYTES = 72  # For each column, on each thread.


@dataclass(frozen=True)
class Combination:
    source: Source
    groups: Groups
    cuts: Groups
    columns: int
    classic: bool
    most_bytes: int | None = None  # Small batches are faster for rows that are cheap to fetch.
    arena: Arena = field(default_factory=Arena)

    def least_memory(self) -> tuple[int, int]:
        """The bytes that the costliest group needs, and its size. It must fit whole.

        A batch gets half of the memory, finishing it an eighth, and the source may keep a quarter.
        """
        sizes = self.groups.sizes
        needs = Artp.bytes_needed(self.cuts, self.columns) + sizes * self.source.row_bytes
        return int(needs.max() + _FINISHING_BYTES * self.columns) * 4 // 3, sizes[needs.argmax()]

    def check_memory(self, workers: Workers) -> None:
        needed, size = self.least_memory()
        workers.require(needed, f"{self.columns - 1:,} replicates of a gene or set of {size:,}")

    def _batches(self, workers: Workers) -> list[range]:
        self.check_memory(workers)
        costs = Artp.bytes_needed(self.cuts, self.columns)
        budget = min(workers.spare_bytes // 2, self.most_bytes or workers.spare_bytes)
        return self.groups.batches(costs, self.source.row_bytes, budget)

    def _run_batch(
        self,
        batch: range,
        workers: Workers,
        keep_groups: KeepGroups | None,
        keep_rows: KeepRows | None,
    ) -> np.ndarray:
        rows, groups = self.groups.part(batch).compact()
        cuts, scale = self.cuts.part(batch), self.source.scale
        test = Artp(groups, cuts, scale, self.columns, not self.classic, self.arena)

        def add_blocks(span: range) -> None:
            read = self.source.open(rows, span)

            def add(block: int) -> None:
                values = read(block)
                test.add_block(block, values)
                if keep_rows:
                    keep_rows(rows, block, values)

            workers.map(add, blocks_of(span))

        def finish(part: slice) -> np.ndarray:
            finished = test.finish(range(len(batch))[part])
            if keep_groups:
                keep_groups(np.array(batch[part]), finished)
            return finished.observed

        for span in stretches(self.columns):
            add_blocks(span)
        parts = split_evenly(len(batch), max(1, _FINISHED_VALUES // self.columns))
        waves = workers.split(8).waves(parts, _FINISHING_BYTES * self.columns, len(parts))
        return np.concatenate([found for wave in waves for found in workers.map(finish, wave)])

    def run(
        self,
        workers: Workers,
        keep_groups: KeepGroups | None = None,
        keep_rows: KeepRows | None = None,
        progress: Callable[[list[range]], Iterable[range]] = iter,
    ) -> np.ndarray:
        """Test every group, and return what they show in column 0."""
        batches = progress(self._batches(workers))
        return np.concatenate(
            [self._run_batch(b, workers, keep_groups, keep_rows) for b in batches]
        )

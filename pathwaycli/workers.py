"""The threads and the memory that a run may use."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from threadpoolctl import threadpool_limits

from pathwaycli.options import MAX_DEFAULT_THREADS, Run

T = TypeVar("T")
R = TypeVar("R")

_RESERVED_MB = 500  # Python, its libraries and the tables of SNPs.
_LEAST_BYTES = 16 * 10**6


@dataclass(frozen=True)
class Workers:
    threads: int
    spare_bytes: int
    _pool: ThreadPoolExecutor | None

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Results in order. Each thread takes a few stretches of items, to keep overhead low."""
        if self._pool is None:
            return [function(item) for item in items]
        step = max(1, len(items) // (16 * self.threads))
        stretches = [items[first : first + step] for first in range(0, len(items), step)]
        done = self._pool.map(lambda stretch: [function(item) for item in stretch], stretches)
        return [result for results in done for result in results]

    def share(self) -> "Workers":
        """What one task of a `map` may use: its own thread, and its part of the memory."""
        return Workers(1, self.spare_bytes // self.threads, None)

    def waves(self, items: Sequence[T], item_bytes: int) -> list[Sequence[T]]:
        """Runs of items to `map` in turn, so that those under way fit the spare memory."""
        affordable = max(1, self.spare_bytes // item_bytes)
        step = affordable if affordable < self.threads else 4 * self.threads
        return [items[first : first + step] for first in range(0, len(items), step)]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def start_workers(run: Run) -> Iterator[Workers]:
    threads = run.threads or min(_usable_cores(), MAX_DEFAULT_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        # A threaded BLAS sums in an order that depends on its thread count.
        with threadpool_limits(1):
            yield Workers(threads, max(_LEAST_BYTES, (run.memory - _RESERVED_MB) * 10**6), pool)
    finally:
        pool.shutdown(cancel_futures=True)

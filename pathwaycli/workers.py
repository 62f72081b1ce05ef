"""The threads and the memory that a run may use."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from threadpoolctl import threadpool_limits

from pathwaycli.errors import PathwayError
from pathwaycli.machine import Machine, startable_threads
from pathwaycli.options import Run
from pathwaycli.pieces import in_pieces

log = logging.getLogger(__name__)

T = TypeVar("T")
R = TypeVar("R")

_RESERVED_MB = 370  # Python and its libraries.
_LEAST_BYTES = 16 * 10**6  # To work in.
_THREAD_MB = 15  # Its scratch space, and what malloc keeps of it.
_MOST_AHEAD = 3  # One thread fetches no faster than so many can work.
_SPARE_THREADS = 2  # For the progress bar, and for the user's next command.


@dataclass
class Workers:
    threads: int
    megabytes: int  # For the whole run.
    spare_bytes: int  # What is left of them for batches.
    _pool: ThreadPoolExecutor | None
    _shares: int = 1  # Of the run's spare memory, of which this is one.
    _remedy: str = "Raise --memory"

    def require(self, size: int, what: str) -> None:
        if size > self.spare_bytes:
            needed = self.megabytes + (size - self.spare_bytes) * self._shares / 1e6
            raise PathwayError(
                f"{what} need about {math.ceil(needed / 100) * 100:,} MB, and the run has "
                f"{self.megabytes:,}. {self._remedy}."
            )

    def reserve(self, size: int, what: str) -> None:
        """Set memory aside for the rest of the run."""
        self.require(size + _LEAST_BYTES, what)
        self.spare_bytes -= size

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Set memory aside for a while."""
        self.spare_bytes -= size
        try:
            yield
        finally:
            self.spare_bytes += size

    def split(self, shares: int) -> "Workers":
        """The same threads with a share of the memory."""
        return replace(self, spare_bytes=self.spare_bytes // shares, _shares=self._shares * shares)

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Results in order. Each thread takes a few stretches of items, to keep overhead low."""
        if self._pool is None:
            return [function(item) for item in items]
        step = max(1, len(items) // (16 * self.threads))
        futures: list[Future[list[R]]] = []
        try:
            for stretch in in_pieces(items, step):
                futures.append(self._pool.submit(list, map(function, stretch)))
            return [result for future in futures for result in future.result()]
        finally:  # After a failure, nothing may still be writing to the caller's files.
            wait([future for future in futures if not future.cancel()])

    def stream(self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """`map` for items that are too many to hold. The caller's thread fetches them."""
        if self._pool is None:
            yield from map(function, items)
            return
        under_way: deque[Future[R]] = deque()
        for item in items:
            under_way.append(self._pool.submit(function, item))
            if len(under_way) > min(self.threads, _MOST_AHEAD):
                yield under_way.popleft().result()
        yield from (future.result() for future in under_way)

    def share(self) -> "Workers":
        """What one task of a `map` may use: its own thread, and its part of the memory."""
        return replace(self.split(self.threads), threads=1, _pool=None)

    def waves(self, items: Sequence[T], item_bytes: int, each: int = 4) -> list[Sequence[T]]:
        """Runs of items to `map` in turn, so that those under way fit the spare memory.

        If it has room for all threads, a run has so many items for `each`.
        """
        affordable = max(1, self.spare_bytes // item_bytes)
        step = affordable if affordable < self.threads else each * self.threads
        return in_pieces(items, step)


def _choose_threads(run: Run, machine: Machine) -> int:
    wanted = run.threads or machine.threads()
    if run.scheduler:  # --threads is meant for its workers, and this may be a login node.
        wanted = min(wanted, machine.threads())
    threads = max(1, startable_threads(wanted + _SPARE_THREADS) - _SPARE_THREADS)
    if threads < wanted:
        log.warning(f"The system's limits (ulimit -u) leave {threads} of {wanted} threads.")
    return threads


@contextmanager
def start_workers(run: Run) -> Iterator[Workers]:
    threads = _choose_threads(run, machine := Machine())
    megabytes = run.memory or machine.megabytes(threads)
    if megabytes > (most := machine.most_megabytes(threads)):
        log.warning(f"--memory is {megabytes:,} MB, and this machine allows about {most:,}.")
    pool = ThreadPoolExecutor(threads)
    try:
        # A threaded BLAS sums in an order that depends on its thread count.
        with threadpool_limits(1):
            workers = Workers(threads, megabytes, megabytes * 10**6, pool if threads > 1 else None)
            if not run.memory and megabytes == most:
                workers._remedy = "The limits here allow no more: run in a larger job"
            reserved = _RESERVED_MB + _THREAD_MB * threads
            workers.reserve(reserved * 10**6, f"Python, its libraries and {threads} threads")
            yield workers
    finally:
        pool.shutdown(cancel_futures=True)

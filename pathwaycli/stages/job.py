"""What every stage works with."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pandas as pd

from pathwaycli.formats.output import write_table
from pathwaycli.options import Run
from pathwaycli.store import Store
from pathwaycli.workers import Workers, start_workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    run: Run
    store: Store
    workers: Workers

    def write(self, table: pd.DataFrame, suffix: str) -> None:
        write_table(table, self.run.path(suffix))
        log.info(f"Wrote {self.run.path(suffix)} ({len(table):,} rows).")


@contextmanager
def start_job(run: Run | None) -> Iterator[Job]:
    run = run or Run()
    store = Store(run.store or run.path("store"))
    with start_workers(run) as workers:
        log.info(f"Store {store.path}, {workers.threads} threads, {run.memory:,} MB.")
        yield Job(run, store, workers)

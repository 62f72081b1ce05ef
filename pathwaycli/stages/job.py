"""What every stage works with."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import pandas as pd

from pathwaycli.formats.output import table_text, whole_file
from pathwaycli.options import Run
from pathwaycli.store import Store
from pathwaycli.workers import Workers, start_workers

log = logging.getLogger(__name__)

_RESULTS = ("genes.tsv", "pathways.tsv", "enrich.tsv", "matrix.gene.tsv", "matrix.snp.tsv")


class Job:
    """Its output files replace the earlier ones together, once all are written."""

    def __init__(self, run: Run, store: Store, workers: Workers, outputs: ExitStack) -> None:
        self.run, self.store, self.workers = run, store, workers
        self._outputs, self._written, self._outdated = outputs, set[str](), set[str]()

    @contextmanager
    def output(self, suffix: str, mode: str = "w") -> Iterator[IO[Any]]:
        self._written.add(suffix)
        with self._outputs.enter_context(whole_file(self.run.path(suffix), mode)) as file:
            yield file

    def write(self, table: pd.DataFrame, suffix: str) -> None:
        with self.output(suffix) as file:
            file.writelines(table_text(table))
        log.info(f"Output: {self.run.path(suffix)} ({len(table):,} rows).")

    def outdate(self, *suffixes: str) -> None:
        """Note that these results, or all, no longer follow from the others."""
        self._outdated.update(suffixes or _RESULTS)

    def warn_of_leftovers(self) -> None:
        paths = map(self.run.path, sorted(self._outdated - self._written))
        if leftovers := ", ".join(filter(os.path.exists, paths)):
            log.warning(f"Left from an earlier run, and not matching this one: {leftovers}.")


@contextmanager
def start_job(run: Run | None) -> Iterator[Job]:
    run = run or Run()
    store = Store(run.store or run.path("store"))
    with ExitStack() as outputs, start_workers(run) as workers:
        log.info(f"{workers.threads} threads, {run.memory:,} MB.")
        job = Job(run, store, workers, outputs)
        yield job
    job.warn_of_leftovers()

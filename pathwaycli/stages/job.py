"""What every stage works with."""

import hashlib
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import pandas as pd

from pathwaycli.cluster import check_installed
from pathwaycli.errors import PathwayError
from pathwaycli.formats.output import table_text, whole_file
from pathwaycli.options import FilePath, Run, require
from pathwaycli.store import Store
from pathwaycli.workers import Workers, start_workers

log = logging.getLogger(__name__)

_TABLES = ("genes.tsv", "pathways.tsv", "enrich.tsv")
_RESULTS = (*_TABLES, "matrix.gene.tsv", "matrix.snp.tsv")


class Job:
    """Its output files replace the earlier ones together, once all are written."""

    def __init__(self, run: Run, store: Store, workers: Workers, outputs: ExitStack) -> None:
        self.run, self.store, self.workers = run, store, workers
        self._outputs, self._written, self._outdated = outputs, set[str](), set[str]()
        self.digests: dict[str, str] = {}  # Of the result tables written, for the run's record.

    @property
    def writes_tables(self) -> bool:
        """In a job array, the first task does."""
        return not self.run.parallel or self.run.parallel[0] == 1

    def progress(self, label: str) -> Callable[[Sequence[Any]], Iterable[Any]]:
        return lambda steps: self.run.progress(steps, label)

    @contextmanager
    def output(self, suffix: str, mode: str = "w") -> Iterator[IO[Any]]:
        self._written.add(suffix)
        file = self._outputs.enter_context(whole_file(self.run.path(suffix), mode))
        yield file
        file.flush()

    def write(self, table: pd.DataFrame, suffix: str) -> None:
        digest, recorded = hashlib.sha256(), suffix in _TABLES
        with self.output(suffix, "wb") as file:
            for piece in map(str.encode, table_text(table, self.workers.stream)):
                file.write(piece)
                if recorded:
                    digest.update(piece)
        if recorded:
            self.digests[suffix] = digest.hexdigest()
        log.info(f"Output: {self.run.path(suffix)} ({len(table):,} rows).")

    def outdate(self, *suffixes: str) -> None:
        """Note that these results, or all, no longer follow from the others."""
        self._outdated.update(suffixes or _RESULTS)

    def warn_of_leftovers(self) -> None:
        paths = map(self.run.path, sorted(self._outdated - self._written))
        if leftovers := ", ".join(filter(os.path.exists, paths)):
            log.warning(f"Left from an earlier run, and not matching this one: {leftovers}.")


def nearest_folder(place: FilePath) -> Path:
    """Where it is, or would be made."""
    place = Path(place).absolute()
    return next(path for path in (place, *place.parents) if path.exists())


def check_disk(size: int, place: FilePath, what: str, remedy: str) -> None:
    if size > (free := shutil.disk_usage(nearest_folder(place)).free):
        raise PathwayError(
            f"{what} {size / 1e9:,.1f} GB for {place}, and {free / 1e9:,.1f} GB are free. {remedy}."
        )


def _protect_inputs(run: Run, groups: Iterable[object]) -> None:
    """From this command, and from a later one on the same --out."""
    outputs = {os.path.realpath(run.path(suffix)) for suffix in ("assoc.tsv", *_TABLES)}
    for value in (value for group in filter(None, groups) for value in vars(group).values()):
        for path in value if isinstance(value, tuple) else [value]:
            if isinstance(path, str | os.PathLike) and os.path.realpath(path) in outputs:
                raise PathwayError(
                    f"{path} is an input, and results would replace it. Change --out."
                )


@contextmanager
def start_job(run: Run | None, *inputs: object, may_be_task: bool = False) -> Iterator[Job]:
    """`inputs` are the groups of options that name files to read."""
    run = run or Run()
    _protect_inputs(run, inputs)
    require(may_be_task or not run.parallel, "Only permute can be a task of --parallel.")
    check_installed(run)
    with (
        Store(run.store or run.path("store")) as store,
        ExitStack() as outputs,
        start_workers(run) as workers,
    ):
        log.info(f"{workers.threads} threads, {workers.megabytes:,} MB.")
        job = Job(run, store, workers, outputs)
        yield job
    job.warn_of_leftovers()

"""What a running command shows: the log, progress bars, and a table on standard output."""

import gc
import logging
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Any

import pathwaycli
from pathwaycli.cli.options import given
from pathwaycli.options import Run

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("pathwaycli")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def _progress_bar(steps: Sequence[Any], label: str) -> Iterable[Any]:
    from tqdm import tqdm

    return tqdm(steps, desc=label, leave=False, bar_format="{l_bar}{bar}| {remaining} left")


@contextmanager
def _logging_to(stream: IO[str]) -> Iterator[None]:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)


def _load_stage(name: str) -> None:
    """The collector would walk the libraries' objects again and again, for a third of a second."""
    gc.disable()
    getattr(pathwaycli, name)
    gc.freeze()
    gc.enable()


@contextmanager
def logged_run(command: str, values: dict[str, Any]) -> Iterator[Run]:
    """Log to standard error and OUT.COMMAND.log. A failed run leaves the earlier log in place."""
    run = given(Run, values) or Run()
    _load_stage(command)
    from pathwaycli.formats.output import whole_file

    if sys.stderr.isatty() and not values["silent"]:
        run = replace(run, progress=_progress_bar)
    task = f".{run.parallel[0]}" if run.parallel else ""
    log.setLevel(logging.INFO)
    logging.raiseExceptions = False  # A full disk is reported once, when the log is closed.
    with (
        nullcontext() if values["silent"] else _logging_to(sys.stderr),
        whole_file(run.path(f"{command}{task}.log")) as file,
        _logging_to(file),
    ):
        started = time.perf_counter()
        log.info(f"pathway {pathwaycli.__version__}, {time.strftime('%Y-%m-%d %H:%M:%S')}")
        log.info(ascii(shlex.join(["pathway", *sys.argv[1:]]))[1:-1])
        with suppress(BrokenPipeError):  # The reader has what it wanted, as with `| head`.
            yield run
        log.info(f"Done in {time.perf_counter() - started:.1f} s.")


def show(table: "pd.DataFrame", values: dict[str, Any]) -> None:
    from pathwaycli.formats.output import table_text

    if values["stdout"]:
        sys.stdout.writelines(table_text(table))

"""What a running command shows: the log, progress bars, and a table on standard output."""

import logging
import shlex
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pathwaycli import __version__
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
def logged_run(command: str, values: dict[str, Any]) -> Iterator[Run]:
    """Log to standard error and OUT.COMMAND.log. A failed run leaves the earlier log in place."""
    from pathwaycli.formats.output import whole_file

    run = given(Run, values) or Run()
    if sys.stderr.isatty() and not values["silent"]:
        run = replace(run, progress=_progress_bar)
    task = f".{run.parallel[0]}" if run.parallel else ""
    with whole_file(run.path(f"{command}{task}.log")) as file:
        handlers = [
            logging.StreamHandler(to) for to in [file, sys.stderr][: 1 if values["silent"] else 2]
        ]
        log.setLevel(logging.INFO)
        for handler in handlers:
            handler.setFormatter(_Formatter())
            log.addHandler(handler)
        started = time.perf_counter()
        try:
            log.info(f"pathway {__version__}, {time.strftime('%Y-%m-%d %H:%M:%S')}")
            log.info(ascii(shlex.join(["pathway", *sys.argv[1:]]))[1:-1])
            with suppress(BrokenPipeError):  # The reader has what it wanted, as with `| head`.
                yield run
            log.info(f"Done in {time.perf_counter() - started:.1f} s.")
        finally:
            for handler in handlers:
                log.removeHandler(handler)


def show(table: "pd.DataFrame", values: dict[str, Any]) -> None:
    from pathwaycli.formats.output import table_text

    if values["stdout"]:
        sys.stdout.writelines(table_text(table))

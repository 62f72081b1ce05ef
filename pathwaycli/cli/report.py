import sys
from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run
from pathwaycli.cli.parsing import Command
from pathwaycli.page import DEFAULT_TOP


@click.command(cls=Command)
@options.page
@options.run
def report(**values: Any) -> None:
    """Write a page of plots, tables and methods for a run.

    Writes OUT.html, one file that opens offline, from whichever stages have run. --figures also
    fills OUT.figures/, and --stdout also prints the page.

    \b
    Examples:
      pathway report --out run
      pathway report --top 20 --figures pdf png --out run
    """
    top = DEFAULT_TOP if values["top"] is None else values["top"]
    with logged_run("report", values) as run:
        page = pathwaycli.report(top=top, figures=list(map(str.lower, values["figures"])), run=run)
    if values["stdout"]:
        sys.stdout.write(page.read_text(encoding="utf-8"))

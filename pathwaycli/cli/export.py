import sys
from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run
from pathwaycli.cli.parsing import Command


@click.command(cls=Command)
@options.matrix
@options.run
def export(**values: Any) -> None:
    """Write a stored matrix of p-values as text.

    Writes OUT.matrix.LEVEL.tsv: a row per gene or SNP, under ID, OBS and R1 to RB.

    \b
    Example:
      pathway export --level gene --id APOE,TOMM40 --out run
    """
    from pathwaycli.formats.lists import read_names

    with logged_run("export", values) as run:
        ids = values["id"] + (read_names(values["id_file"]) if values["id_file"] else [])
        if values["id_file"] and not ids:
            raise pathwaycli.PathwayError(
                f"{values['id_file']} is empty. List a name on each line."
            )
        file = sys.stdout if values["stdout"] else None
        pathwaycli.export(values["level"] or "gene", ids=ids, file=file, run=run)

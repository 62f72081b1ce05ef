from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run, show
from pathwaycli.cli.parsing import Command


@click.command(cls=Command)
@options.study
@options.other_studies
@options.run
def assoc(**values: Any) -> None:
    """Define the study, filter it and test each SNP.

    Writes OUT.assoc.tsv and starts OUT.store.

    \b
    Example:
      pathway assoc --bfile study --pheno p.txt --pheno-name BMI --covar c.txt --out run
    """
    study = options.given(pathwaycli.Study, values)
    if not study:
        raise click.UsageError(
            "Give a study: --bfile, --bfile-list, --sumstats, --meta or --permuted."
        )
    with logged_run("assoc", values) as run:
        table = pathwaycli.assoc(study, run=run)
    show(table, values)

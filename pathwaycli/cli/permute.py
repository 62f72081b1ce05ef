from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run, show
from pathwaycli.cli.parsing import Command


@click.command(cls=Command)
@options.genes
@options.replicates
@options.parallel
@options.study
@options.other_studies
@options.run
def permute(**values: Any) -> None:
    """Map SNPs to genes and make the replicates.

    Writes the SNP and gene matrices to the store. Given a study, it runs assoc first.

    \b
    Example:
      pathway permute --genes genes.txt --perms 10000 --out run
    """
    groups = options.given_groups(values, "study", "genes", "replicates")
    with logged_run("permute", values) as run:
        table = pathwaycli.permute(**groups, run=run)
    if table is not None:
        show(table, values)

from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run, show
from pathwaycli.cli.parsing import Command


@click.command(cls=Command)
@options.simulation
@options.genes
@options.power
@options.run
def simulate(**values: Any) -> None:
    """Make a cohort with a known truth, or measure power.

    Writes OUT.bed, .bim, .fam, .pheno, .genes, .gmt and .truth.tsv. With --replicates it analyses
    that many cohorts instead, and writes OUT.power.tsv.

    \b
    Examples:
      pathway simulate --out sim
      pathway simulate --cases 500 1000 2000 --odds-ratio 1.15 --replicates 200 --out plan
    """
    request = options.given(pathwaycli.Simulation, values)
    groups = options.given_groups(values, "genes", "sets", "replicates")
    test = options.given(pathwaycli.PathwayTest, values)
    with logged_run("simulate", values) as run:
        table = pathwaycli.simulate(request, **groups, test=test, run=run)
    show(table, values)

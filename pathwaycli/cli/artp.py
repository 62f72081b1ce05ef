from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run, show
from pathwaycli.cli.parsing import Command


@click.command(cls=Command)
@options.sets
@options.pathway_test
@options.genes
@options.replicates
@options.study
@options.other_studies
@options.run
def artp(**values: Any) -> None:
    """Test genes and pathways by the adaptive rank truncated product.

    Writes OUT.genes.tsv, OUT.pathways.tsv and OUT.pathways.npy. Given a study or genes, it runs
    the earlier stages first, unless the store holds that very work.

    \b
    Examples:
      pathway artp --sets reactome.gmt --out run
      pathway artp --bfile study --genes genes.txt --sets reactome.gmt --out run
    """
    groups = options.given_groups(values, "study", "genes", "replicates", "sets")
    test = options.given(pathwaycli.PathwayTest, values)
    with logged_run("artp", values) as run:
        results = pathwaycli.artp(**groups, test=test, run=run)
    show(results.genes if results.pathways is None else results.pathways, values)

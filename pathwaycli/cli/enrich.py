from typing import Any

import click

import pathwaycli
from pathwaycli.cli import options
from pathwaycli.cli.console import logged_run, show
from pathwaycli.cli.parsing import Command


@click.command(cls=Command)
@options.sets
@options.enrichment_test
@options.genes
@options.replicates
@options.study
@options.other_studies
@options.run
def enrich(**values: Any) -> None:
    """Test whether a set's genes have more signal than other genes.

    Writes OUT.enrich.tsv and OUT.enrich.npy. Sets need 10 to 500 genes unless you say otherwise.
    Given a study or genes, it runs the earlier stages that its null needs first.

    \b
    Examples:
      pathway enrich --sets reactome.gmt --out run
      pathway enrich --bfile study --genes genes.txt --sets reactome.gmt --null rotate --out run
    """
    groups = options.given_groups(values, "study", "genes", "replicates", "sets")
    test = options.given(pathwaycli.EnrichmentTest, values)
    with logged_run("enrich", values) as run:
        table = pathwaycli.enrich(**groups, test=test, run=run)
    show(table, values)

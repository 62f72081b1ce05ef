"""Genes and SNPs of different genome builds give wrong genes, with no sign in the results."""

import logging

import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.builds import BUILDS, ruled_out
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)


def _possible(
    named: str | None, rows: pd.DataFrame, column: str
) -> tuple[list[str], dict[str, str]]:
    """The builds that an input can have, and the position that rules out each of the others."""
    if named:
        return [named], {}
    past = ruled_out(rows["CHR"].to_numpy(), rows[column].to_numpy())
    # Positions that fit no build are made up, and show nothing.
    return [build for build in BUILDS if build not in past] or list(BUILDS), past


def _describe(builds: list[str], past: dict[str, str], other: str) -> str:
    why = f"{past[other]} is past its chromosome's end in {other}" if past else "named in the file"
    return f"{' or '.join(builds)} ({why})"


def check_builds(
    path: FilePath,
    regions: pd.DataFrame,
    gene_build: str | None,
    snps: pd.DataFrame,
    snp_build: str | None,
) -> None:
    """Stop if no build suits both. The builds given are those that the files name, if any."""
    # Ends are not used: a gene with a window added can overhang its chromosome.
    of_genes, genes_past = _possible(gene_build, regions, "START")
    of_snps, snps_past = _possible(snp_build, snps, "BP")
    if set(of_genes).isdisjoint(of_snps):
        raise PathwayError(
            f"The genes of {path} are on {_describe(of_genes, genes_past, of_snps[-1])}, but the "
            f"SNPs are on {_describe(of_snps, snps_past, of_genes[-1])}. Give genes of the SNPs' "
            "genome build."
        )
    for named, past, kind in ((gene_build, snps_past, "SNP"), (snp_build, genes_past, "gene")):
        if named and len(past) == len(BUILDS):
            log.warning(
                f"The {kind} at {past[named]} is past its chromosome's end in {named}, and the "
                f"{kind}s fit no other known build. Check that {path} suits the study."
            )

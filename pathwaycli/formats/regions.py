"""Stretches of the genome: gene locations, and ranges to exclude."""

import os
import re

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.chromosomes import UNPLACED, chromosome_code, chromosome_codes
from pathwaycli.formats.table import Table
from pathwaycli.options import FilePath

MHC = "6:25000000-34000000"  # The extended MHC, wide enough for GRCh37 and GRCh38.
GENE_HEADERS = ("GENE", "SYMBOL", "GENESYMBOL", "GENENAME", "NAME", "GENEID")
_ROLES = {
    "CHR": ("CHR", "CHROM", "CHROMOSOME"),
    "START": ("START", "BP1", "CHROMSTART", "TXSTART", "FROM"),
    "END": ("END", "STOP", "BP2", "CHROMEND", "TXEND", "TO"),
    "GENE": GENE_HEADERS,
}


def _read(path: FilePath, roles: list[str], layout: str) -> pd.DataFrame:
    table = Table(path, _ROLES, roles, len(roles))
    places = [table.found.get(role, place) for place, role in enumerate(roles)]
    chromosome, start, end, *names = table.columns(places, layout, ragged=True)
    codes, starts, ends = chromosome_codes(chromosome.names()), start.positions(), end.positions()
    unplaced = codes == UNPLACED
    if unplaced.mean() > 0.5:
        raise chromosome.error(
            int(unplaced.argmax()), f"is no chromosome. The columns are {layout}."
        )
    end.require(ends >= starts, f"lies before its start. The columns are {layout}.")
    if re.search(r"\.bed(\.gz)?$", os.fspath(path), re.IGNORECASE):
        starts = starts + 1  # UCSC BED counts from 0.
    return pd.DataFrame(
        dict(zip(roles, [codes, starts, ends, *(c.names() for c in names)], strict=True))
    )


def read_gene_locations(path: FilePath) -> pd.DataFrame:
    """CHR, START, END and GENE, both ends included. A gene may have several rows."""
    return _read(path, ["CHR", "START", "END", "GENE"], "chromosome, start, end and gene")


def read_ranges(source: FilePath) -> np.ndarray:
    """Rows of chromosome, start and end, from a file, a range like 6:100-200, or `mhc`."""
    text = os.fspath(source)
    text = MHC if text.lower() == "mhc" else text
    if typed := re.fullmatch(r"(\w+):([0-9]{1,10})-([0-9]{1,10})", text.replace(",", "")):
        chromosome, start, end = chromosome_code(typed[1]), int(typed[2]), int(typed[3])
        if chromosome != UNPLACED and start <= end:
            return np.array([[chromosome, start, end]])
    if not os.path.exists(source):
        raise PathwayError(
            f"--exclude-range {text!r} is not a file, a range in base pairs like {MHC}, or mhc."
        )
    return _read(source, ["CHR", "START", "END"], "chromosome, start and end").to_numpy()

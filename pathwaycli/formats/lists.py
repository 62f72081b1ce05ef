"""Files of names: SNP lists, SNP-to-gene maps and gene sets."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.regions import GENE_HEADERS
from pathwaycli.formats.table import Table
from pathwaycli.formats.text import choose_delimiter, read_lines, split
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

GeneSets = dict[str, list[str]]

_MAPPING_ROLES = {
    "SNP": ("SNP", "RSID", "SNPID", "MARKER", "VARIANT"),
    "GENE": GENE_HEADERS,
    "PATHWAY": ("PATHWAY", "SET", "GENESET", "PATHWAYNAME", "PATHWAYID"),
}


def read_names(path: FilePath) -> list[str]:
    """Every name in a file, however they are spread over its lines."""
    lines = [line for _, line in read_lines(path) if line[0] != "#"]
    delimiter = choose_delimiter(lines[:200])
    return [name for line in lines for field in split(line, delimiter) for name in field.split()]


def read_mapping(path: FilePath) -> tuple[pd.DataFrame, GeneSets]:
    """The SNP and GENE of each row, and the genes of each pathway."""
    table = Table(path, _MAPPING_ROLES, ["SNP", "GENE"])
    layout = "SNP, GENE and, if wanted, PATHWAY"
    if not table.header:
        raise PathwayError(
            f"{path} needs a header line that names the columns {layout}. "
            f"It starts {' '.join(table.first_line)[:60]!r}."
        )
    snp, gene, *pathway = table.columns(list(table.found.values()), layout)
    genic = ~np.isin(gene.text, ["", ".", "-"])  # NA can be a gene's name.
    if not genic.any():
        raise gene.error(0, "names no gene, nor does any other row.")
    if not genic.all():
        log.info(f"{path}: {np.count_nonzero(~genic):,} rows name no gene.")
    pairs = pd.DataFrame({"SNP": snp.names()[genic], "GENE": gene.text[genic]})
    sets: GeneSets = {}
    for column in pathway:
        named = genic & ~column.missing()
        for name, member in dict.fromkeys(zip(column.text[named], gene.text[named], strict=True)):
            sets.setdefault(name, []).append(member)
    return pairs, sets


def _read_gmt(path: FilePath) -> list[tuple[str, list[str], int]]:
    lines = (numbered for numbered in read_lines(path) if numbered[1][0] != "#")
    head = list(islice(lines, 200))
    # Names hold spaces, so those never separate fields. Spreadsheets save commas or semicolons.
    sample = "".join(line for _, line in head)
    delimiter = "\t" if "\t" in sample else max(",;", key=sample.count)
    sets: list[tuple[str, list[str], int]] = []
    for number, line in chain(head, lines):
        name, *rest = split(line, delimiter)
        if not name:
            raise PathwayError(f"{path}, line {number}: the set has no name. Put it first.")
        if line.count('"') % 2 and any(field.startswith('"') for field in (name, *rest)):
            raise PathwayError(
                f"{path}, line {number}: a quote is not closed. Keep each set on one line."
            )
        if any(rest) or sets:  # Otherwise it is a title.
            sets.append((name, list(dict.fromkeys(filter(None, rest[1:]))), number))
    if not any(genes for _, genes, _ in sets):
        raise PathwayError(
            f"{path} holds no gene sets. A GMT line is a name, a description and the genes, "
            "separated by tabs."
        )
    return sets


def read_gene_sets(paths: Sequence[FilePath]) -> GeneSets:
    """The sets of all GMT files. Different sets of one name get their file and line added."""
    distinct: dict[tuple[str, frozenset[str]], tuple[str, list[str], str]] = {}
    file_names = Counter(os.path.basename(path) for path in paths)
    for path in paths:
        file = os.path.basename(path)
        file = file if file_names[file] == 1 else os.fspath(path)
        for name, genes, line in _read_gmt(path):
            distinct.setdefault((name, frozenset(genes)), (name, genes, f"{file}:{line}"))
    uses = Counter(name for name, _ in distinct)
    return {
        name if uses[name] == 1 else f"{name} [{origin}]": genes
        for name, genes, origin in distinct.values()
    }

"""One file of gene sets: GMT, MAGMA's rows, or a table of pathway and gene."""

import logging
import os
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from statistics import median
from typing import NamedTuple

from pathwaycli.errors import PathwayError
from pathwaycli.formats import gene_limits
from pathwaycli.formats.gene_ids import NO_NAME
from pathwaycli.formats.table import Table, header_key
from pathwaycli.formats.text import Delimiter, Text, split
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)

SET_ROLES = {
    "GENE": (
        *("GENE", "SYMBOL", "GENESYMBOL", "GENENAME", "HGNCSYMBOL", "GENES", "GENEID"),
        *("ENSEMBL", "ENSEMBLGENE", "ENSEMBLGENEID", "ENTREZ", "ENTREZID", "ENTREZGENE"),
    ),
    "PATHWAY": (
        *("PATHWAY", "SET", "GENESET", "PATHWAYNAME", "SETNAME", "GSNAME", "TERM"),
        *("PATHWAYID", "SETID"),
    ),
}
_NO_GENE = re.compile(r"na|n/a|null|none|https?:.*", re.IGNORECASE)
_SHAPES = re.compile(
    r"(?P<entrez>[0-9]+)|(?P<ensembl>ENSG[0-9._]+)|(?P<hgnc>HGNC:[0-9]+)"
    r"|(?P<symbol>[A-Z0-9](?:[-A-Z0-9._@]|orf)*)|(?P<word>[A-Za-z][-\w.]*)"
)
_GMT_LINE = "A GMT line is a name, a description and the genes, separated by tabs."


class Listed(NamedTuple):
    name: str
    genes: list[str]
    line: int


def has_header(text: Text, roles: Mapping[str, Collection[str]], required: Iterable[str]) -> bool:
    """Whether a line near the top is short and has a column name for each `required` role."""
    for _, line in text.head[:20]:
        if len(line) < 2000:
            cells = re.split(r"[\t,;]", line) if re.search(r"[\t,;]", line) else line.split()
            keys = set(map(header_key, cells))
            if all(not keys.isdisjoint(roles[role]) for role in required):
                return True
    return False


def group_pairs(pairs: Iterable[tuple[str, str, int]]) -> list[Listed]:
    """Sets from rows of a pathway, a gene and the line that has them."""
    sets: dict[str, Listed] = {}
    for name, gene, line in pairs:
        if name not in sets:
            sets[name] = Listed(name, [], line)
        if gene not in NO_NAME:
            sets[name].genes.append(gene)
    return list(sets.values())


def _from_pairs(pairs: list[tuple[str, str, int]]) -> list[Listed]:
    """A cell is one gene, unless it is usual for cells to hold a list."""
    joined = re.compile(r"[,;|\s]+")
    if 2 * sum(bool(joined.search(genes)) for _, genes, _ in pairs) > len(pairs):
        pairs = [(name, gene, line) for name, cell, line in pairs for gene in joined.split(cell)]
    return group_pairs(pairs)


def _read_rows(text: Text, delimiter: Delimiter) -> list[Listed]:
    """Each line's first field, and the others as if all were genes."""
    rows: list[Listed] = []
    members = 0
    for number, line in text.lines():
        if line[0] == "#":
            continue
        name, *rest = split(line, delimiter) or [""]
        if not name:
            raise PathwayError(f"{text.path}, line {number}: the set has no name. Put it first.")
        if line.count('"') % 2 and any(field.startswith('"') for field in (name, *rest)):
            raise PathwayError(
                f"{text.path}, line {number}: a quote is not closed. Keep each set on one line."
            )
        if any(rest) or rows:
            rows.append(Listed(name, list(map(sys.intern, rest or [""])), number))
        else:
            log.info(f"{text.path}: skipped line {number} as a title: {line[:60]!r}")
        members += len(rest)
        gene_limits.MEMBERS.check(members, text.path)
        if len(rest) > 1:  # Else it may be a pair.
            gene_limits.SETS.check(len(rows), text.path)
    return rows


def _shape(name: str) -> str | None:
    match = None if _NO_GENE.fullmatch(name) else _SHAPES.fullmatch(name)
    return match and match.lastgroup


def _second_fields(rows: list[Listed]) -> str:
    """Whether they are `descriptions`, are `genes`, or are just `like genes`."""
    members = set(chain.from_iterable(row.genes[1:] for row in rows)) - {""}
    shapes = Counter(map(_shape, members))
    usual = {shape for shape, count in shapes.items() if shape and 5 * count >= len(members)}
    seconds = [row.genes[0] for row in rows if _shape(row.genes[0]) in usual]
    if 2 * len(seconds) <= len(rows):
        return "descriptions"
    if 2 * sum(row.genes[0] == row.name for row in rows) > len(rows):
        return "like genes"  # Sets named after a gene: it may be their first member, or a label.
    # A description is seldom a gene of another set, unless both are mere numbers.
    recurring = sum(second in members for second in seconds) / len(rows)
    if recurring >= (0.5 if "entrez" in usual else 0.1):
        return "genes"
    # Accessions like WP254 and WP707 share a stem that no gene has.
    stems = {second.rstrip("0123456789") for second in seconds}
    foreign = stems.isdisjoint(member.rstrip("0123456789") for member in members)
    return "descriptions" if len(stems) == 1 and foreign and len(set(seconds)) > 2 else "like genes"


def _has_descriptions(path: FilePath, rows: list[Listed], delimiter: Delimiter) -> bool:
    """GMT has them and MAGMA's layout has not. The file's name decides only what content cannot."""
    seconds = _second_fields(rows)
    suffix = os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]
    if delimiter is None:  # Names with spaces would push their words among the genes.
        stray = (row for row in rows if any(map(_NO_GENE.fullmatch, row.genes[:10])))
        if (odd := next(stray, None)) or seconds == "descriptions":
            raise PathwayError(
                f"{path}, line {(odd or rows[0]).line}: words that are no genes follow the set's "
                f"name. {_GMT_LINE}"
            )
        return False
    sizes = all(genes[0] == str(sum(map(bool, genes[1:]))) for _, genes, _ in rows)
    if (
        seconds == "descriptions"
        or (sizes and suffix != ".sets")
        or (seconds, suffix) == ("like genes", ".gmt")
    ):
        return True
    if suffix in (".set", ".sets") or (seconds == "genes" and suffix != ".gmt"):
        return False
    raise PathwayError(
        f"{path}, line {rows[0].line}: {rows[0].genes[0][:40]!r} could be a gene or a description. "
        "If the sets have no descriptions, name the file NAME.sets; if they have, "
        + ("write na in their place." if suffix == ".gmt" else "name it NAME.gmt.")
    )


def _read_table(table: Table) -> list[Listed]:
    places = [table.found["PATHWAY"], table.found["GENE"]]
    pathway, gene = table.columns(places, "PATHWAY and GENE")
    gene_limits.MEMBERS.check(len(gene.lines), table.path)
    return _from_pairs(list(zip(pathway.names(), gene.text, gene.lines.tolist(), strict=True)))


def list_delimiter(text: Text) -> Delimiter:
    """Names hold spaces, so those come last. Spreadsheets save commas or semicolons."""
    lines = [line for _, line in text.head if line[0] != "#"]
    if any("\t" in line for line in lines):
        return "\t"
    mark = max(",;", key="".join(lines).count)
    return mark if 2 * sum(mark in line for line in lines) >= len(lines) else None


def _refuse_columns(text: Text, delimiter: Delimiter) -> None:
    """As in GSEA's GMX: a row of long names over columns of short ones."""
    rows = [split(line, delimiter) for _, line in text.head[:50] if line[0] != "#"]
    lengths = [[len(cell) for row in part for cell in row if cell] for part in (rows[:1], rows[2:])]
    by_content = (
        len(rows) > 5
        and len(lengths[0]) >= max(3, *map(len, rows[1:]))
        and median(lengths[0]) > 2 * median(lengths[1])
    )
    if by_content or re.search(r"\.gmx(\.gz)?$", os.fspath(text.path), re.IGNORECASE):
        raise PathwayError(f"{text.path} has a set in each column. Transpose it. {_GMT_LINE}")


def _read(text: Text) -> tuple[list[Listed], str]:
    if (
        has_header(text, SET_ROLES, SET_ROLES)
        and (table := Table(text, SET_ROLES, SET_ROLES)).header
    ):
        return _read_table(table), "a table of pathway and gene"
    delimiter = list_delimiter(text)
    _refuse_columns(text, delimiter)
    rows = _read_rows(text, delimiter)
    if not any(any(row.genes[1:]) for row in rows):
        pairs = [(name, genes[0], line) for name, genes, line in rows]
        return _from_pairs(pairs), "pairs of pathway and gene"
    widths, names = {len(row.genes) for row in rows}, {row.name for row in rows}
    if len(widths) == 1 and 2 * len(names) <= len(rows):
        raise PathwayError(
            f"{text.path} repeats its sets' names, as a table with one gene a line does. Add a "
            "header that names the columns PATHWAY and GENE."
        )
    if _has_descriptions(text.path, rows, delimiter):
        return [row._replace(genes=row.genes[1:]) for row in rows], "GMT, with descriptions"
    return rows, "MAGMA sets, without descriptions"


def read_set_file(path: FilePath) -> list[Listed]:
    """Each set with its distinct genes."""
    sets, layout = _read(Text(path))
    sets = [row._replace(genes=list(dict.fromkeys(filter(None, row.genes)))) for row in sets]
    if not any(row.genes for row in sets):
        raise PathwayError(f"{path} holds no gene sets. {_GMT_LINE}")
    log.info(f"{path}: {len(sets):,} sets, read as {layout}.")
    return sets

"""Genes from a GTF or GFF3, as Ensembl, GENCODE and RefSeq write them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, islice
from urllib.parse import unquote

from pathwaycli.errors import PathwayError
from pathwaycli.formats import gene_limits
from pathwaycli.formats.chromosomes import chromosome_code
from pathwaycli.formats.gene_ids import NO_NAME, GeneRow, bare_id
from pathwaycli.formats.text import Text, split

Attributes = dict[str, list[str]]

# Start, end, score, strand and frame. Any separator passes, so that a wrong one gets its error.
_FEATURE = re.compile(
    r'[\s,;"]+'.join(["", "[0-9]+", "[0-9]+", r"[-+.\w]+", "[-+.?]", "[012.]", r"\w+[ =]"])
)
_GTF_ATTRIBUTE = re.compile(r'(\w+) +(?:"([^"]*)"|([^\s;]+))')
_GTF_GENE = re.compile(r'gene_id +"?([^";]+)')
_GFF_GENE = re.compile(r"\b(?:gene_id=|geneID=|Parent=gene:|gene=|gene_name=)([^;]+)")
_HGNC_SOURCE = re.compile(r"Source:HGNC Symbol;Acc:(?:HGNC:)?([0-9]+)")
_LONGEST_INTRON = 2_000_000  # Parts of a gene that lie further apart are copies of it.


def is_annotation(text: Text) -> bool:
    lines = [line[:500] for _, line in text.head if line[0] != "#"]
    if not lines:  # The header can be longer than the head.
        return any(line.startswith(("##", "#!")) for _, line in text.head)
    return any(map(_FEATURE.search, lines))


def _attributes(column: str, gff: bool) -> Attributes:
    found: Attributes = defaultdict(list)
    if gff:
        for attribute in column.split(";"):
            key, _, values = attribute.strip().partition("=")
            found[key] += map(unquote, values.split(",")) if "%" in values else values.split(",")
    else:
        for key, quoted, bare in _GTF_ATTRIBUTE.findall(column):
            found[key].append(quoted or bare)
    return found


def _values(attributes: Attributes, *keys: str) -> list[str]:
    values = (" ".join(value.split()) for key in keys for value in attributes.get(key, ()))
    return [value for value in values if value not in NO_NAME]


def _names(
    attributes: Attributes, gene: str | None
) -> tuple[str, tuple[str, ...], tuple[str, ...], str] | None:
    """Symbol, ids, synonyms and biotype. `gene` is given for a row that is only part of one."""

    def own(*keys: str) -> list[str]:
        return [] if gene else _values(attributes, *keys)

    ids = _values(attributes, "gene_id", "geneID")
    links = _values(attributes, "Dbxref", "db_xref", "hgnc_id")
    entrez = [link.removeprefix("GeneID:") for link in links if link.startswith("GeneID:")]
    hgnc = [link.rpartition(":")[2] for link in links if link.startswith("HGNC:")]
    hgnc += _HGNC_SOURCE.findall(",".join(own("description")))
    ensembl = [link.partition(":")[2] for link in links if link.startswith("Ensembl:ENSG")]
    ids = entrez + ids or ([gene] if gene else [re.sub("^gene[:-]", "", id) for id in own("ID")])
    ids = list(map(bare_id, ids + ensembl)) + [f"HGNC:{number}" for number in hgnc]
    symbols = _values(attributes, "gene_name", "gene") + own("Name")
    symbols = symbols or [bare_id(name) for name in _values(attributes, "gene_id")] or ids
    if not symbols:
        return None
    synonyms = _values(attributes, "gene_synonym") + own("Alias")
    biotype = [*_values(attributes, "gene_type", "gene_biotype"), *own("biotype"), ""][0]
    return symbols[0], tuple(ids or symbols[:1]), tuple(synonyms), biotype


class Annotation:
    """One pass over the file. Most rows are exons of a known gene, and are barely looked at."""

    def __init__(self, text: Text) -> None:
        self._text, self._code = text, cache(chromosome_code)
        self.is_gff = False
        self.remarks: list[str] = []  # Whatever may name the build.

    def _error(self, number: int, problem: str) -> PathwayError:
        return PathwayError(f"{self._text.path}, line {number}: {problem}")

    def _features(self) -> Iterator[tuple[int, list[str]]]:
        started = False
        for number, line in self._text.lines():
            fields = line.split("\t")
            if len(fields) > 8 and line[0] != "#" and fields[8]:
                started = True
                # A spreadsheet quotes the attributes, for the quotes that they hold.
                quoted = split(line, "\t") if fields[8][0] == '"' else fields
                yield number, quoted if len(quoted) > 8 else fields
            elif line.startswith(("##FASTA", ">")):
                return
            elif line.startswith("##sequence-region") or not (
                started or _FEATURE.search(line[:500])
            ):
                self.remarks.append(line)  # The header, or a title.
            elif not line.startswith(("#", '"#')):
                raise self._error(
                    number,
                    f"{line[:60]!r} is not the 9 fields of a GTF or GFF3, separated by tabs. "
                    "Copy the file again.",
                )

    def _span(self, number: int, fields: list[str]) -> tuple[int, int]:
        try:
            start, end = int(fields[3]), int(fields[4])
            if 0 <= start <= end < 2**31:
                return start, end
        except ValueError:
            pass
        raise self._error(
            number,
            f"{fields[3][:20]!r} to {fields[4][:20]!r} is not a start and an end. Write whole "
            "base pairs, the smaller first.",
        )

    def _row(self, number: int, fields: list[str], gene: str | None = None) -> GeneRow:
        if not (names := _names(_attributes(fields[8], self.is_gff), gene)):
            raise self._error(number, f"{fields[8][:60]!r} names no gene. Add its id.")
        start, end = self._span(number, fields)
        return GeneRow(self._code(fields[0].strip()), start, end, *names)

    def genes(self) -> list[GeneRow]:
        """Gene rows as they stand. A gene without one spans its transcripts and exons."""
        whole: dict[tuple[str, str], list[GeneRow]] = defaultdict(list)
        parts: dict[tuple[str, str], list[GeneRow]] = defaultdict(list)
        features = self._features()
        head = list(islice(features, 20))
        gff = self.is_gff = any(re.match(r"\w+=", fields[8]) for _, fields in head)
        find_gene = (_GFF_GENE if gff else _GTF_GENE).search
        for number, fields in chain(head, features):
            sequence, kind, attributes = fields[0], fields[2], fields[8]
            is_gene = kind.endswith("gene") or attributes.startswith("ID=gene:")
            is_gene = is_gene and ("Parent=" not in attributes if gff else kind == "gene")
            if kind == "chromosome":
                self.remarks.append(f"##sequence-region {sequence} {fields[3]} {fields[4]}")
            if gff and whole and not is_gene:
                continue
            named = find_gene(attributes)
            key = sequence, named[1] if named else ""
            if is_gene:
                whole[key].append(self._row(number, fields))
            elif key in whole:
                continue
            elif named:
                self._extend(parts[key], number, fields, unquote(key[1]))
            elif not gff and kind != "chromosome" and "gene_id" not in attributes:
                raise self._error(number, f"{attributes[:60]!r} has no gene_id. Add it.")
            gene_limits.GENES.check(len(whole) + len(parts), self._text.path)
        found = whole if gff and whole else parts | whole
        if not found:
            raise PathwayError(
                f"{self._text.path} has no row that names a gene. Give an annotation of genes."
            )
        self.remarks += {sequence for sequence, _ in found if sequence.startswith("NC_")}
        return [row for rows in found.values() for row in rows]

    def _extend(self, copies: list[GeneRow], number: int, fields: list[str], gene: str) -> None:
        start, end = self._span(number, fields)
        for place, copy in enumerate(copies):
            if copy.start <= start and end <= copy.end:
                return
            if start - copy.end < _LONGEST_INTRON > copy.start - end:
                copies[place] = copy._replace(start=min(start, copy.start), end=max(end, copy.end))
                return
        copies.append(self._row(number, fields, gene))

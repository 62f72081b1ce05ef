"""Files of names: SNP lists and gene sets."""

import os
from collections import Counter
from collections.abc import Sequence

from pathwaycli.formats import gene_limits
from pathwaycli.formats.gene_sets import read_set_file
from pathwaycli.formats.text import choose_delimiter, read_lines, split
from pathwaycli.options import FilePath

GeneSets = dict[str, list[str]]


def read_names(path: FilePath) -> list[str]:
    """Every name in a file, however they are spread over its lines."""
    lines = [line for _, line in read_lines(path) if line[0] != "#"]
    delimiter = choose_delimiter(lines[:200])
    return [name for line in lines for field in split(line, delimiter) for name in field.split()]


def read_gene_sets(paths: Sequence[FilePath]) -> GeneSets:
    """The sets of all files. Different sets of one name get their file and line added."""
    distinct: dict[tuple[str, frozenset[str]], tuple[str, list[str], str]] = {}
    file_names = Counter(os.path.basename(path) for path in paths)
    for path in paths:
        file = os.path.basename(path)
        file = file if file_names[file] == 1 else os.fspath(path)
        for name, genes, line in read_set_file(path):
            distinct.setdefault((name, frozenset(genes)), (name, genes, f"{file}:{line}"))
        gene_limits.SETS.check(len(distinct), path)
    uses = Counter(name for name, _ in distinct)
    return {
        name if uses[name] == 1 else f"{name} [{origin}]": genes
        for name, genes, origin in distinct.values()
    }

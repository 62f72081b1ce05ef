"""Lines of a text file, and the fields of a line."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from pathwaycli.errors import PathwayError
from pathwaycli.options import STDIN, FilePath

Delimiter = str | None  # None is any run of spaces and tabs.
Numbered = tuple[int, str]  # Text, with the number of its first line.

MAX_LINE = 200_000_000  # Characters. A replicate of ten million SNPs takes half of it.
SEPARATORS = ' \t\f\v,;"\x1a'  # A line of nothing else is blank.
_SEPARATING_SPACE = re.compile(r"^[^\t]*\S +\S|\t *[-+]?[\d.]+ +[-+]?[\d.]+")
_BLOCK = 2**22
_HEAD, _LEAST_HEAD = 200, 3


def read_blocks(path: FilePath) -> Iterator[Numbered]:
    """A file, or standard input, as a few megabytes of whole lines at a time. It may be gzipped."""
    try:
        with open(0, "rb", closefd=False) if path == STDIN else open(path, "rb") as raw:
            binary = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            with io.TextIOWrapper(binary, encoding="utf-8-sig") as text:
                number = 1
                while block := text.read(_BLOCK):
                    lines, rest = block.count("\n"), text.readline(MAX_LINE)
                    if len(rest) == MAX_LINE:
                        raise PathwayError(
                            f"{path}, line {number + lines}: over the limit of {MAX_LINE:,} "
                            "characters. Check that this is a text file with one row a line."
                        )
                    yield number, (block + rest).replace("\N{NO-BREAK SPACE}", " ")
                    number += lines + 1
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 5].splitlines()[-1]
        raise PathwayError(
            f"{path} is not UTF-8 text (near {near!r}). Save it as plain text in UTF-8."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise PathwayError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise PathwayError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def lines_of(block: Numbered) -> Iterator[Numbered]:
    """Those that are not blank."""
    first, text = block
    return (line for line in enumerate(text.split("\n"), first) if line[1].lstrip(SEPARATORS))


def read_lines(path: FilePath) -> Iterator[Numbered]:
    return chain.from_iterable(map(lines_of, read_blocks(path)))


class Text:
    """A file that is read once, since it may be a pipe. Its `head` can be looked at first."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self.head: list[Numbered] = []
        blocks, seen = read_blocks(path), []
        while len(self.head) < _LEAST_HEAD and (block := next(blocks, None)):
            seen.append(block)
            self.head += islice(lines_of(block), _HEAD)
        self.blocks: Iterator[Numbered] = chain(seen, blocks)

    def lines(self) -> Iterator[Numbered]:
        """All of them, from the top."""
        return chain.from_iterable(map(lines_of, self.blocks))


def split(line: str, delimiter: Delimiter) -> list[str]:
    """A line's fields, without the quotes and spaces around them."""
    if '"' in line:
        text = line if delimiter else line.replace("\t", " ").strip()
        try:
            reader = csv.reader(
                [text], delimiter=delimiter or " ", skipinitialspace=True, strict=True
            )
            return [field.strip() for field in next(reader)]
        except csv.Error:
            pass  # The quote is part of a name.
    fields = line.split(delimiter)
    return list(map(str.strip, fields)) if delimiter else fields


def choose_delimiter(lines: Sequence[str], enough: int | None = None) -> Delimiter:
    """The delimiter that splits most of the lines into the same number of fields.

    Among equals it is the one that gives more fields, up to `enough`. But spaces between tabs are
    part of a name like "Site A", unless they stand among the ids or between numbers.
    """

    def merit(delimiter: Delimiter) -> tuple[int, int]:
        widths = Counter(len(split(line, delimiter)) for line in lines)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return (count, min(width, enough or width)) if width > 1 else (0, 0)

    best = max(("\t", ";", ",", None), key=merit)
    if best is None and not enough and merit("\t")[0] == merit(None)[0]:
        best = None if any(map(_SEPARATING_SPACE.search, lines)) else "\t"
    return best if any(merit(best)) else None

"""Lines of a text file, and the fields of a line."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

from pathwaycli.errors import PathwayError
from pathwaycli.options import FilePath

Delimiter = str | None  # None is any run of spaces and tabs.


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """The numbered lines that hold anything but separators. The file may be gzipped."""
    try:
        with open(path, "rb") as raw:
            binary = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            with io.TextIOWrapper(binary, encoding="utf-8-sig") as text:
                for number, line in enumerate(text, 1):
                    if line.lstrip(' \t\n,;"\x1a'):
                        yield number, line.rstrip("\n").replace("\N{NO-BREAK SPACE}", " ")
    except UnicodeDecodeError as error:
        near = error.object[max(0, error.start - 20) : error.end + 5].splitlines()[-1]
        raise PathwayError(
            f"{path} is not UTF-8 text (near {near!r}). Save it as plain text in UTF-8."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise PathwayError(f"{path} is a damaged or cut-off gzip file. Copy it again.") from None
    except OSError as error:
        raise PathwayError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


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
    if delimiter and " " in line:
        return [field.strip() for field in fields]
    return fields


def choose_delimiter(lines: Sequence[str], enough: int | None = None) -> Delimiter:
    """The delimiter that splits most of the lines into the same number of fields.

    Among equals it is the one that gives more fields, up to `enough`.
    """

    def merit(delimiter: Delimiter) -> tuple[int, int]:
        widths = Counter(len(split(line, delimiter)) for line in lines)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        return (count, min(width, enough or width)) if width > 1 else (0, 0)

    best = max(("\t", ";", ",", None), key=merit)
    return best if any(merit(best)) else None

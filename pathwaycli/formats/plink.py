"""PLINK 1 filesets: .bed, .bim and .fam."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.chromosomes import chromosome_codes
from pathwaycli.formats.column import Column
from pathwaycli.formats.table import Table
from pathwaycli.formats.text import read_lines
from pathwaycli.options import FilePath

_MAGIC = b"\x6c\x1b"
_BY_SNP, _BY_PERSON = b"\x01", b"\x00"
BED_HEADER = _MAGIC + _BY_SNP
_HEADER = len(BED_HEADER)

MISSING = 3  # As a dosage.
_DOSAGES = np.array([2, MISSING, 1, 0], np.uint8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3]
_BYTES = np.argsort((_DOSAGES << np.array([0, 2, 4, 6])).sum(axis=1)).astype(np.uint8)


def unpack(packed: np.ndarray, people: int) -> np.ndarray:
    """Copies of A1, SNPs x people."""
    return _DOSAGES.view(np.uint32)[:, 0][packed].view(np.uint8)[:, :people]


def pack(dosages: np.ndarray) -> np.ndarray:
    padded = np.full((len(dosages), (dosages.shape[1] + 3) // 4 * 4), 2, np.uint8)  # 2 packs as 0.
    padded[:, : dosages.shape[1]] = dosages
    return _BYTES[
        padded[:, ::4] | padded[:, 1::4] << 2 | padded[:, 2::4] << 4 | padded[:, 3::4] << 6
    ]


@dataclass(frozen=True)
class Fam:
    fid: Column
    iid: Column
    father: Column
    mother: Column
    phenotype: Column


@dataclass(frozen=True)
class Bed:
    """A .bed file that has been checked against its .bim and .fam."""

    path: str
    people: int
    snps: int
    by_person: bool
    digest: str

    def read(self, rows: np.ndarray) -> np.ndarray:
        """The packed calls of these SNPs."""
        if self.by_person:
            return _transposed(self)[rows]
        first, width = int(rows.min()), (self.people + 3) // 4
        shape = (int(rows.max()) + 1 - first, width)
        mapped = np.memmap(self.path, np.uint8, "r", _HEADER + first * width, shape)
        return np.asarray(mapped[rows - first])

    def check_unchanged(self) -> None:
        if not os.path.exists(self.path):
            raise PathwayError(
                f"{self.path} is gone. If it has moved, repeat the study options with its new path."
            )
        if file_digest(self.path) != self.digest:
            raise PathwayError(
                f"{self.path} has changed since the study was stored. "
                "Put it back, or repeat the study options with --force."
            )


class BedInMemory(Bed):
    """A simulated cohort's calls."""

    def __init__(self, packed: np.ndarray, people: int) -> None:
        super().__init__("", people, len(packed), False, "")
        self._packed = packed

    def read(self, rows: np.ndarray) -> np.ndarray:
        return self._packed[rows]

    def check_unchanged(self) -> None:
        """There is no file to change."""


@lru_cache(maxsize=1)
def _transposed(bed: Bed) -> np.ndarray:
    """The early layout, person by person, is read whole and packed by SNP."""
    from pandas_plink import Chunk, read_plink1_bin

    dosages = read_plink1_bin(bed.path, verbose=False, ref="a0", chunk=Chunk(None, None)).values
    return pack(np.nan_to_num(dosages.T, nan=MISSING).astype(np.uint8))


def file_digest(path: str) -> str:
    status = os.stat(path)
    return _digest_once(path, status.st_ctime_ns, status.st_mtime_ns, status.st_size)


@cache
def _digest_once(path: str, *version: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_packed(beds: Sequence[Bed], rows: np.ndarray) -> np.ndarray:
    """The packed calls of SNPs numbered through all the filesets."""
    packed = np.empty((len(rows), (beds[0].people + 3) // 4), np.uint8)
    first = 0
    for bed in beds:
        inside = (first <= rows) & (rows < first + bed.snps)
        if inside.any():
            packed[inside] = bed.read(rows[inside] - first)
        first += bed.snps
    return packed


def _prefix(name: FilePath) -> str:
    name = os.fspath(name)
    stem, suffix = os.path.splitext(name)
    names_a_part = suffix in (".bed", ".bim", ".fam") and not os.path.exists(f"{name}.bed")
    prefix = stem if names_a_part else name
    if not os.path.exists(f"{prefix}.bed"):
        raise PathwayError(
            f"{prefix}.bed does not exist. Give the shared start of a .bed, .bim and .fam file."
        )
    return prefix


def _text_table(path: str) -> Table:
    zipped = not os.path.exists(path) and os.path.exists(f"{path}.gz")
    return Table(f"{path}.gz" if zipped else path, usual_width=6)


def _read_fam(prefix: str) -> Fam:
    layout = "FID, IID, father, mother, sex and phenotype"
    return Fam(*_text_table(f"{prefix}.fam").columns([0, 1, 2, 3, 5], layout, ragged=True))


def _read_bim(prefix: str) -> pd.DataFrame:
    layout = "chromosome, SNP, centimorgans, position, A1 and A2"
    chromosome, snp, position, a1, a2 = _text_table(f"{prefix}.bim").columns(
        [0, 1, 3, 4, 5], layout
    )
    return pd.DataFrame(
        {
            "CHR": chromosome_codes(chromosome.names()),
            "BP": position.positions(),
            "SNP": snp.names(),
            "A1": a1.names(),
            "A2": a2.names(),
        }
    )


def _open_bed(prefix: str, people: int, snps: int) -> Bed:
    path = f"{prefix}.bed"
    with open(path, "rb") as file:
        header = file.read(_HEADER)
    by_person = header[2:] == _BY_PERSON
    rows, columns = (people, snps) if by_person else (snps, people)
    expected = _HEADER + rows * ((columns + 3) // 4)
    needs = f"{people:,} people and {snps:,} SNPs need {expected:,} bytes"
    if header not in (BED_HEADER, _MAGIC + _BY_PERSON):
        raise PathwayError(
            f"{path} is not a PLINK .bed file: {needs}, starting 6c 1b 01, and it starts "
            f"'{header.hex(' ')}'. Make one with plink --make-bed."
        )
    if (size := os.path.getsize(path)) != expected:
        raise PathwayError(
            f"{path} has {size:,} bytes, but {needs}. Check that the .bed, .bim and .fam are "
            "whole and belong together."
        )
    whole_path = os.path.abspath(path)
    bed = Bed(whole_path, people, snps, by_person, file_digest(whole_path))
    # One line lost from the .fam may leave the size right. Its calls then show in the padding.
    if people % 4 and not by_person:
        padding = bed.read(np.arange(min(snps, 100)))[:, -1] >> 2 * (people % 4)
        if len(np.unique(padding)) > 1:
            raise PathwayError(
                f"{path} holds calls for more people than the {people:,} in {prefix}.fam, though "
                f"it has the expected {expected:,} bytes. Restore the .fam's missing lines."
            )
    return bed


def read_fileset_list(path: FilePath) -> list[str]:
    """One fileset a line: its prefix, or its three file names as for plink --merge-list."""
    lines = [line.strip().strip('"') for _, line in read_lines(path) if line[0] != "#"]
    if not lines:
        raise PathwayError(f"{path} lists no filesets. Put one prefix on each line.")
    return [line.split()[0] if line.endswith(".fam") else line for line in lines]


def read_filesets(names: Sequence[FilePath]) -> tuple[Fam, pd.DataFrame, list[Bed]]:
    """The people, the SNPs of all filesets in file order, and the genotype files."""
    prefixes = [_prefix(name) for name in names]
    fam = _read_fam(prefixes[0])
    bims, beds = [], list[Bed]()
    for prefix in prefixes:
        other = _read_fam(prefix) if beds else fam
        if not all(
            map(np.array_equal, (fam.fid.text, fam.iid.text), (other.fid.text, other.iid.text))
        ):
            raise PathwayError(
                f"{other.iid.path} and {fam.iid.path} differ. All filesets must list the same "
                "people in the same order (plink --keep and --indiv-sort make them so)."
            )
        bims.append(_read_bim(prefix))
        bed = _open_bed(prefix, len(fam.iid.text), len(bims[-1]))
        if any(bed.digest == earlier.digest for earlier in beds):
            raise PathwayError(f"{bed.path} repeats an earlier fileset. List each one once.")
        beds.append(bed)
    return fam, pd.concat(bims, ignore_index=True), beds

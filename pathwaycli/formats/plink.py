"""PLINK 1 filesets: .bed, .bim and .fam."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from pathwaycli.errors import InputGone, PathwayError
from pathwaycli.formats.arrays import strings
from pathwaycli.formats.binary import checksum, read_rows
from pathwaycli.formats.chromosomes import chromosome_codes
from pathwaycli.formats.column import Column
from pathwaycli.formats.table import Table
from pathwaycli.formats.text import read_lines
from pathwaycli.options import FilePath

_MAGIC = b"\x6c\x1b"
_BY_SNP, _BY_PERSON = b"\x01", b"\x00"
BED_HEADER = _MAGIC + _BY_SNP
_HEADER = len(BED_HEADER)
MAX_SNPS = 100_000_000
_CONVERSIONS = {
    "pgen": "--pfile {prefix}",
    **dict.fromkeys(["vcf", "vcf.gz", "vcf.bgz"], "--vcf {path}"),
    "bcf": "--bcf {path}",
    "bgen": "--bgen {path} ref-first --sample {prefix}.sample",
}

MISSING = 3  # As a dosage.
_DOSAGES = np.array([2, MISSING, 1, 0], np.uint8)[np.arange(256)[:, None] >> [0, 2, 4, 6] & 3]
_BYTES = np.argsort((_DOSAGES << np.array([0, 2, 4, 6])).sum(axis=1)).astype(np.uint8)


def unpack(packed: np.ndarray, people: int) -> np.ndarray:
    """Copies of A1, SNPs x people."""
    return _DOSAGES.view(np.uint32)[:, 0][packed].view(np.uint8)[:, :people]


def pack(dosages: np.ndarray) -> np.ndarray:
    padded = np.full((len(dosages), (dosages.shape[1] + 3) // 4 * 4), 2, np.uint8)  # 2 packs as 0.
    padded[:, : dosages.shape[1]] = dosages
    # The product moves the low two bits of each of four bytes into the top one.
    words = padded.view("<u4")
    words *= np.uint32(0x01041040)
    return _BYTES[padded[:, 3::4]]


@dataclass(frozen=True)
class Fam:
    fid: Column
    iid: Column
    father: Column
    mother: Column
    sex: Column
    phenotype: Column


@dataclass(frozen=True)
class Bed:
    """A .bed file that has been checked against its .bim and .fam."""

    path: str
    people: int
    snps: int
    by_person: bool
    digest: str
    stamp: str = ""  # While it holds, a biobank's terabytes need not be read for their digest.

    def read(self, rows: np.ndarray) -> np.ndarray:
        """The packed calls of these SNPs."""
        if self.by_person:
            return _transposed(self)[rows]
        packed = np.empty((len(rows), (self.people + 3) // 4), np.uint8)
        with open(self.path, "rb") as file:
            read_rows(file, _HEADER, packed.shape[1], rows, packed)
        return packed

    def check_unchanged(self) -> None:
        if not os.path.exists(self.path):
            raise InputGone(
                f"{self.path} is gone. If it has moved, repeat the study options with its new path."
            )
        if _stamp(self.path) != self.stamp and checksum(self.path) != self.digest:
            raise InputGone(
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


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def read_packed(beds: Sequence[Bed], rows: np.ndarray) -> np.ndarray:
    """The packed calls of SNPs numbered through all the filesets."""
    packed = np.empty((len(rows), (beds[0].people + 3) // 4), np.uint8)
    first = 0
    for bed in beds:
        inside = (first <= rows) & (rows < first + bed.snps)
        if inside.all():
            return bed.read(rows - first)
        if inside.any():
            packed[inside] = bed.read(rows[inside] - first)
        first += bed.snps
    return packed


def _refuse_other_formats(name: str) -> None:
    prefix = re.sub(rf"\.({'|'.join(_CONVERSIONS)}|pvar|psam)$", "", name, flags=re.IGNORECASE)
    for suffix, options in _CONVERSIONS.items():
        path = name if name.lower().endswith(f".{suffix}") else f"{prefix}.{suffix}"
        if os.path.exists(path):
            quoted = {"path": shlex.quote(path), "prefix": shlex.quote(prefix)}
            raise PathwayError(
                f"{path} is not a PLINK 1 fileset. Convert it: plink2 {options.format(**quoted)} "
                f"--max-alleles 2 --make-bed --out {quoted['prefix']}"
            )


def _prefix(name: FilePath) -> str:
    name = os.fspath(name)
    stem, suffix = os.path.splitext(name)
    names_a_part = suffix in (".bed", ".bim", ".fam") and not os.path.exists(f"{name}.bed")
    prefix = stem if names_a_part else name
    if not os.path.exists(f"{prefix}.bed"):
        _refuse_other_formats(name)
        raise PathwayError(
            f"{prefix}.bed does not exist. Give the shared start of a .bed, .bim and .fam file."
        )
    return prefix


def _text_table(path: str) -> Table:
    zipped = not os.path.exists(path) and os.path.exists(f"{path}.gz")
    return Table(f"{path}.gz" if zipped else path, usual_width=6)


def _read_fam(prefix: str) -> Fam:
    layout = "FID, IID, father, mother, sex and phenotype"
    return Fam(*_text_table(f"{prefix}.fam").columns(range(6), layout, ragged=True))


def _read_bim(prefix: str) -> pd.DataFrame:
    layout = "chromosome, SNP, centimorgans, position, A1 and A2"
    chromosome, snp, position, a1, a2 = _text_table(f"{prefix}.bim").columns(
        [0, 1, 3, 4, 5], layout
    )
    return pd.DataFrame(
        {
            "CHR": chromosome_codes(strings(chromosome.filled())).astype(np.int8),
            "BP": position.positions().astype(np.int32),
            "SNP": strings(snp.filled()),
            "A1": strings(a1.filled()),
            "A2": strings(a2.filled()),
        }
    )


def _open_bed(prefix: str, people: int, snps: int, known: Sequence[Bed]) -> Bed:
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
    whole_path, stamp = os.path.abspath(path), _stamp(path)
    digests = [bed.digest for bed in known if (bed.path, bed.stamp) == (whole_path, stamp)]
    bed = Bed(whole_path, people, snps, by_person, digests[0] if digests else checksum(path), stamp)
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


class Filesets:
    """Filesets of the same people. Their size is known before their SNPs are read."""

    def __init__(self, names: Sequence[FilePath]) -> None:
        self._prefixes = [_prefix(name) for name in names]
        self.fam = _read_fam(self._prefixes[0])
        size = sum(os.path.getsize(f"{prefix}.bed") for prefix in self._prefixes)
        self.snps = size // ((len(self.fam.iid.lines) + 3) // 4)
        if self.snps > MAX_SNPS:
            raise PathwayError(
                f"{self._prefixes[0]}.bed: about {self.snps:,} SNPs are over the limit of "
                f"{MAX_SNPS:,}. Check the .fam, or keep the common SNPs with plink2 --maf."
            )

    def _check_people(self, prefix: str) -> None:
        fam, other = self.fam, _read_fam(prefix)
        if not (fam.fid.cells.equals(other.fid.cells) and fam.iid.cells.equals(other.iid.cells)):
            raise PathwayError(
                f"{other.iid.path} and {fam.iid.path} differ. All filesets must list the same "
                "people in the same order (plink --keep and --indiv-sort make them so)."
            )

    def read(self, known: Sequence[Bed] = ()) -> tuple[pd.DataFrame, list[Bed]]:
        """All SNPs in file order, and the genotype files. `known` ones keep their digests."""
        bims, beds = [], list[Bed]()
        for prefix in self._prefixes:
            if beds:
                self._check_people(prefix)
            bims.append(_read_bim(prefix))
            bed = _open_bed(prefix, len(self.fam.iid.lines), len(bims[-1]), known)
            if any(bed.digest == earlier.digest for earlier in beds):
                raise PathwayError(f"{bed.path} repeats an earlier fileset. List each one once.")
            beds.append(bed)
        return pd.concat(bims, ignore_index=True), beds

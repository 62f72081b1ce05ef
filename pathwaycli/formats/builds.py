"""Human genome builds, known by name, by RefSeq accession and by the lengths of chromosomes."""

import re

import numpy as np

from pathwaycli.formats.chromosomes import X, chromosome_code

BUILDS = ("NCBI36", "GRCh37", "GRCh38")

# Chromosomes 1 to 22 and X: their lengths in each build, and their accession's version in the
# first. Each later build adds 1 to it.
_CHROMOSOMES = np.array(
    [
        (247_249_719, 249_250_621, 248_956_422, 9),
        (242_951_149, 243_199_373, 242_193_529, 10),
        (199_501_827, 198_022_430, 198_295_559, 10),
        (191_273_063, 191_154_276, 190_214_555, 10),
        (180_857_866, 180_915_260, 181_538_259, 8),
        (170_899_992, 171_115_067, 170_805_979, 10),
        (158_821_424, 159_138_663, 159_345_973, 12),
        (146_274_826, 146_364_022, 145_138_636, 9),
        (140_273_252, 141_213_431, 138_394_717, 10),
        (135_374_737, 135_534_747, 133_797_422, 9),
        (134_452_384, 135_006_516, 135_086_622, 8),
        (132_349_534, 133_851_895, 133_275_309, 10),
        (114_142_980, 115_169_878, 114_364_328, 9),
        (106_368_585, 107_349_540, 107_043_718, 7),
        (100_338_915, 102_531_392, 101_991_189, 8),
        (88_827_254, 90_354_753, 90_338_345, 8),
        (78_774_742, 81_195_210, 83_257_441, 9),
        (76_117_153, 78_077_248, 80_373_285, 8),
        (63_811_651, 59_128_983, 58_617_616, 8),
        (62_435_964, 63_025_520, 64_444_167, 9),
        (46_944_323, 48_129_895, 46_709_983, 7),
        (49_691_432, 51_304_566, 50_818_468, 9),
        (154_913_754, 155_270_560, 156_040_895, 9),
    ]
)
_LENGTHS = dict(zip(BUILDS, _CHROMOSOMES.T, strict=False))
_NAMES = {
    build: rf"(?<![a-z0-9])(?:(?:grch|ncbi|build|b|hs)[ _:=-]{{0,2}}{number}(?:d5|dh)?|{others})"
    r"(?![a-oq-z0-9])"  # A patch may follow, as in GRCh38p14.
    for build, number, others in zip(
        BUILDS, (36, 37, 38), ("hg18", "hg19|g1k_v37", "hg38"), strict=True
    )
}
_ANY_NAME = "|".join(_NAMES.values())


def named_build(text: str) -> str | None:
    """The build that a text names, or None if it names none or several.

    A `##sequence-region` line names the build that has a chromosome of that length.
    """
    text = text.lower()
    if target := re.search(rf"\bto ({_ANY_NAME})", text):  # As in "GRCh38, mapped to GRCh37".
        text = target[1]
    text = re.sub(rf"\bfrom (?:{_ANY_NAME})", "", text)
    found = {build for build, pattern in _NAMES.items() if re.search(pattern, text)}
    for number, version in re.findall(r"nc_0000([0-9]{2})\.([0-9]{1,2})\b", text):
        if 1 <= int(number) <= X:
            step = int(version) - _CHROMOSOMES[int(number) - 1, -1]
            found.update(build for place, build in enumerate(BUILDS) if place == step)
    for name, length in re.findall(r"##sequence-region\s+(\S+)\s+1\s+([0-9]{1,10})\b", text):
        if 1 <= (code := chromosome_code(name)) <= X:
            found.update(build for build in BUILDS if _LENGTHS[build][code - 1] == int(length))
    return found.pop() if len(found) == 1 else None


def ruled_out(chromosomes: np.ndarray, positions: np.ndarray) -> dict[str, str]:
    """The builds in which a position lies past its chromosome's end, each with that position."""
    last = np.zeros(max(X, chromosomes.max(initial=0)) + 1, positions.dtype)
    np.maximum.at(last, chromosomes, positions)
    return {
        build: f"{past[0] + 1}:{last[past[0] + 1]}"
        for build, lengths in _LENGTHS.items()
        if len(past := np.flatnonzero(last[1 : X + 1] > lengths))
    }

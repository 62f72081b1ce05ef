"""Human chromosomes as PLINK's numbers, from any common spelling."""

import re

import numpy as np
import pandas as pd

UNPLACED, LAST_AUTOSOME, X, Y, XY, MT = 0, 22, 23, 24, 25, 26
_NAMED = {"X": X, "Y": Y, "XY": XY, "PAR1": XY, "PAR2": XY, "M": MT, "MT": MT, "NC_012920": MT}


def chromosome_code(name: str) -> int:
    """0 for scaffolds and anything else that is not a human chromosome."""
    bare = re.sub(r"^CHR|\.\d+$", "", name.upper())
    if number := re.fullmatch(r"(?:NC_)?0*([0-9]{1,2})", bare):
        return int(number[1]) if int(number[1]) <= MT else UNPLACED
    return _NAMED.get(bare, UNPLACED)


def chromosome_codes(names: np.ndarray) -> np.ndarray:
    index, distinct = pd.factorize(names)
    return np.array([chromosome_code(name) for name in distinct], np.int64)[index]


def is_analysed(code: int) -> bool:
    """SNPs on Y, XY, MT and scaffolds never are."""
    return UNPLACED < code <= X

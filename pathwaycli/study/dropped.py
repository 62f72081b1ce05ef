"""The record of SNPs, genes and sets that were left out."""

import logging
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from pathwaycli.formats.arrays import strings

log = logging.getLogger(__name__)


def dropped_table(kind: str, ids: Iterable[str], reasons: Iterable[str] | str) -> pd.DataFrame:
    reason = reasons if isinstance(reasons, str) else list(reasons)
    names = strings(ids if isinstance(ids, pd.Series) else list(ids))
    return pd.DataFrame({"KIND": kind, "ID": names, "REASON": reason})


def tally(dropped: pd.DataFrame) -> list[str]:
    counts = Counter(zip(dropped["KIND"], dropped["REASON"], strict=True))
    return [f"{count:,} {kind}s dropped: {why}" for (kind, why), count in counts.most_common()]


def log_dropped(dropped: pd.DataFrame) -> None:
    for line in tally(dropped):
        log.info(f"{line}.")

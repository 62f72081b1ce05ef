"""Looking up the names that a user lists."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pathwaycli.formats.arrays import among, strings


def find_names(ids: pd.Series, names: Sequence[str] | np.ndarray) -> pd.DataFrame:
    """Pairs of a `name`'s place and the index `row` of an id that spells it, in any letter case.

    A name that is an id as it stands finds only that spelling.
    """
    ids, given = pd.Series(strings(ids), ids.index), pd.Series(strings(names))
    known = pd.DataFrame({"key": ids.str.lower(), "id": ids, "row": ids.index})
    asked = pd.DataFrame({"key": given.str.lower(), "given": given, "name": given.index})
    pairs = asked.merge(known[among(known["key"], asked["key"])], on="key")
    exact = (pairs["given"] == pairs["id"]).to_numpy(bool)
    return pairs.loc[exact | ~pairs["name"].isin(pairs["name"][exact]), ["name", "row"]]


def not_found(found: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The names that have no pair in what `find_names` returned, in their order."""
    paired = set(found["name"])
    return [name for place, name in enumerate(names) if place not in paired]

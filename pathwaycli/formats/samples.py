"""Files with a row per person: phenotypes, covariates, and lists to keep or remove."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathwaycli.errors import PathwayError
from pathwaycli.formats.column import Column
from pathwaycli.formats.table import Table
from pathwaycli.options import FilePath

_ROLES = {
    "FID": ("FID", "FAMILYID"),
    "IID": ("IID", "INDIVIDUALID", "SAMPLEID", "ID", "EID", "SAMPLE"),
    "SID": ("SID",),
}


@dataclass(frozen=True)
class Samples:
    fid: Column | None
    iid: Column
    values: list[Column]


def _read(table: Table, ids: dict[str, int], places: Sequence[int], layout: str) -> Samples:
    iid, fid, *values = table.columns(
        [ids["IID"], ids.get("FID", ids["IID"]), *places], layout, ragged=not places
    )
    return Samples(fid if "FID" in ids else None, iid, values)


def read_sample_list(path: FilePath) -> Samples:
    table = Table(path, _ROLES, ["IID"])
    ids = table.found or ({"FID": 0, "IID": 1} if table.width > 1 else {"IID": 0})
    return _read(table, ids, [], "FID and IID, or IID alone")


class SampleTable:
    """A phenotype or covariate file. Without a header its columns are PHENO1, PHENO2 and so on."""

    def __init__(self, path: FilePath, stem: str) -> None:
        self._table = table = Table(path, _ROLES, ["IID"])
        self._ids = table.found or ({"FID": 0, "IID": 1} if table.width > 2 else {"IID": 0})
        places = [at for at in range(table.width) if at not in self._ids.values()]
        if header := table.header:
            self._places = [at for at in places if header[at]]
            self.names = [header[at] for at in self._places]
        else:
            self._places = places
            self.names = [f"{stem}{number}" for number in range(1, len(places) + 1)]
        if not self.names:
            raise PathwayError(f"{path} has no values. The columns are FID, IID, then the values.")

    def listing(self) -> str:
        more = f" and {len(self.names) - 20:,} more" if len(self.names) > 20 else ""
        hint = "" if self._table.header else " (it has no header line with IID)"
        return ", ".join(self.names[:20]) + more + hint

    def _matches(self, name: str) -> list[int]:
        exact = [index for index, known in enumerate(self.names) if known == name]
        return exact or [i for i, known in enumerate(self.names) if known.lower() == name.lower()]

    def find(self, name: str) -> int:
        matches = self._matches(name)
        if len(matches) != 1:
            problem = "more than one column" if matches else "no column"
            raise PathwayError(
                f"{self._table.path} has {problem} named {name!r}. It has {self.listing()}."
            )
        return matches[0]

    def find_all(self, names: Sequence[str]) -> list[int]:
        """The columns named, in file order. As in PLINK, A-B stands for A, B and all between."""
        found = set[int]()
        for name in names:
            splits = [(name[:at], name[at + 1 :]) for at, sign in enumerate(name) if sign == "-"]
            ranges = (ends for ends in [(name,), *splits] if all(map(self._matches, ends)))
            ends = [self.find(end) for end in next(ranges, (name,))]
            found.update(range(min(ends), max(ends) + 1))
        return sorted(found)

    def read(self, chosen: Sequence[int]) -> Samples:
        places = [self._places[index] for index in chosen]
        return _read(self._table, self._ids, places, "FID, IID, then the values, NA if missing")

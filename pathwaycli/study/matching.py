"""Finding the people of another file in the .fam."""

import logging
from collections import Counter

import numpy as np

from pathwaycli.errors import PathwayError
from pathwaycli.formats.plink import Fam
from pathwaycli.formats.samples import Samples

log = logging.getLogger(__name__)

ABSENT = -1


class Roster:
    """The people of a .fam, by FID and IID and, where it is unique, by IID in any letter case."""

    def __init__(self, fam: Fam) -> None:
        self.fam = fam
        self.by_pair: dict[tuple[str, str], int] = {}
        for person, pair in enumerate(zip(fam.fid.text, fam.iid.names(), strict=True)):
            if (earlier := self.by_pair.setdefault(pair, person)) != person:
                line = fam.iid.lines[earlier]
                raise fam.iid.error(person, f"is on line {line} too. Give each person one id.")
        iids = [iid.lower() for iid in fam.iid.text]
        self._uses = Counter(iids)
        self._by_iid = {iid: at for at, iid in enumerate(iids) if self._uses[iid] == 1}

    def __len__(self) -> int:
        return len(self.by_pair)

    def _person_of_rows(self, samples: Samples) -> np.ndarray:
        iids = samples.iid.names()
        fids = samples.fid.text if samples.fid else np.full(len(iids), None)
        people = np.array([self.by_pair.get(ids, ABSENT) for ids in zip(fids, iids, strict=True)])
        taken, families = set(people.tolist()), self.fam.fid.text
        by_iid = 0
        for row in np.flatnonzero(people == ABSENT):
            fid, iid = fids[row], iids[row]
            if fid is None and self._uses[iid.lower()] > 1:
                raise samples.iid.error(
                    row, f"is the IID of several people in {self.fam.iid.path}. Add an FID column."
                )
            person = self._by_iid.get(iid.lower(), ABSENT)
            # Two real family ids that differ are two people, unless no family id matches at all.
            stand_ins = {None, "", "0", iid}
            comparable = taken != {ABSENT} and stand_ins.isdisjoint((fid, families[person]))
            if person != ABSENT and person not in taken and not comparable:
                people[row] = person
                by_iid += 1
        if by_iid:
            log.info(f"{samples.iid.path}: {by_iid:,} rows matched on IID alone.")
        return people

    def rows_in(self, samples: Samples, may_miss_all: bool = False) -> np.ndarray:
        """Each person's row in `samples`, or ABSENT."""
        people, iid, fam = self._person_of_rows(samples), samples.iid, self.fam
        known = np.flatnonzero(people != ABSENT)
        if not len(known):
            theirs = f"{samples.fid.text[0]} {iid.text[0]}" if samples.fid else iid.text[0]
            message = (
                f"No one in {iid.path} (such as {theirs!r}) is in {fam.iid.path} (such as "
                f"'{fam.fid.text[0]} {fam.iid.text[0]}'). Use the same FID and IID in both."
            )
            if not may_miss_all:
                raise PathwayError(message)
            log.warning(message)
        if strangers := len(people) - len(known):
            log.info(f"{iid.path}: {strangers:,} rows name no one in the .fam.")
        rows = np.full(len(self), ABSENT)
        distinct, first = np.unique(people[known], return_index=True)
        rows[distinct] = known[first]
        for row in known[rows[people[known]] != known]:
            earlier = rows[people[row]]
            if any(column.text[row] != column.text[earlier] for column in samples.values):
                raise iid.error(
                    row, f"is on line {iid.lines[earlier]} too, with another value. Keep one row."
                )
        return rows

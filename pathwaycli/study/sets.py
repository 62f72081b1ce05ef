"""Which gene sets can be tested, and with which genes."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.gene_ids import ALIAS_SEPARATOR, bare_id
from pathwaycli.formats.lists import GeneSets
from pathwaycli.methods.groups import Groups
from pathwaycli.options import Sets
from pathwaycli.study.dropped import dropped_table, log_dropped, tally
from pathwaycli.study.names import find_names

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pathways:
    table: pd.DataFrame  # PATHWAY, N_LISTED and N_GENES.
    genes: Groups
    dropped: pd.DataFrame


def _gene_ids(table: pd.DataFrame) -> pd.Series:
    """Every id that a gene answers to, indexed by the gene's row."""
    ids = [table["GENE"].map(bare_id)]
    if "ALIASES" in table:
        ids.append(table["ALIASES"].str.split(ALIAS_SEPARATOR).explode())
    every = pd.concat(ids).astype(object)
    return every[every != ""]


def find_genes(table: pd.DataFrame, names: Sequence[str] | np.ndarray) -> pd.DataFrame:
    """Pairs of a `name`'s place and the index `row` of a gene that answers to it."""
    return find_names(_gene_ids(table), list(map(bare_id, names))).drop_duplicates()


def _gene_numbers(listed: list[str], table: pd.DataFrame) -> dict[str, list[int]]:
    """The genes of each listed name. Letter case counts only where it tells two names apart."""
    spellings: dict[str, list[str]] = defaultdict(list)
    numbers: dict[str, set[int]] = defaultdict(set)
    for number, name in _gene_ids(table.reset_index(drop=True)).items():
        if name not in numbers:
            spellings[name.lower()].append(name)
        numbers[name].add(number)
    found, kept_apart, bare = {}, [], set(map(bare_id, listed))
    for name in listed:
        spelled = bare_id(name)
        if spelled not in numbers and len(others := spellings[spelled.lower()]) == 1:
            if others[0] in bare:  # Reactome lists the human TAT and the viral tat.
                kept_apart.append(f"{name} and {others[0]}")
            else:
                spelled = others[0]
        if spelled in numbers:
            found[name] = sorted(numbers[spelled])
    if kept_apart:
        log.warning(
            f"The sets spell {len(kept_apart):,} names in two ways, so they count as different "
            f"genes: {', '.join(kept_apart[:5])}."
        )
    return found


def _why_untestable(found: int, listed: int, limits: Sets) -> str | None:
    if not found:
        return "no gene with SNPs"
    if found < (limits.min_genes or 0):
        return f"fewer genes than --min-genes {limits.min_genes}"
    if found > (limits.max_genes or found):
        return f"more genes than --max-genes {limits.max_genes}"
    if found / listed < limits.min_coverage:
        return f"share of genes with SNPs under --min-coverage {limits.min_coverage:g}"
    return None


def match_sets(
    sets: GeneSets, table: pd.DataFrame, limits: Sets, competitive: bool = False
) -> Pathways:
    """A `competitive` test compares a set with the genes outside it, so there must be some."""
    genes = table["GENE"].tolist()
    if not sets:
        raise PathwayError("There are no pathways. Give --sets, or a --mapping with PATHWAY.")
    names = set(chain.from_iterable(sets.values()))
    numbers = _gene_numbers(sorted(names), table)
    if not (known := len(numbers)):
        raise PathwayError(
            f"No gene in the sets (such as {min(names)!r}) is among the genes with SNPs (such as "
            f"{genes[0]!r}). Use the same kind of gene id in both, or a gene file with both."
        )
    log.info(f"{len(sets):,} sets name {len(names):,} genes, of which {known:,} have SNPs.")
    absent = {name: bare_id(name) for name in names - numbers.keys()}
    rows, members, dropped = [], [], {}
    for name, listed in sets.items():
        found = {number for gene in listed for number in numbers.get(gene, ())}
        size = len(found) + len({absent[gene] for gene in listed if gene in absent})
        if reason := _why_untestable(len(found), size, limits):
            dropped[name] = reason
        elif competitive and len(found) == len(genes):
            dropped[name] = "no gene outside it"
        else:
            rows.append((name, size, len(found)))
            members.append(np.array(sorted(found)))
    left_out = dropped_table("set", dropped, dropped.values())
    if not rows:
        raise PathwayError(f"No set is left ({'; '.join(tally(left_out))}). Loosen the limits.")
    log_dropped(left_out)
    sizes = pd.DataFrame(rows, columns=["PATHWAY", "N_LISTED", "N_GENES"])
    return Pathways(sizes, Groups.of(members), left_out)

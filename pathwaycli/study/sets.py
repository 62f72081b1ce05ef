"""Which gene sets can be tested, and with which genes."""

import logging
from collections import Counter
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError
from pathwaycli.formats.lists import GeneSets
from pathwaycli.methods.groups import Groups
from pathwaycli.options import Sets
from pathwaycli.study.dropped import dropped_table, log_dropped, tally

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pathways:
    table: pd.DataFrame  # PATHWAY, N_LISTED and N_GENES.
    genes: Groups
    dropped: pd.DataFrame


def _gene_numbers(listed: set[str], genes: list[str]) -> dict[str, int]:
    """The gene of each listed name. Letter case counts only where it tells two names apart."""
    numbers = {gene: number for number, gene in enumerate(genes)}
    uses = Counter(gene.lower() for gene in genes)
    by_lower = {gene.lower(): gene for gene in genes if uses[gene.lower()] == 1}
    kept_apart = []
    for name in sorted(listed - numbers.keys()):
        gene = by_lower.get(name.lower())
        if gene in listed:  # Reactome lists the human TAT and the viral tat.
            kept_apart.append(f"{name} and {gene}")
        elif gene:
            numbers[name] = numbers[gene]
    if kept_apart:
        log.warning(
            f"The sets spell {len(kept_apart):,} names in two ways, so they count as different "
            f"genes: {', '.join(kept_apart[:5])}."
        )
    return numbers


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
    numbers = _gene_numbers(names, genes)
    if not (known := len(names & numbers.keys())):
        raise PathwayError(
            f"No gene in the sets (such as {min(names)!r}) is among the genes with SNPs (such as "
            f"{genes[0]!r}). Use the same kind of gene id in both."
        )
    log.info(f"{len(sets):,} sets name {len(names):,} genes, of which {known:,} have SNPs.")
    rows, members, dropped = [], [], {}
    for name, listed in sets.items():
        found = {numbers[gene] for gene in listed if gene in numbers}
        size = len(found) + sum(gene not in numbers for gene in listed)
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

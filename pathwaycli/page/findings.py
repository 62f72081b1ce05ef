"""What a report can show. Every part belongs to one study, and is None if it is lacking."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pathwaycli.page import Record

_SAME_SET = ["PATHWAY", "N_GENES", "FINGERPRINT"]
# The two tests of a set, as the prefixes of their columns in `Findings.sets`.
ARTP, ENRICH = "ARTP_", "ENRICH_"


def _keyed(table: pd.DataFrame, record: Record, prefix: str) -> pd.DataFrame:
    sets = record["sets"]
    table = table.assign(
        FINGERPRINT=sets["fingerprints"], MEMBERS=pd.Series(sets["members"]), RANK=table.index
    )
    return table.set_index(_SAME_SET).add_prefix(prefix)


@dataclass
class Findings:
    study: Record | None = None
    gene_map: Record | None = None
    replicates: Record | None = None
    artp: Record | None = None
    enrich: Record | None = None
    snps: np.ndarray | None = None  # -ln p, after any genomic control.
    genes: pd.DataFrame | None = None
    pathways: pd.DataFrame | None = None
    enriched: pd.DataFrame | None = None
    power: pd.DataFrame | None = None
    truth: pd.DataFrame | None = None
    gaps: list[str] = field(default_factory=list)  # What is lacking, and how to get it.

    @property
    def tests(self) -> dict[str, str]:
        """The prefix and the name of each test of sets that has run."""
        names = {}
        if self.pathways is not None:
            names[ARTP] = "Self-contained"
        if self.enrich:
            # Against the study's own replicates, the score asks the self-contained question.
            competes = self.enrich["test"]["--null"] != "sample"
            names[ENRICH] = "Competitive" if competes else "Enrichment score"
        return names

    @cached_property
    def sets(self) -> pd.DataFrame:
        """Both tests side by side. A name whose genes differ between them has a row for each."""
        both = (self.pathways, self.artp, ARTP), (self.enriched, self.enrich, ENRICH)
        parts = [_keyed(table, run, test) for table, run, test in both if run and "sets" in run]
        ranks = [f"{test}RANK" for test in self.tests]
        return pd.concat(parts, axis=1).sort_values(ranks).reset_index()

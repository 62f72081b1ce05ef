"""The designs of Yu 2009 and Guo 2009, and the one that serves when none is named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Cuts = Sequence[int] | None  # None is the usual rule.


class Method(NamedTuple):
    name: str
    level: Literal["gene", "snp"]
    cuts: Cuts
    snp_cuts: Cuts = None


def yu_methods(
    steps: Sequence[int],
    count: int,
    fixed_snps: Sequence[int] = (),
    fixed_genes: Sequence[int] = (),
) -> list[Method]:
    """Table 1. ARTP-I to III take `count` cuts, each with its step; genes take the first step."""
    cuts = [range(step, step * count + 1, step) for step in steps]
    return [
        Method("ARTP-ARTP", "gene", cuts[0]),
        Method("RTP-ARTP", "gene", cuts[0], [1]),
        *(Method(f"ARTP-RTP({q})", "gene", [q]) for q in fixed_genes),
        *(Method(f"ARTP-{'I' * (number + 1)}", "snp", c) for number, c in enumerate(cuts)),
        *(Method(f"RTP({q})", "snp", [q]) for q in fixed_snps),
    ]


@dataclass(frozen=True)
class Preset:
    effects: Sequence[tuple[int, float]]  # Causal genes, and the odds ratio or variance of each.
    sizes: Sequence[int] = ()  # The SNPs in each gene of a single pathway; else a whole genome.
    causal_sizes: range | None = None
    methods: Sequence[Method] = ()
    perms: int = 1000
    genes: int = 400
    snps: int = 4000
    sets: int = 40
    enrichment: bool = False  # A trait alone on the panel, and every null on every set.


_TWELVE = Preset(
    [(0, 1.25)],
    sizes=[8, 8, 8, 8, 33, 34, 36, 37, 75, 83, 90, 96],
    methods=yu_methods([1, 5, 10], 12, fixed_snps=[1, 5, 10]),
)
_GUO = Preset([(0, 0.01)], genes=14_585, snps=312_172, sets=166, enrichment=True)

DEFAULT = Preset([(10, 1.3)])
DEFAULT_VARIANCE = 0.01
PRESETS = {
    "pathway-12-null": _TWELVE,
    "pathway-12-small": replace(_TWELVE, effects=[(4, 1.25)], causal_sizes=range(9)),
    "pathway-12-medium": replace(_TWELVE, effects=[(4, 1.25)], causal_sizes=range(33, 38)),
    "pathway-12-large": replace(_TWELVE, effects=[(4, 1.25)], causal_sizes=range(75, 97)),
    "pathway-110": Preset(
        [(5, 1.3), (15, 1.2), (30, 1.15), (45, 1.13)],
        sizes=[10, 11, 12, 13, 14, 15, 16, 17] * 13 + [17, 18, 19, 19, 20, 20],  # 1,517 SNPs.
        methods=yu_methods([5, 10, 20], 10, fixed_genes=[1, 5, 10, 20, 30, 40, 50, 110]),
        perms=10_000,
    ),
    "guo-1": _GUO,
    "guo-2": replace(_GUO, effects=[(75, 0.01)]),
}

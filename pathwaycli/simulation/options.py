"""What a user can ask of a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass

from pathwaycli.options import FilePath, as_tuples, in_range, require
from pathwaycli.simulation.presets import DEFAULT, PRESETS, Preset

MAX_PEOPLE = 1_000_000
_LISTS = ("cases", "controls", "samples", "causal_genes", "odds_ratio", "variance")


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """Whatever is left out comes from the preset. Lists give a power curve."""

    preset: str | None = None
    bfile: FilePath | None = None
    trait_only: bool = False
    gene_count: int | None = None
    gene_snps: int | None = None
    set_count: int | None = None
    cases: Sequence[int] = ()
    controls: Sequence[int] = ()
    odds_ratio: Sequence[float] = ()
    samples: Sequence[int] = ()
    variance: Sequence[float] = ()
    causal_genes: Sequence[int] = ()
    causal_set: str | None = None
    causal_maf: float = 0.2
    untyped: bool = False
    replicates: int | None = None
    alpha: float = 0.05
    also_classic: bool = False

    @property
    def design(self) -> Preset:
        return PRESETS[self.preset] if self.preset else DEFAULT

    @property
    def keeps_genotypes(self) -> bool:
        return self.trait_only or self.design.enrichment

    @property
    def quantitative(self) -> bool:
        return bool(self.samples or self.variance or self.keeps_genotypes)

    def __post_init__(self) -> None:
        as_tuples(self, *_LISTS)
        require(self.preset in (None, *PRESETS), f"--preset must be one of {', '.join(PRESETS)}.")
        self._check_ranges()
        require(self.bfile or not self.trait_only, "--trait-only needs the genotypes in --bfile.")
        require(
            not (self.quantitative and (self.cases or self.controls or self.odds_ratio)),
            "--cases, --controls and --odds-ratio make a case/control trait. --samples, "
            "--variance, --trait-only and the guo presets make a quantitative one. "
            "Choose one kind.",
        )
        require(
            not self.keeps_genotypes or len(self.samples) <= (not self.bfile),
            "The trait is drawn for the panel's own people, so leave out --samples.",
        )
        require(
            not (self.keeps_genotypes and self.bfile and self.untyped and not self.replicates),
            "--untyped cannot hide SNPs in your own files. Later, --exclude those of the truth.",
        )
        require(
            len({len(self.cases), len(self.controls)} - {0, 1}) <= 1,
            "--cases and --controls pair up: give as many of each, or one of either.",
        )
        require(
            self.replicates or all(len(getattr(self, name)) <= 1 for name in _LISTS),
            "Lists of sizes and effects make a power curve, which needs --replicates.",
        )
        require(
            not (self.gene_count or self.gene_snps) or not (self.bfile or self.design.sizes),
            "--gene-count and --gene-snps shape the built-in genome, not a panel or one pathway.",
        )
        require(
            not self.set_count or self.design.enrichment or not (self.bfile or self.design.sizes),
            "--set-count shapes the built-in genome, not a panel or one pathway.",
        )
        require(
            self.causal_genes
            or self.design.effects[0][0]
            or not (self.odds_ratio or self.variance),
            f"--preset {self.preset} has no causal gene to give an effect. Add --causal-genes.",
        )

    def _check_ranges(self) -> None:
        for name, low, high in [
            ("cases", 2, MAX_PEOPLE),
            ("controls", 2, MAX_PEOPLE),
            ("samples", 4, MAX_PEOPLE),
            ("odds_ratio", 0.001, 1000),
            ("variance", 0, 1),
            ("causal_genes", 0, 100_000),
            ("gene_count", 1, 100_000),
            ("gene_snps", 2, 10_000),
            ("set_count", 1, 100_000),
            ("causal_maf", 0, 0.5),
            ("replicates", 1, 1_000_000),
            ("alpha", 0, 1),
        ]:
            value = getattr(self, name)
            for each in value if name in _LISTS else [value]:
                in_range(f"--{name.replace('_', '-')}", each, low, high)

"""From what a user asks to a panel, its sets, and the settings to simulate."""

import logging
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.formats.lists import GeneSets, read_gene_sets
from pathwaycli.options import EnrichmentTest, Genes, Sets
from pathwaycli.simulation import panel as panels
from pathwaycli.simulation.options import Simulation
from pathwaycli.simulation.panel import Panel
from pathwaycli.simulation.presets import DEFAULT_VARIANCE, Preset
from pathwaycli.study.sets import Pathways, match_sets

log = logging.getLogger(__name__)

_DONORS, _PEOPLE = 2000, 1000
_GUO_MOST_GENES = 200


class Setting(NamedTuple):
    samples: int
    cases: int | None  # None for a quantitative trait.
    causal_genes: int
    effect: float  # Each causal gene's odds ratio, or its share of the variance.


@dataclass(frozen=True)
class Design:
    request: Simulation
    panel: Panel
    sets: GeneSets
    pathways: Pathways
    causal_set: int | None  # None where causal genes come one from each set.
    causal_snps: dict[int, int]  # Of each gene that may be causal.
    settings: list[Setting]


def _check_memory(snps: int, people: int, bytes_each: float, memory: int) -> None:
    if (needed := snps * people * bytes_each / 1e6) > memory:
        raise PathwayError(
            f"{snps:,} SNPs in {people:,} people need {needed:,.0f} MB. "
            "Ask for fewer, or raise --memory."
        )


def _make_panel(
    request: Simulation, genes: Genes | None, rng: np.random.Generator, memory: int
) -> Panel:
    preset = request.design
    if bool(request.bfile) != bool(genes):
        raise UsageError("A panel needs both --bfile and its --genes or --mapping.")
    if request.bfile and genes:
        panel = panels.read_panel(request.bfile, genes)
        return panels.genes_of_sizes(panel, preset.sizes, rng) if preset.sizes else panel
    count = request.gene_count or preset.genes
    snps = count * request.gene_snps if request.gene_snps else count * preset.snps // preset.genes
    people = (request.samples or [_PEOPLE])[0] if request.keeps_genotypes else _DONORS
    _check_memory(snps, people, 3, memory)
    return panels.built_in_panel(preset.sizes or panels.random_sizes(count, snps, rng), people, rng)


def _make_sets(
    request: Simulation, panel: Panel, limits: Sets, rng: np.random.Generator
) -> GeneSets:
    names = panel.gene_map.genes["GENE"].to_numpy()
    if request.design.sizes:
        return {"PATHWAY": names.tolist()}
    listed = read_gene_sets(limits.sets) or panel.gene_map.sets
    # One set, as of a plain map, has no rivals.
    if limits.sets or len(listed) > request.design.enrichment:
        return listed
    if request.bfile and not request.design.enrichment:
        return {"ALL": names.tolist()}
    sets = panels.random_sets(names, request.set_count or request.design.sets, rng)
    if request.design.enrichment or not any(request.causal_genes or [1]):
        return sets
    first = "PLANTED" if request.causal_set in (None, "PLANTED") else "SET1"
    return {first if name == "SET1" else name: genes for name, genes in sets.items()}


def _guo_sets(
    sets: GeneSets, genes: pd.DataFrame, count: int, rng: np.random.Generator
) -> GeneSets:
    limits = Sets(min_genes=EnrichmentTest.MIN_GENES, max_genes=_GUO_MOST_GENES)
    names = match_sets(sets, genes, limits, competitive=True).table["PATHWAY"].to_numpy()
    return {name: sets[name] for name in names[np.sort(rng.permutation(len(names))[:count])]}


def _find_causal_set(request: Simulation, sets: GeneSets, pathways: Pathways) -> int:
    names, wanted = pathways.table["PATHWAY"].tolist(), request.causal_set
    if wanted and wanted not in names:
        problem = "has no gene with a usable SNP" if wanted in sets else "is not among the sets"
        raise PathwayError(f"--causal-set {wanted!r} {problem}. One that would do is {names[0]!r}.")
    return names.index(wanted) if wanted else 0


def _causal_snps(request: Simulation, panel: Panel, genes: np.ndarray) -> dict[int, int]:
    """The common SNP nearest the middle of each gene, or else its commonest. No two share one."""
    minor, found = np.nan_to_num(0.5 - np.abs(panel.snps["FREQ"].to_numpy() - 0.5)), {}
    for gene in genes.tolist():
        snps = panel.gene_map.snps[gene]
        allowed = request.design.causal_sizes or range(2**31)
        if len(snps) in allowed and len(snps) > request.untyped and minor[snps].any():
            wanted = min(request.causal_maf, minor[snps].max())
            common = np.flatnonzero((minor[snps] >= wanted) & (minor[snps] > 0))
            found[gene] = int(snps[common[np.abs(common - (len(snps) - 1) / 2).argmin()]])
            minor[found[gene]] = 0
    return found


def _sizes(request: Simulation, panel: Panel) -> list[tuple[int, int | None]]:
    if request.keeps_genotypes:
        return [(len(panel.ids), None)]
    if request.quantitative:
        return [(samples, None) for samples in request.samples or [2 * _PEOPLE]]
    cases = request.cases or request.controls or [_PEOPLE]
    pairs = np.column_stack(np.broadcast_arrays(cases, request.controls or cases)).tolist()
    return [(ill + well, ill) for ill, well in pairs]


def _effects(request: Simulation, preset: Preset, available: int) -> list[tuple[int, float]]:
    usual = dict(preset.effects)
    counts = request.causal_genes or list(usual)
    if not request.causal_genes and not request.preset:
        counts = [max(1, min(counts[0], available))]
    if given := request.variance or request.odds_ratio:
        return list(product(counts, given))
    if request.quantitative and not preset.enrichment:
        return [(count, DEFAULT_VARIANCE) for count in counts]
    return [(count, usual.get(count, preset.effects[0][1])) for count in counts]


def make_design(
    request: Simulation, genes: Genes | None, limits: Sets, seed: int, memory: int
) -> Design:
    rng, preset = np.random.default_rng([seed, 0]), request.design
    if limits.sets and (preset.sizes or not request.bfile):
        raise UsageError("--sets needs a --bfile panel, and no preset of a single pathway.")
    panel = _make_panel(request, genes, rng, memory)
    names, sets = panel.gene_map.genes["GENE"].tolist(), _make_sets(request, panel, limits, rng)
    if preset.enrichment:
        sets = _guo_sets(sets, panel.gene_map.genes, request.set_count or preset.sets, rng)
    pathways = match_sets(sets, panel.gene_map.genes, limits)
    causal_set = (
        None
        if preset.enrichment and not request.causal_set
        else _find_causal_set(request, sets, pathways)
    )
    among = np.arange(len(pathways.genes)) if causal_set is None else np.array([causal_set])
    causal_snps = _causal_snps(request, panel, pathways.genes.union(among))
    where = (
        "the sets" if causal_set is None else f"the set {pathways.table['PATHWAY'][causal_set]!r}"
    )
    log.info(f"{len(names):,} genes with {len(panel.snps):,} SNPs. Causal genes come from {where}.")

    effects = _effects(request, preset, len(causal_snps))
    for count, effect in effects:
        if count > len(causal_snps):
            raise PathwayError(
                f"{count:,} causal genes were asked for, but {len(causal_snps):,} genes of {where} "
                f"have {'the size of the preset and ' * bool(preset.causal_sizes)}a usable SNP"
                f"{' besides the hidden one' * request.untyped}. Lower --causal-genes."
            )
        if request.quantitative and count * effect > 1:
            raise UsageError(
                f"{count} causal genes with --variance {effect:g} each would explain "
                f"{count * effect:.0%} of the trait. Keep the total within 100%."
            )
    settings = [
        Setting(*size, *effect) for size, effect in product(_sizes(request, panel), effects)
    ]
    held = (
        panel.gene_map.snps.union(pathways.genes.union(among)) if request.replicates else panel.snps
    )
    _check_memory(len(held), max(setting.samples for setting in settings), 0.5, memory)
    return Design(request, panel, sets, pathways, causal_set, causal_snps, settings)

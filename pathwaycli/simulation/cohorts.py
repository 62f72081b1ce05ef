"""One cohort of a design: Yu's resampling of whole genes, and the trait."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from pathwaycli.formats.plink import MISSING, pack, unpack
from pathwaycli.simulation.design import Design, Setting
from pathwaycli.simulation.panel import Panel, simulated_ids


@dataclass(frozen=True)
class Simulated:
    panel: Panel  # The cohort's own people and genotypes.
    trait: np.ndarray  # 0 and 1 for status.
    truth: pd.DataFrame


def _choose_genes(design: Design, count: int, rng: np.random.Generator) -> np.ndarray:
    eligible = np.array(list(design.causal_snps), int)
    if design.causal_set is not None:
        return np.sort(rng.choice(eligible, count, replace=False))
    chosen: set[int] = set()  # One from each set in turn, as Guo does.
    while len(chosen) < count:
        for index in rng.permutation(len(design.pathways.genes)):
            gene = int(rng.choice(design.pathways.genes[index]))
            if gene in design.causal_snps and len(chosen) < count:
                chosen.add(gene)
    return np.array(sorted(chosen), int)


def _centred(panel: Panel, snps: np.ndarray, means: np.ndarray) -> np.ndarray:
    dosages = unpack(panel.packed[snps], len(panel.ids))
    return np.where(dosages == MISSING, 0, dosages - means[:, None])


def _resample(
    panel: Panel, setting: Setting, snps: np.ndarray, risks: np.ndarray, rng: np.random.Generator
) -> Panel:
    """Each person gets each locus from a donor of their own. The cases come first.

    For a rare disease, controls are like the population, and a case's donor is drawn in proportion
    to the odds that the donor's causal alleles confer (Yu's equation 2).
    """
    donors, cases = len(panel.ids), setting.cases or 0
    packed = np.empty((len(panel.snps), (setting.samples + 3) // 4), np.uint8)
    locus_of = np.empty(len(panel.snps), int)
    locus_of[panel.loci.members] = np.repeat(np.arange(len(panel.loci)), panel.loci.sizes)
    for locus, rows in enumerate(panel.loci):
        chosen = rng.integers(donors, size=setting.samples)
        if cases and (causal := locus_of[snps] == locus).any():
            chosen[:cases] = rng.choice(donors, cases, p=softmax(risks[causal].sum(axis=0)))
        packed[rows] = pack(unpack(panel.packed[rows], donors).take(chosen, axis=1))
    return Panel(packed, simulated_ids(setting.samples), panel.snps, panel.gene_map)


def _hide(panel: Panel, snps: np.ndarray) -> Panel:
    rows = np.setdiff1d(np.arange(len(panel.snps)), snps)
    typed = panel.snps.take(rows).reset_index(drop=True)
    return Panel(panel.packed[rows], panel.ids, typed, panel.gene_map.restricted(rows))


def draw_cohort(design: Design, setting: Setting, seed: int, number: int) -> Simulated:
    """Cohort 0 is the one that is written, and the first of a power run."""
    rng = np.random.default_rng([seed, 1, number])
    panel, genes = design.panel, _choose_genes(design, setting.causal_genes, rng)
    snps = np.array([design.causal_snps[gene] for gene in genes], int)
    means = 2 * panel.snps["FREQ"].to_numpy()[snps]
    dosages = _centred(panel, snps, means)
    size = (
        np.log(setting.effect) if setting.cases else np.sqrt(setting.effect / dosages.var(axis=1))
    )
    effects = np.where(means > 1, -size, size)  # Per copy of A1; the minor allele has the effect.
    truth = pd.DataFrame(
        {
            "SNP": panel.snps["ID"].to_numpy()[snps],
            "GENE": panel.gene_map.genes["GENE"].to_numpy()[genes],
            "EFFECT": effects,
        }
    )
    if not design.request.keeps_genotypes:
        panel = _resample(panel, setting, snps, effects[:, None] * dosages, rng)
    if setting.cases:
        trait = 1.0 * (np.arange(setting.samples) < setting.cases)
    else:
        noise = np.sqrt(1 - setting.causal_genes * setting.effect) * rng.normal(
            size=setting.samples
        )
        trait = noise + (effects[:, None] * _centred(panel, snps, means)).sum(axis=0)
    return Simulated(_hide(panel, snps) if design.request.untyped else panel, trait, truth)

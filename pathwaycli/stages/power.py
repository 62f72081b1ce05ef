"""Rejection rates over simulated cohorts, analysed in memory by the code that real data meets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from pathwaycli.errors import PathwayError
from pathwaycli.formats.plink import Bed, BedInMemory
from pathwaycli.methods import nulls
from pathwaycli.methods.artp import GENE_STEPS, PATHWAY_STEPS, Finished, choose_cuts
from pathwaycli.methods.groups import Groups
from pathwaycli.methods.pvalues import Scale
from pathwaycli.options import EnrichmentTest, Study
from pathwaycli.simulation.cohorts import Simulated, draw_cohort
from pathwaycli.simulation.design import Design, Setting
from pathwaycli.simulation.presets import Method
from pathwaycli.stages.combine import Combination
from pathwaycli.stages.enrich import gather_evidence
from pathwaycli.stages.job import Job
from pathwaycli.stages.sources import open_source
from pathwaycli.study.cohort import scan_cohort
from pathwaycli.study.genes import GeneMap
from pathwaycli.study.people import People
from pathwaycli.study.scan import Scan
from pathwaycli.study.snps import KEPT
from pathwaycli.study.source import Matrix, Source, read_whole
from pathwaycli.workers import Workers

_BATCH_BYTES = 10**8


def _assoc(simulated: Simulated, binary: bool, gc: bool, workers: Workers) -> tuple[Scan, GeneMap]:
    """The assoc stage with its default filters, and the genes with the SNPs that pass them."""
    panel, rows = simulated.panel, np.arange(len(simulated.trait))
    beds: list[Bed] = [BedInMemory(panel.packed, len(rows))]
    people = People.plain(rows, panel.ids["IID"].to_numpy(), simulated.trait, binary)
    snps = panel.snps[["CHR", "ID"]].assign(ROW=panel.snps.index, REASON=KEPT)
    try:
        cohort = scan_cohort(Study(bfile="memory", gc=gc), beds, people, snps, workers)
    except PathwayError:
        raise PathwayError("A simulated cohort has no SNP to test. Ask for more people.") from None
    return cohort, panel.gene_map.restricted(cohort.snps["ROW"].to_numpy())


def _combine(
    source: Source, groups: Groups, cuts: Groups, columns: int, classic: bool, workers: Workers
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each group's P, and its P_TAIL and best value in every column."""
    p_tail, best = np.empty((2, len(groups), columns), np.float32)

    def keep(rows: np.ndarray, finished: Finished) -> None:
        p_tail[rows], best[rows] = finished.p_tail, finished.best

    observed = Combination(source, groups, cuts, columns, classic, _BATCH_BYTES).run(workers, keep)
    return observed["reached"] / columns, p_tail, best


def pathway_p_values(
    source: Source,
    genes: Groups,
    methods: Sequence[Method],
    columns: int,
    classic: bool,
    workers: Workers,
) -> list[float]:
    """The P of the pathway made of all these genes, under each method."""
    below = {}
    for snp_cuts in {tuple(method.snp_cuts or ()) for method in methods if method.level == "gene"}:
        cuts = choose_cuts(genes.sizes, snp_cuts, GENE_STEPS, classic)
        p_tail = _combine(source, genes, cuts, columns, classic, workers)[1]
        below[snp_cuts] = Matrix.in_memory(p_tail, Scale.of_shares(columns))
    p_values = []
    for method in methods:
        by_genes = method.level == "gene"
        level = below[tuple(method.snp_cuts or ())] if by_genes else source
        pathway = Groups.of([np.arange(len(genes) if by_genes else genes.members.max() + 1)])
        cuts = choose_cuts(pathway.sizes, method.cuts, PATHWAY_STEPS, classic)
        p_values.append(_combine(level, pathway, cuts, columns, classic, workers)[0][0])
    return p_values


class Trial:
    """Draws and analyses one cohort. All methods share its replicates."""

    def __init__(
        self, design: Design, methods: Sequence[Method], variants: list[bool], perms: int, seed: int
    ) -> None:
        self.design, self._methods, self._variants, self.perms = design, methods, variants, perms
        self._seed, self._enrichment = seed, design.request.design.enrichment
        names = EnrichmentTest.NULLS if self._enrichment else [method.name for method in methods]
        self.rows = [(name, classic) for classic in variants for name in names]

    def __call__(self, setting: Setting, number: int, workers: Workers) -> list[float]:
        """For each row, 1 if the pathway is rejected; for enrichment, the share of such sets."""
        columns = self.perms + 1
        simulated = draw_cohort(self.design, setting, self._seed, number)
        cohort, gene_map = _assoc(simulated, bool(setting.cases), self._enrichment, workers)
        seed = self._seed + number
        source = open_source(cohort, seed, workers)
        if self._enrichment:
            return [
                share
                for classic in self._variants
                for share in self._discoveries(cohort, gene_map, source, classic, seed, workers)
            ]
        values = read_whole(source, np.arange(len(cohort.snps)), columns, workers)
        source = Matrix.in_memory(values, source.scale)
        return [
            p <= self.design.request.alpha
            for classic in self._variants
            for p in pathway_p_values(
                source, gene_map.snps, self._methods, columns, classic, workers
            )
        ]

    def _discoveries(
        self,
        cohort: Scan,
        gene_map: GeneMap,
        source: Source,
        classic: bool,
        seed: int,
        workers: Workers,
    ) -> list[float]:
        cuts = choose_cuts(gene_map.snps.sizes, self._methods[0].snp_cuts, GENE_STEPS, classic)
        _, p_tail, best = _combine(source, gene_map.snps, cuts, self.perms + 1, classic, workers)
        matrices = nulls.columns_of(p_tail), nulls.columns_of(source.scale.chi_square(best))
        evidence = gather_evidence(cohort, gene_map, self.perms, seed, *matrices)
        # This cohort's filters may have taken genes away.
        place = pd.Index(gene_map.genes["GENE"]).get_indexer(
            self.design.panel.gene_map.genes["GENE"]
        )
        members = (place[genes][place[genes] >= 0] for genes in self.design.pathways.genes)
        sets = Groups.of([genes for genes in members if 0 < len(genes) < len(gene_map.genes)])
        return [
            (
                evidence.test(name, evidence.scorer(name, sets, 1)).q < self.design.request.alpha
            ).mean()
            for name in EnrichmentTest.NULLS
        ]


def tested_part(design: Design) -> Design:
    """The design with the causal set's genes alone: its self-contained test sees no others."""
    if design.causal_set is None or design.request.design.enrichment:
        return design
    genes = design.pathways.genes[design.causal_set]
    rows = design.panel.gene_map.snps.union(genes)
    causal = {
        int(np.searchsorted(genes, gene)): int(np.searchsorted(rows, snp))
        for gene, snp in design.causal_snps.items()
    }
    return replace(design, panel=design.panel.only_genes(genes), causal_snps=causal)


def interval(hits: np.ndarray, trials: int) -> tuple[np.ndarray, np.ndarray]:
    """The exact binomial 95% interval. It is too wide where a trial gives a share, not 0 or 1."""
    low = np.nan_to_num(special.betaincinv(hits, trials - hits + 1, 0.025), nan=0)
    return low, np.nan_to_num(special.betaincinv(hits + 1, trials - hits, 0.975), nan=1)


def power_table(trial: Trial, cohorts: int, job: Job) -> pd.DataFrame:
    design, alone = trial.design, job.workers.share()
    snps, genes = len(design.panel.snps), len(design.panel.gene_map.genes)
    rows_held = 4 * genes if design.request.design.enrichment else 2 * snps + 4 * genes
    tables = []
    for setting in design.settings:
        trial_bytes = 4 * rows_held * trial.perms + snps * setting.samples + _BATCH_BYTES
        hits = np.zeros(len(trial.rows))
        for wave in job.run.progress(job.workers.waves(range(cohorts), trial_bytes), "Cohorts"):
            for result in job.workers.map(partial(trial, setting, workers=alone), wave):
                hits += result
        low, high = interval(hits, cohorts)
        cases = setting.cases or np.nan
        tables.append(
            pd.DataFrame(trial.rows, columns=["METHOD", "CLASSIC"])
            .astype({"CLASSIC": int})
            .assign(
                N=setting.samples,
                CASES=cases,
                CONTROLS=setting.samples - cases,
                CAUSAL_GENES=setting.causal_genes,
                ODDS_RATIO=float(setting.effect) if setting.cases else np.nan,
                VARIANCE=np.nan if setting.cases else float(setting.effect),
                TYPED=int(not design.request.untyped),
                ALPHA=float(design.request.alpha),
                N_PERM=trial.perms,
                REPLICATES=cohorts,
                RATE=hits / cohorts,
                CI_LOW=low,
                CI_HIGH=high,
            )
        )
    return pd.concat(tables, ignore_index=True)

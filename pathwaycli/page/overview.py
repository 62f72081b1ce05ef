"""Figures of all SNPs, genes or pathways: QQ plots and the Manhattan plot."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from pathwaycli.formats.chromosomes import X
from pathwaycli.methods.enrichment import LOCUS
from pathwaycli.page import ALPHA
from pathwaycli.page.findings import Findings
from pathwaycli.page.style import BLUE, COLOURS, GREY, INK, LOG_P, PALE, WIDTH, label

_QQ_POINTS = 1500
_NAMED = 15
_NAME_GAP = 0.028  # Of the axis.


def _points(axes: Axes, x: np.ndarray, y: np.ndarray, floor: np.ndarray, colour: str) -> None:
    """A triangle points past what the replicates can show."""
    for chosen, marker, size in ((~floor, "o", 3), (floor, "^", 5)):
        axes.plot(
            x[chosen], y[chosen], marker, color=colour, ms=size, mew=0, rasterized=len(x) > 200
        )


def _qq(axes: Axes, title: str, heights: np.ndarray, floor: np.ndarray, colour: str) -> None:
    count, order = len(heights), np.argsort(-heights, kind="stable")
    # Evenly spaced on the axis, which keeps every one of the best.
    ranks = np.unique(np.geomspace(1, count, _QQ_POINTS).round().astype(int))
    expected, shown = np.log10((count + 1) / ranks), order[ranks - 1]
    band = (-np.log10(special.betaincinv(ranks, count + 1 - ranks, q)) for q in (0.025, 0.975))
    axes.fill_between(expected, *band, color=PALE, lw=0, rasterized=True)
    axes.plot([0, expected[0]], [0, expected[0]], color=GREY, lw=0.8)
    _points(axes, expected, heights[shown], floor[shown], colour)
    axes.set(title=title, xlabel=f"Expected {LOG_P}", xlim=(0, None), ylim=(0, None))


def qq_plots(findings: Findings) -> Figure | None:
    panels = []
    if findings.snps is not None and findings.study and findings.study["rows"] == "snp":
        title = "SNPs, after genomic control" if findings.study["deflation"] > 1 else "SNPs"
        panels.append((title, findings.snps / np.log(10), np.zeros(len(findings.snps), bool), INK))
    tables = [("Genes", findings.genes, "", INK)] if findings.genes is not None else []
    for test, name in findings.tests.items():
        tables.append((f"Pathways, {name.lower()}", findings.sets, test, COLOURS[test]))
    for title, table, prefix, colour in tables:
        p, floor = table[[f"{prefix}P", f"{prefix}AT_FLOOR"]].dropna().to_numpy().T
        panels.append((title, -np.log10(p), floor == 1, colour))
    if not panels:
        return None
    figure = Figure(figsize=(min(WIDTH, 3.6 * len(panels)), 3))
    row = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, panel in zip(row, panels, strict=True):
        _qq(axes, *panel)
    row[0].set_ylabel(f"Observed {LOG_P}")
    return figure


def _leaders(genes: pd.DataFrame) -> pd.DataFrame:
    """The best gene of each top locus, in genome order. `genes` has the best first."""
    chosen, left = list[int](), genes[genes["P"] < ALPHA]
    while len(left) and len(chosen) < _NAMED:
        best = left.iloc[0]
        chosen.append(best.name)
        near = (left["START"] <= best["END"] + LOCUS) & (left["END"] >= best["START"] - LOCUS)
        left = left[~(near & (left["CHR"] == best["CHR"]))]
    return genes.loc[chosen].sort_values("X")


def _spread(places: np.ndarray) -> np.ndarray:
    """Ascending places from 0 to 1, moved apart so that their names do not touch."""
    gaps = _NAME_GAP * np.arange(len(places))
    slack = places - gaps
    pushed = np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]
    return (pushed / 2).clip(0, 0.97 - gaps.max(initial=0)) + gaps


def manhattan(all_genes: pd.DataFrame) -> Figure | None:
    genes = all_genes[all_genes["CHR"] > 0]
    if genes.empty:
        return None
    genes = genes.assign(X=(genes["START"] + genes["END"]) / 2e6, Y=-np.log10(genes["P"]))
    figure = Figure(figsize=(WIDTH, 3.9))
    axes, ends = figure.subplots(), genes.groupby("CHR")["X"].agg(["min", "max"])
    if len(ends) == 1:
        axes.set_xlabel(f"Chromosome {_chromosome(ends.index[0])} (Mb)")
    else:
        lengths = ends["max"] - ends["min"]
        gap = lengths.sum() / 150 or 1
        firsts = (lengths + gap).cumsum() - lengths
        genes["X"] += genes["CHR"].map(firsts - ends["min"])
        axes.set_xticks(firsts + lengths / 2, map(_chromosome, ends.index), fontsize=8)
        axes.set_xlabel("Chromosome")
    for number, (_, on) in enumerate(genes.groupby("CHR")):
        x, y, floor = on[["X", "Y", "AT_FLOOR"]].to_numpy().T
        _points(axes, x, y, floor == 1, (BLUE, GREY)[number % 2])
    line = np.log10(len(all_genes) / ALPHA)
    axes.axhline(line, color=GREY, lw=0.8, ls="--")
    axes.margins(x=0.01)
    axes.set(ylabel=f"Gene {LOG_P}", ylim=(0, 1.08 * max(line, genes["Y"].max())))
    named, (left, right) = _leaders(genes), axes.get_xlim()
    places = _spread((named["X"].to_numpy() - left) / (right - left))
    for gene, place in zip(named.itertuples(), places, strict=True):
        stalk = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "relpos": (0, 0), "patchA": None}
        axes.annotate(
            label(gene.GENE, 18), (gene.X, gene.Y), (place, 1.03), textcoords="axes fraction",
            rotation=45, fontsize=8, fontstyle="italic", arrowprops=stalk,
        )  # fmt: skip
    return figure


def _chromosome(code: float) -> str:
    return "X" if code == X else f"{code:g}"

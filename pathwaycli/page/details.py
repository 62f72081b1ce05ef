"""Figures of the top pathways: what drives each, and which genes they share."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pathwaycli.page.drivers import TopPathway, Walk
from pathwaycli.page.findings import ARTP
from pathwaycli.page.style import BLUE, COLOURS, GREY, INK, LOG_P, ORANGE, PALE, WIDTH, label

_MOST_NAMED, _MOST_SHARED = 40, 40  # Genes.


def _gene_p_values(axes: Axes, pathway: TopPathway, genes: pd.DataFrame, level: str) -> None:
    drivers = pathway.drivers(ARTP)
    # A cut beyond the genes that can be named must still be seen.
    shown = genes if len(drivers) >= _MOST_NAMED else genes.head(_MOST_NAMED)
    x, y = np.arange(1, len(shown) + 1), -np.log10(shown["P"].to_numpy())
    inside, floor = shown["GENE"].isin(drivers).to_numpy(), shown["AT_FLOOR"].to_numpy() == 1
    named = len(shown) <= _MOST_NAMED
    for chosen, colour in ((inside, BLUE), (~inside, GREY)):
        axes.vlines(x[chosen], 0, y[chosen], color=colour, lw=1.2, rasterized=not named)
        if named:
            axes.plot(x[chosen & ~floor], y[chosen & ~floor], "o", color=colour, ms=4.5)
        axes.plot(x[chosen & floor], y[chosen & floor], "^", color=colour, ms=6)
    if named:
        names = [label(name, 16) for name in shown["GENE"]]
        axes.set_xticks(x, names, rotation=90, fontsize=7.5, fontstyle="italic")
    else:
        axes.set_xlabel("Its genes, best first")
    title = (
        "Its genes" if len(shown) == len(genes) else f"Best {len(shown)} of {len(genes):,} genes"
    )
    if drivers:
        cut = int(pathway.row[f"{ARTP}K"])
        title += f"; winning cut K = {cut:,}" + " SNPs" * (level == "snp")
        if level == "gene":
            axes.axvline(cut + 0.5, color=INK, lw=0.8, ls="--")
    axes.set(title=title, ylabel=LOG_P, xlim=(0, max(len(shown), 12) + 1), ylim=(0, None))


def _running_score(axes: Axes, walk: Walk) -> None:
    peak = walk.heights.argmax()
    low, high = walk.heights.min(), walk.heights[peak]
    span = high - low or 1
    axes.axhline(0, color=GREY, lw=0.6)
    axes.plot(walk.places, walk.heights, color=ORANGE, lw=1.4)
    axes.vlines(walk.places[peak], 0, high, color=INK, lw=0.8, ls="--")
    colours = np.where(walk.hits <= walk.places[peak], ORANGE, GREY)
    axes.vlines(walk.hits, low - 0.18 * span, low - 0.06 * span, colors=colours.tolist(), lw=0.7)
    axes.margins(x=0.01)
    axes.set(
        title=f"Running enrichment score; peak {high:.2f}",
        xlabel="All genes, best first",
        ylabel="Score",
    )


def drivers(pathway: TopPathway, level: str) -> Figure:
    """`level` is what the self-contained test combined."""
    figure = Figure(figsize=(WIDTH, 2.7))
    # The same two places for every pathway, so that they can be compared down the page.
    places = iter(figure.add_gridspec(1, 2, width_ratios=(4, 3)))
    if pathway.genes is not None:
        _gene_p_values(figure.add_subplot(next(places)), pathway, pathway.genes, level)
    if pathway.walk:
        _running_score(figure.add_subplot(next(places)), pathway.walk)
    return figure


def sharing(top: list[TopPathway], shared: pd.DataFrame) -> Figure | None:
    if shared.empty:
        return None
    shown = shared.iloc[:, :_MOST_SHARED]
    figure = Figure(figsize=(min(WIDTH, 5.5 + 0.25 * shown.shape[1]), 1.3 + 0.25 * len(top)))
    axes, rows = figure.subplots(), range(len(top))
    y, x = np.nonzero(shown.to_numpy())
    axes.scatter(x, y, s=45, c=[COLOURS[top[row].listed_by] for row in y], lw=0, zorder=2)
    axes.grid(color=PALE)
    names = [label(name, 16) for name in shown]
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7.5, fontstyle="italic")
    axes.set_yticks(rows, [f"{one.number}. {label(one.name, 42)}" for one in top], fontsize=8)
    axes.set(xlim=(-0.6, len(names) - 0.4), ylim=(len(top) - 0.4, -0.6), frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    counts = [
        f"{count} of {len(one.drivers(one.listed_by))} shared"
        for count, one in zip(shared.sum(axis=1), top, strict=True)
    ]
    right = axes.secondary_yaxis("right")
    right.set_yticks(rows, counts, fontsize=8)
    right.tick_params(length=0)
    right.set_frame_on(False)
    return figure

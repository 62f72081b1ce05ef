"""Power curves."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pathwaycli.options import EnrichmentTest
from pathwaycli.page.style import BLUE, GREY, ORANGE, WIDTH

_TITLES = {
    "N": "People",
    "CASES": "Cases",
    "CONTROLS": "Controls",
    "CAUSAL_GENES": "Causal genes",
    "ODDS_RATIO": "Odds ratio",
    "VARIANCE": "Variance per gene",
    "RATIO": "Controls per case",
}
COLUMNS = [*list(_TITLES)[:-1], "CLASSIC", "TYPED", "ALPHA", "N_PERM", "REPLICATES", "RATE"]
COLUMNS += ["CI_LOW", "CI_HIGH"]
_ACROSS = 3


def is_of_enrichment(power: pd.DataFrame) -> bool:
    return bool(power["METHOD"].isin(EnrichmentTest.NULLS).all())


def _layout(power: pd.DataFrame) -> tuple[str, list[str]]:
    """What varies along the curves, and what a panel holds fixed: whichever needs fewest panels."""
    if power["CASES"].isna().all():
        settings = [["N", "VARIANCE", "CAUSAL_GENES"]]
    else:
        sizes = ["CASES", "CONTROLS"], ["N", "RATIO"]
        settings = [[*size, "ODDS_RATIO", "CAUSAL_GENES"] for size in sizes]
    choices = [(x, [name for name in names if name != x]) for names in settings for x in names]
    return min(choices, key=lambda choice: power.groupby(choice[1]).ngroups)


def _errors(rows: pd.DataFrame) -> np.ndarray:
    return np.abs(rows[["CI_LOW", "CI_HIGH"]].to_numpy().T - rows["RATE"].to_numpy())


def _curves(axes: Axes, panel: pd.DataFrame, x: str) -> None:
    colours = cycle([BLUE, ORANGE, *colormaps["tab10"](range(2, 10))])
    methods = panel.groupby("NAME", sort=False)
    # Side by side, or one interval would hide another.
    nudges = np.ptp(panel[x]) * 0.008 * (np.arange(methods.ngroups) - (methods.ngroups - 1) / 2)
    for (_, forms), colour in zip(panel.groupby("METHOD", sort=False), colours, strict=False):
        for name, rows in forms.sort_values(x).groupby("NAME"):
            axes.errorbar(
                rows[x] + nudges[list(methods.groups).index(name)], rows["RATE"], _errors(rows),
                fmt="o--" if rows["CLASSIC"].all() else "o-", color=colour, label=name, ms=4,
                lw=1.4, elinewidth=0.6,
            )  # fmt: skip
    axes.set_xlabel(_TITLES[x])


def _dots(axes: Axes, panel: pd.DataFrame) -> None:
    places = range(len(panel))
    axes.errorbar(places, panel["RATE"], _errors(panel), fmt="o", color=BLUE, ms=4, elinewidth=0.8)
    axes.set_xticks(places, panel["NAME"], rotation=90, fontsize=7.5)
    axes.set_xlim(-1, len(panel))


def power_curves(power: pd.DataFrame) -> Figure:
    power = power.assign(
        RATIO=power["CONTROLS"] / power["CASES"],
        NAME=power["METHOD"] + np.where(power["CLASSIC"], ", classic", ""),
    )
    x, fixed = _layout(power)
    curved = power.groupby(fixed)[x].nunique().max() > 1
    fixed = fixed if curved else [x, *fixed]
    panels = power.groupby(fixed)
    across, down = min(_ACROSS, panels.ngroups), -(-panels.ngroups // _ACROSS)
    figure = Figure(figsize=(min(WIDTH, 2.5 + 3.8 * across), (3.5 if curved else 4.2) * down))
    rate = "Share of sets with Q <" if is_of_enrichment(power) else "Share of cohorts with P ≤"
    for number, (values, panel) in enumerate(panels):
        axes = figure.add_subplot(down, across, number + 1)
        if curved:
            _curves(axes, panel, x)
        else:
            _dots(axes, panel)
        words = [f"{_TITLES[name]} {value:,g}" for name, value in zip(fixed, values, strict=True)]
        axes.set_title("\n".join(filter(None, map(", ".join, (words[:2], words[2:])))), fontsize=9)
        axes.axhline(panel["ALPHA"].iloc[0], color=GREY, lw=0.8, ls=":")
        axes.set_ylim(-0.02, 1.02)
        if number % across == 0:
            axes.set_ylabel(f"{rate} {panel['ALPHA'].iloc[0]:g}")
    if curved:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", fontsize=8)
    return figure

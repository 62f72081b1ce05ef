"""The look of the figures, and their bytes."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
from matplotlib.figure import Figure

from pathwaycli.page.findings import ARTP, ENRICH

INK, GREY, PALE, BLUE, ORANGE = "#1f2933", "#8793a0", "#e4e9ee", "#1f64a8", "#c75b12"
COLOURS = {ARTP: BLUE, ENRICH: ORANGE}
WIDTH = 12  # Inches, for a figure as wide as the page.
LOG_P = "\N{MINUS SIGN}log₁₀ P"

_STYLE = {
    "text.parse_math": False,  # A name may hold a $.
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], INK),
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 200,
    "svg.fonttype": "none",  # Text stays text, and the reader's fonts supply any script.
    "svg.hashsalt": "pathway",
    "pdf.fonttype": 42,
}
_UNDATED = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def styled() -> Iterator[None]:
    """Make and save figures inside this."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def label(name: str, longest: int) -> str:
    """A name fit for a figure. SVG cannot hold control characters."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= longest else f"{name[: longest - 1]}…"


def as_bytes(figure: Figure, form: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=form, metadata=_UNDATED[form])
    return file.getvalue()

"""The report's page: its words, tables and figures. This module loads no heavy library."""

from typing import Any

DEFAULT_TOP, MOST_TOP = 10, 50  # Pathways shown in detail.
FIGURE_FORMATS = ("png", "svg", "pdf")
ALPHA = 0.05

Record = dict[str, Any]  # What stages/records.py writes, or a part of it.

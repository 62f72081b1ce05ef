"""Exact permutation tests of genes and pathways for GWAS. docs/api.md shows their use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pathwaycli.errors import PathwayError, UsageError
from pathwaycli.options import EnrichmentTest, Genes, PathwayTest, Replicates, Run, Sets, Study
from pathwaycli.simulation.options import Simulation

if TYPE_CHECKING:
    from pathwaycli.stages.artp import artp
    from pathwaycli.stages.assoc import assoc
    from pathwaycli.stages.enrich import enrich
    from pathwaycli.stages.export import export
    from pathwaycli.stages.permute import permute
    from pathwaycli.stages.report import report
    from pathwaycli.stages.simulate import simulate

__version__ = "0.1.0"
__all__ = [
    "EnrichmentTest",
    "Genes",
    "PathwayError",
    "PathwayTest",
    "Replicates",
    "Run",
    "Sets",
    "Simulation",
    "Study",
    "UsageError",
    "artp",
    "assoc",
    "enrich",
    "export",
    "permute",
    "report",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """Load a stage on first use, so that --help does not wait for NumPy and numba."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.stages.{name}"), name)

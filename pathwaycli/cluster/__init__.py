"""Handing work to Dask. This module loads without it."""

import shutil
from importlib.util import find_spec

from pathwaycli.errors import PathwayError
from pathwaycli.options import Run


def check_installed(run: Run) -> None:
    on_slurm = run.scheduler == "slurm"
    if run.scheduler and not find_spec("dask_jobqueue" if on_slurm else "distributed"):
        raise PathwayError("--scheduler needs Dask. Install pathway with its [cluster] extra.")
    if on_slurm and not shutil.which("sbatch"):
        raise PathwayError("--scheduler slurm needs sbatch on the PATH. Run it on a login node.")

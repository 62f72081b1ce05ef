"""Slurm jobs as Dask workers. The site's settings come from dask-jobqueue's configuration."""

import logging
import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import dask
from dask_jobqueue import SLURMCluster

from pathwaycli.cluster import no_http
from pathwaycli.errors import PathwayError
from pathwaycli.options import DEFAULT_MEMORY, Run
from pathwaycli.stopping import if_stopped

log = logging.getLogger(__name__)

_WORKERS, _THREADS = 8, 4
_DASK_MB = 100  # A worker's own needs.
_HTTP = "127.0.0.1:0"  # For the instant before the preload closes it.


@dataclass(frozen=True)
class Jobs:
    name: str
    address: str  # Of their scheduler.
    output: str

    def check_alive(self) -> None:
        command = ["squeue", "--noheader", f"--name={self.name}"]
        listed = subprocess.run(command, capture_output=True)
        if not (listed.returncode or listed.stdout):  # A busy controller proves nothing.
            raise PathwayError(
                f"The Slurm jobs ended before the work was done: see {self.output}. The same "
                "command carries on from the finished work."
            )


def _cluster(name: str, output: str, run: Run) -> SLURMCluster:
    own = dask.config.get("jobqueue.slurm")
    to_output = [f'--output="{output.replace("%", "%%")}"', "--open-mode=append"]
    return SLURMCluster(
        job_name=name,
        cores=run.threads or own["cores"] or _THREADS,
        memory=f"{(run.memory or DEFAULT_MEMORY) + _DASK_MB}MB",
        processes=1,
        nanny=False,  # It would open another port.
        job_extra_directives=[*own["job-extra-directives"], *to_output],
        worker_extra_args=[
            *own["worker-extra-args"],
            "--name=$SLURM_JOB_ID",
            "--memory-limit=0",  # Dask would pause a worker that is within --memory.
            "--no-dashboard",
            f"--dashboard-address={_HTTP}",
            f"--preload={no_http.__name__}",
        ],
        scheduler_options=own["scheduler-options"]
        | {"dashboard": False, "dashboard_address": _HTTP, "preload": [no_http.__name__]},
    )


def _refusal(reason: str) -> PathwayError:
    return PathwayError(
        f"Cannot start the Slurm jobs ({' '.join(reason.split())}). Check jobqueue.slurm in "
        "~/.config/dask/jobqueue.yaml."
    )


@contextmanager
def slurm_jobs(run: Run, most: int) -> Iterator[Jobs]:
    """Submit up to `most` jobs, and cancel them in the end."""
    name, output = f"pathway-{secrets.token_hex(4)}", run.path("workers.log")
    count = min(run.workers or _WORKERS, most)
    os.makedirs(os.path.dirname(output) or ".", exist_ok=True)
    Path(output).unlink(missing_ok=True)
    cancel = partial(subprocess.run, ["scancel", f"--name={name}"], capture_output=True)
    with if_stopped(cancel), ExitStack() as stack:
        stack.callback(cancel)
        try:
            cluster = stack.enter_context(_cluster(name, os.path.abspath(output), run))
        except (RuntimeError, ValueError) as error:
            raise _refusal(str(error)) from None
        # Not by `cluster.scale`, which submits in the background and loses sbatch's refusal.
        command, script = ["sbatch", f"--array=1-{count}"], cluster.job_script()
        submitted = subprocess.run(command, input=script, capture_output=True, text=True)
        if submitted.returncode:
            raise _refusal(submitted.stderr)
        log.info(f"Submitted {count:,} Slurm jobs named {name}. They log to {output}.")
        yield Jobs(name, cluster.scheduler_address, output)

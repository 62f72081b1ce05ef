"""Running tasks on the workers of a Dask scheduler, one at a time on each."""

import logging
import os
import pkgutil
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from distributed import Client, Future, KilledWorker

from pathwaycli import __version__
from pathwaycli.errors import PathwayError
from pathwaycli.options import Run

log = logging.getLogger(__name__)

_MOST_LOSSES = 3  # Of workers on one task, which may be what kills them.
_POLL_SECONDS = 0.5
_CARRY_ON = "The same command carries on from the finished work."


def _patience() -> float:
    return dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))


class Cluster:
    def __init__(self, client: Client, folder: Path, check_alive: Callable[[], None]) -> None:
        """Workers must write to `folder`. `check_alive` raises if none can be expected."""
        self._client, self._folder, self._check_alive = client, folder, check_alive
        self._vetted = set[str]()

    def _ask(self, worker: str, function: Callable[..., Any], *args: Any) -> Any:
        """The answer, or the exception that it raised."""
        return self._client.run(function, *args, workers=[worker], on_error="return")[worker]

    def _vet(self, worker: str) -> None:
        """By the standard library's functions, which any worker has."""
        version = self._ask(worker, pkgutil.resolve_name, "pathwaycli:__version__")
        can_write = self._ask(worker, os.access, self._folder, os.W_OK)
        if isinstance(version, OSError) or isinstance(can_write, OSError):
            return  # It has just gone.
        if version != __version__:
            found = f"pathway {version}" if isinstance(version, str) else "no pathway"
            raise PathwayError(f"Worker {worker} has {found}. Install {__version__} there.")
        if can_write is not True:
            raise PathwayError(
                f"Worker {worker} cannot write to {self._folder}. Put --store on a shared disk."
            )
        self._vetted.add(worker)
        log.info(f"Worker {worker} has joined.")

    def workers(self) -> set[str]:
        """Those present. If there are none, wait."""
        checked = time.monotonic()
        while True:
            try:
                present = set(self._client.nthreads())
            except (OSError, RuntimeError):
                raise PathwayError(f"The Dask scheduler has gone. {_CARRY_ON}") from None
            for worker in sorted(present - self._vetted):
                self._vet(worker)
            if present & self._vetted:
                return present & self._vetted
            if time.monotonic() - checked > _patience():
                self._check_alive()
                checked = time.monotonic()
            time.sleep(_POLL_SECONDS)

    def _has_succeeded(self, worker: str, future: Future) -> bool:
        if future.status == "error" and not isinstance(error := future.exception(), KilledWorker):
            if isinstance(error, OSError) and error.filename:
                raise PathwayError(f"Worker {worker}: {error.filename}: {error.strerror}.")
            reason = error if isinstance(error, PathwayError) else f"{error!r}."
            raise PathwayError(f"Worker {worker}: {reason}")
        return future.status == "finished"

    def each(self, task: Callable[[int], None], numbers: Sequence[int]) -> Iterator[int]:
        """Yield the numbers as their tasks end. That of a lost worker goes to another.

        Dask would hand a worker as many as it has threads, and each takes all threads and memory.
        """
        waiting, losses, ended = deque(numbers), Counter[int](), threading.Event()
        running: dict[str, tuple[int, Future]] = {}
        while waiting or running:
            present = self.workers()
            for worker, (number, future) in list(running.items()):
                if self._has_succeeded(worker, future):
                    del running[worker]
                    yield number
                elif future.done() or worker not in present:
                    del running[worker]
                    future.cancel()
                    losses[number] += 1
                    if losses[number] == _MOST_LOSSES:
                        raise PathwayError(
                            f"{_MOST_LOSSES} workers were lost on shard {number}. Check their "
                            f"logs, and that they have --memory to spare. {_CARRY_ON}"
                        )
                    log.warning(f"Worker {worker} is lost. Another will make shard {number}.")
                    waiting.appendleft(number)
            for worker in sorted(present - set(running))[: len(waiting)]:
                number = waiting.popleft()
                future = self._client.submit(task, number, workers=[worker], pure=False)
                future.add_done_callback(lambda _: ended.set())
                running[worker] = number, future
            ended.wait(_POLL_SECONDS)
            ended.clear()

    def tell_all(self, function: Callable[[], None]) -> None:
        with suppress(OSError):
            self._client.run(function, on_error="ignore")


@contextmanager
def _quiet_libraries() -> Iterator[None]:
    """They log tracebacks for what is reported here in a line."""
    loggers = list(map(logging.getLogger, ("distributed", "distributed.client", "tornado")))
    with ExitStack() as stack:
        for logger in loggers:
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


@contextmanager
def open_cluster(run: Run, tasks: int, folder: Path) -> Iterator[Cluster]:
    """Connect, and check the workers that are expected to be there already."""
    address = run.scheduler

    def check_alive() -> None:
        raise PathwayError(
            f"{address} has had no workers for {_patience():g} s. Start some with dask worker."
        )

    with _quiet_libraries(), ExitStack() as stack:
        jobs = None
        if address == "slurm":
            from pathwaycli.cluster.slurm import slurm_jobs

            jobs = stack.enter_context(slurm_jobs(run, tasks))
            address = jobs.address
        try:
            client = stack.enter_context(Client(address, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise PathwayError(
                f"No Dask scheduler answers at {address} ({str(error).rstrip('.')}). Give the "
                "address that dask scheduler prints, or slurm."
            ) from None
        cluster = Cluster(client, folder, jobs.check_alive if jobs else check_alive)
        if not jobs:
            cluster.workers()
        yield cluster

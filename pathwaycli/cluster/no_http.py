"""A Dask preload. Schedulers and workers serve HTTP even without a dashboard; this stops that."""

from typing import Any


def dask_setup(server: Any) -> None:
    server.http_server.stop()

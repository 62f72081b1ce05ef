"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event

log = logging.getLogger(__name__)

F = TypeVar("F", bound=Callable[..., Any])


class _Cache(caching.FunctionCache):
    """Beside the source or, if that is read-only, in the user's cache folder."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A home at its quota costs time, and must not end the run.
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, compiling: Any) -> None:
        module = str(compiling.data["dispatcher"].__module__)
        if not self.announced and module.startswith(__package__):
            self.announced = True
            log.info("Compiling kernels. Later runs skip this, if they can be cached.")

    def on_end(self, compiling: Any) -> None:
        """numba requires it."""


event.register("numba:compile", _Announcer())


def kernel(function: F) -> F:
    """Compile on first use. The GIL is released, so the callers' threads run in parallel."""
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # No folder can be written.
        compiled._cache = _Cache(function)  # What cache=True does, with our class.
    return cast(F, compiled)


@kernel
def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    spare = np.zeros(size + 64, dtype)
    skip = (-np.int64(spare.ctypes.data) & 63) // spare.itemsize
    return spare[skip : skip + size]


def aligned_matrix(rows: int, columns: int, dtype: type) -> np.ndarray:
    """Likewise, but empty, and from NumPy, which asks for large pages."""
    spare: np.ndarray = np.empty(rows * columns + 64, dtype)
    skip = -spare.ctypes.data % 64 // spare.itemsize
    return spare[skip : skip + rows * columns].reshape(rows, columns)

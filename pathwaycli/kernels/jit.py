"""How every kernel is compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_compile = partial(numba.njit, nogil=True, error_model="numpy")


def kernel(function: F) -> F:
    """Compile on first use. The GIL is released, so the callers' threads run in parallel."""
    try:
        # numba caches beside the source or, if that is read-only, in the user's cache folder.
        return cast(F, _compile(function, cache=True))
    except RuntimeError:  # Neither can be written.
        return cast(F, _compile(function))


@kernel
def aligned_zeros(size: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    spare = np.zeros(size + 64, dtype)
    skip = (-np.int64(spare.ctypes.data) & 63) // spare.itemsize
    return spare[skip : skip + size]

"""Random draws tied to a piece of work, so that they do not depend on who does it or when."""

import numpy as np


def generator(entropy: tuple[int, ...], *piece: int) -> np.random.Generator:
    """PCG64 by name: stored replicates must outlive a change of NumPy's default."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(entropy, spawn_key=piece)))

"""Random draws tied to a piece of work, so that they do not depend on who does it or when."""

import numpy as np

from pathwaycli.kernels.traits import random_words


def generator(entropy: tuple[int, ...], *piece: int) -> np.random.Generator:
    """PCG64 by name: stored replicates must outlive a change of NumPy's default."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(entropy, spawn_key=piece)))


def random_bits(rng: np.random.Generator, shape: tuple[int, int], dtype: str) -> np.ndarray:
    """Unsigned integers, cut from 64-bit words."""
    words = np.empty((shape[0], shape[1] * np.dtype(dtype).itemsize // 8), "<u8")
    random_words(np.asarray(rng.bit_generator.random_raw((4, words.shape[1]))), words)
    return words.view(dtype)

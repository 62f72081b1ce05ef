"""The product of genotypes and traits on one thread, beside sgemm and the machine's limits.

python -m benchmarks.kernel
"""

import os
import subprocess
import sys
from timeit import repeat

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features
from scipy.linalg.blas import sgemm

from pathwaycli.formats.plink import BedInMemory
from pathwaycli.kernels.jit import aligned_zeros
from pathwaycli.kernels.packing import GROUP
from pathwaycli.kernels.simd import ROW_BYTES, load, store
from pathwaycli.study.genotypes import CHUNK, Genotypes, as_traits
from tests.cohort import draw_dosages, pack

PEOPLE, COLUMNS = 2000, 128
VECTORS = {  # OpenBLAS may not know a new processor, and then falls back to AVX2.
    "AVX-512": {"OPENBLAS_CORETYPE": "SkylakeX"},
    "AVX2": {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "OPENBLAS_CORETYPE": "Haswell"},
}
HEADER = """| Vectors | Traits | Product | sgemm | Ratio | Limit from L2 | Limit from L1 |
|---|---|--:|--:|--:|--:|--:|"""
_STRIDE = 2 * ROW_BYTES


@numba.njit
def add_up(values, laps):
    total = load(values, 0, _STRIDE)
    for _ in range(laps):
        for at in range(0, len(values), _STRIDE):
            total = total + load(values, at, _STRIDE)
        store(values, 0, total)


def per_nanosecond(work, function):
    return work / min(repeat(function, number=1, repeat=30)) / 1e9


def bytes_added(size):
    values, laps = aligned_zeros(size, np.dtype("u1")), 2**28 // size
    return per_nanosecond(size * laps, lambda: add_up(values, laps))


def rows(name):
    """In multiply-adds per nanosecond. A limit is for nothing but one vector add per look-up."""
    rng, work = np.random.default_rng(1), CHUNK * PEOPLE * COLUMNS
    dosages = draw_dosages(rng, PEOPLE, CHUNK, missing=0.002)
    coded = Genotypes([BedInMemory(pack(dosages), PEOPLE)], np.arange(PEOPLE))
    coded = coded.read(np.arange(CHUNK)).dosages()
    left, right = np.asfortranarray(dosages, "f4"), np.ones((PEOPLE, 8 * COLUMNS), "f4", order="F")
    blas = per_nanosecond(8 * work, lambda: sgemm(1, left, right))
    rest = np.ones((CHUNK, 2)), np.ones((2, COLUMNS)), np.ones(CHUNK), np.ones(COLUMNS)
    out = np.empty((CHUNK, COLUMNS), "f4")
    for kind, dtype in {"Case status": np.uint8, "Residuals": np.int16}.items():
        traits = as_traits(rng.integers(2, size=(PEOPLE, COLUMNS)).astype(dtype))
        ours = per_nanosecond(work, lambda traits=traits: coded.scores(traits, *rest, out))
        l2, l1 = (bytes_added(size) * GROUP / traits.itemsize for size in (2**18, 2**14))
        print(
            f"| {name} | {kind} | {ours:,.0f} | {blas:.0f} | {ours / blas:.1f} | {l2:,.0f} "
            f"| {l1:,.0f} |"
        )


if __name__ == "__main__":
    if sys.argv[1:]:
        rows(sys.argv[1])
    else:
        print(f"\n### The kernel\n\n{HEADER}", flush=True)
        has_avx512 = get_host_cpu_features().get("avx512bw")
        for name, own in (VECTORS if has_avx512 else {"Own": {}}).items():
            variables = os.environ | own | {"OPENBLAS_NUM_THREADS": "1"}
            subprocess.run([sys.executable, "-m", __spec__.name, name], env=variables, check=True)

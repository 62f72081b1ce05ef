"""From .bed bytes to the codes that the look-up product reads.

A .bed byte holds four people, lowest bits first: 0 is two copies of A1, 1 a missing call,
2 one copy and 3 none.
"""

from functools import cache

import numpy as np

from pathwaycli.kernels.jit import kernel

GROUP = 5  # People in one code: 3**5 = 243 values fit a byte.
SMALL_GROUP = 2  # For few SNPs, which cannot repay large tables.
PASS = 16  # Codes summed before the sum is widened.
RUN = GROUP * PASS  # The most people in one pass.
DOSAGE, HOMOZYGOTE = (2, 0, 1, 0), (1, 0, 0, 0)  # The value of each call.


def padded(people: int) -> int:
    """Enough for whole passes of either group size."""
    return people + -people % (RUN * SMALL_GROUP)


def _calls(people: int) -> np.ndarray:
    return np.arange(4**people)[:, None] >> 2 * np.arange(people) & 3


@cache
def code_table(values: tuple[int, ...], group: int) -> np.ndarray:
    return (np.array(values)[_calls(group)] @ 3 ** np.arange(group)).astype(np.uint8)


_COUNT_BITS = 21
MAX_PEOPLE = 2**_COUNT_BITS - 1
_TALLY = np.array([1, 1 << _COUNT_BITS, 1 << 2 * _COUNT_BITS, 0])[_calls(4)].sum(axis=1)


@kernel
def select_people(packed: np.ndarray, people: np.ndarray, out: np.ndarray) -> None:
    """Pack the calls of `people` into `out`, and fill the rest of it with non-carriers."""
    size = len(people)
    out[:, size // 4 :] = 255
    unmoved = 0  # Leading bytes that can be copied as they are.
    while 4 * unmoved + 3 < size and people[4 * unmoved + 3] == 4 * unmoved + 3:
        unmoved += 1
    places, shifts = (people >> 2).astype(np.uint32), (2 * (people & 3)).astype(np.uint8)
    for snp in range(len(packed)):
        source, target = packed[snp], out[snp]
        for byte in range(unmoved):
            target[byte] = source[byte]
        for byte in range(unmoved, size // 4):
            calls = 0
            for slot in range(4):
                at = np.uint64(4 * byte + slot)
                calls |= (source[places[at]] >> shifts[at] & 3) << 2 * slot
            target[np.uint64(byte)] = calls
        for last in range(size // 4 * 4, size):
            target[last // 4] ^= (~source[places[last]] >> shifts[last] & 3) << 2 * (last & 3)


@kernel
def count_calls(packed: np.ndarray) -> np.ndarray:
    """Per SNP: A1 homozygotes, missing calls, heterozygotes."""
    counts = np.empty((len(packed), 3), np.int64)
    for snp in range(len(packed)):
        tally = 0
        for byte in packed[snp]:
            tally += _TALLY[byte]
        for call in range(3):
            counts[snp, call] = tally >> call * _COUNT_BITS & MAX_PEOPLE
    return counts


@kernel
def find_missing(packed: np.ndarray, total: int) -> np.ndarray:
    """The people behind the `total` missing calls, SNP after SNP."""
    people = np.empty(total, np.int32)
    found = 0
    for snp in range(len(packed)):
        for index, word in enumerate(packed[snp].view(np.uint32)):
            missing = word & ~(word >> 1) & 0x55555555
            person = 16 * index
            while missing:
                if missing & 1:
                    people[found] = person
                    found += 1
                missing >>= 2
                person += 1
    return people


@kernel
def encode(packed: np.ndarray, people: int, group: int, table: np.ndarray) -> np.ndarray:
    """Base-3 codes of `group` people each, as passes x SNPs x PASS."""
    codes = np.empty((-(-people // (group * PASS)), len(packed), PASS), np.uint8)
    mask = np.uint64(len(table) - 1)
    for snp in range(len(packed)):
        calls = packed[snp]
        for run in range(len(codes)):
            for first in range(0, PASS, 4):
                # Four groups fill `group` bytes.
                start, word = np.uint64((run * PASS + first) * group // 4), np.uint64(0)
                for byte in range(group):
                    word |= np.uint64(calls[start + np.uint64(byte)]) << np.uint64(8 * byte)
                for place in range(first, first + 4):
                    codes[run, snp, place] = table[word & mask]
                    word >>= np.uint64(2 * group)
    return codes


@kernel
def cluster_squares(
    packed: np.ndarray, fill: np.ndarray, clusters: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Per SNP: over the clusters, the weighted sum of their total dosage squared."""
    out, totals = np.empty(len(packed)), np.empty(len(weights))
    for snp in range(len(packed)):
        dosage, totals[:] = np.array([2, fill[snp], 1, 0]), 0
        for person, cluster in enumerate(clusters):
            totals[cluster] += dosage[packed[snp, person >> 2] >> 2 * (person & 3) & 3]
        out[snp] = (weights * totals**2).sum()
    return out

"""The MinP algorithm: each column's rank at every cut, its best rank, and the rank of that."""

import numpy as np

from pathwaycli.kernels.counting import count_reaching
from pathwaycli.kernels.jit import kernel

TAIL_START, TAIL_END = 10, 250  # The best columns that the exponential tail is fitted to.
_SMALLEST_P = float(np.finfo(np.float32).tiny)


@kernel
def _follow_tail(sums: np.ndarray, counts: np.ndarray, excess: np.ndarray) -> None:
    """Raise `excess` to how far each column lies past the tail's start, in units of its scale.

    -log of one valid p-value has scale 1, and a product has more. Less than 1 comes from ties
    or lumps, as with a rare allele or an outlier, and would make the tail absurdly steep.
    """
    end, floor = min(TAIL_END, len(counts)), -np.inf
    best, leaders, found = np.full(end, -np.inf), np.empty(TAIL_START, np.int64), 0
    for column in range(len(counts)):
        if sums[column] > floor:
            best[min(counts[column], end) - 1] = sums[column]
            floor, leaders[found] = best[end - 1], column
            found += counts[column] < TAIL_START
    spacings = 0.0
    for rank in range(end - 1, 0, -1):
        best[rank - 1] = max(best[rank - 1], best[rank])  # Ties have left gaps.
        spacings += (rank >= TAIL_START) * rank * (best[rank - 1] - best[rank])
    scale = max(1.0, spacings / (end - TAIL_START))
    for at in range(found):
        column = leaders[at]
        excess[column] = max(excess[column], (sums[column] - best[TAIL_START - 1]) / scale)


@kernel
def _rank_leaders(
    leaders: np.ndarray, excess: np.ndarray, tenth: float, p: np.ndarray, p_tail: np.ndarray
) -> tuple[int, float]:
    """Order the columns that reach into a tail. Returns the first one's rank and -log P_TAIL.

    Unless there are ten of them, `tenth` is the tenth best column's excess: 0 or less.
    """
    size, ranks = len(p), np.zeros(len(leaders), np.int64)
    for at, column in enumerate(leaders):
        for other in leaders:
            ranks[at] += excess[other] >= excess[column]
        if ranks[at] >= TAIL_START:
            tenth = max(tenth, excess[column])
    strengths = np.empty(len(leaders))
    for at, column in enumerate(leaders):
        strengths[at] = np.log(size / ranks[at])
        p[column] = p_tail[column] = ranks[at] / size
        if ranks[at] < TAIL_START:
            strengths[at] = np.log(size / TAIL_START) + excess[column] - tenth
            p_tail[column] = max(np.exp(-strengths[at]), _SMALLEST_P)
    return ranks[0], strengths[0]


@kernel
def min_p(
    sums: np.ndarray, tail: bool, work: np.ndarray, p: np.ndarray, p_tail: np.ndarray
) -> tuple[int, int, float]:
    """Fill `p` and `p_tail` for every column, from one group's -log W at each cut.

    Returns, for column 0: the index of the winning cut, how many columns reach its MinP, and
    -log of its P_TAIL, which float32 may be too narrow for.
    """
    size = len(p)
    tail = tail and size > TAIL_START
    counts, least = np.empty(size, np.uint32), np.empty(size, np.uint32)
    excess = np.zeros(size)  # It stays 0 for a column that is in no tail.
    winner, winning = 0, -np.inf
    for cut in range(len(sums)):
        count_reaching(sums[cut, :size], work, counts)
        if tail:
            _follow_tail(sums[cut], counts, excess)
        for column in range(size):
            least[column] = min(least[column], counts[column]) if cut else counts[column]
        if (merit := excess[0] if excess[0] else -1.0 * least[0]) > winning:
            winner, winning = cut, merit

    within = np.zeros(size + 1, np.uint32)  # How many columns have at most each least count.
    for column in range(size):
        within[least[column]] += 1
    total = 0
    for count in range(size + 1):
        within[count] = total = total + within[count]
    leaders, found, limit = np.empty(TAIL_START * len(sums), np.int64), 0, TAIL_START * tail
    for column in range(size):
        p[column] = p_tail[column] = within[least[column]] / size
        if least[column] < limit:
            leaders[found] = column
            found += 1
    reached, strength = within[least[0]], np.log(size / within[least[0]])
    if found:
        count = TAIL_START
        while within[count] < TAIL_START:
            count += 1
        first = _rank_leaders(leaders[:found], excess, np.log(TAIL_START / count), p, p_tail)
        if leaders[0] == 0:
            reached, strength = first
    return winner, reached, strength

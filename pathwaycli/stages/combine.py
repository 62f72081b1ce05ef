"""ARTP over groups of a source's rows, on all threads."""

from collections.abc import Callable

import numpy as np

from pathwaycli.methods.artp import Artp, count_blocks
from pathwaycli.methods.groups import Groups
from pathwaycli.study.source import Source
from pathwaycli.workers import Workers

Recorder = Callable[[np.ndarray, int, np.ndarray], None]  # Takes rows, a block and its values.


def batches(source: Source, groups: Groups, cuts: Groups, columns: int, budget: int) -> list[range]:
    """Runs of groups that `combine` can test within `budget` bytes."""
    return groups.batches(Artp.bytes_needed(cuts, columns), source.row_bytes, budget)


def combine(
    source: Source,
    groups: Groups,
    cuts: Groups,
    columns: int,
    classic: bool,
    workers: Workers,
    record: Recorder | None = None,
) -> Artp:
    rows, local = groups.compact()
    test = Artp(local, cuts, source.scale, columns, tail=not classic)
    read = source.open(rows)

    def add(block: int) -> None:
        values = read(block)
        test.add_block(block, values)
        if record:
            record(rows, block, values)

    workers.map(add, range(count_blocks(columns)))
    workers.map(test.finish, range(len(groups)))
    return test

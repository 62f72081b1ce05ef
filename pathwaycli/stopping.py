"""What must be undone when the program is told to stop.

It then ends at once, without unwinding: an exception raised at an arbitrary moment can be lost in
a library's callback, and would wait for every running kernel.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_pending: list[Callable[[], object]] = []


@contextmanager
def if_stopped(undo: Callable[[], object]) -> Iterator[None]:
    _pending.append(undo)
    try:
        yield
    finally:
        _pending.remove(undo)


def undo_all() -> None:
    for undo in _pending[::-1]:
        with suppress(OSError):
            undo()

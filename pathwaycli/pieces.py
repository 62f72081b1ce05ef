"""Cutting work into pieces."""

from typing import Any, Protocol, TypeVar


class _Sliceable(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, part: Any, /) -> Any: ...


S = TypeVar("S", bound=_Sliceable)


def in_pieces(items: S, size: int) -> list[S]:
    """Of `size` each but the last, so that their bounds do not depend on the total."""
    return [items[first : first + size] for first in range(0, len(items), size)]


def split_evenly(count: int, largest: int) -> list[slice]:
    parts = -(-count // largest)
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]

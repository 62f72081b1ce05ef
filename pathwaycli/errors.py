"""The faults that a user can mend. Each message is one line: what, where, and the remedy."""


class PathwayError(Exception):
    """An input or a store cannot be used."""


class UsageError(PathwayError):
    """Options are out of range or contradict each other."""


class InputGone(PathwayError):
    """A file that a stored study needs for new replicates has moved or changed."""

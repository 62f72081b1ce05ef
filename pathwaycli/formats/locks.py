"""Locks on files. The system releases them when their holder dies, so none is ever stale."""

import errno
import fcntl
import logging
import os

from pathwaycli.errors import PathwayError
from pathwaycli.options import FilePath

log = logging.getLogger(__name__)


def try_lock(descriptor: int, path: FilePath, shared: bool = False) -> bool:
    """On failure, a lock that the descriptor had is gone too."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise
        raise PathwayError(
            f"{path} is on a file system without locks (flock). Use another disk, or have this "
            "one mounted with them."
        ) from None
    return True


def lock(descriptor: int, path: FilePath, shared: bool = False) -> None:
    if not try_lock(descriptor, path, shared):
        log.info(f"Waiting for another command to finish with {path}.")
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


class LockFile:
    """Where it cannot be made, as in a read-only copy, there is nothing to guard."""

    def __init__(self, path: FilePath) -> None:
        self._path, self._descriptor = path, -1

    def _open(self) -> bool:
        exists = os.path.exists(self._path)
        writable = os.access(self._path if exists else os.path.dirname(self._path), os.W_OK)
        if self._descriptor < 0 and (exists or writable):
            flags = os.O_RDWR | os.O_CREAT if writable else os.O_RDONLY
            self._descriptor = os.open(self._path, flags, 0o666)
        return self._descriptor >= 0

    def share(self) -> None:
        if self._open():
            lock(self._descriptor, self._path, shared=True)

    def try_alone(self) -> bool:
        return (
            self._open()
            and os.access(self._path, os.W_OK)  # NFS needs that for an exclusive lock.
            and try_lock(self._descriptor, self._path)
        )

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1

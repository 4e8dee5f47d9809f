"""Locks between processes, which also work on the file systems without `flock` that some clusters have."""

import errno
from contextlib import AbstractContextManager
from pathlib import Path

import filelock

_FLOCK_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def acquire(path: Path, timeout: float = -1) -> AbstractContextManager[object]:
    """Take the lock at `path`, and return a context manager that releases it.

    The operating system frees an `flock` when its holder dies. Without `flock` a marker file is the lock, and only a
    process on the holder's host can tell that the holder has died.

    Args:
        path: The lock file.
        timeout: The seconds to wait for the lock. A negative value waits forever.

    Raises:
        filelock.Timeout: If another process still holds the lock after `timeout`.
    """
    try:
        return filelock.FileLock(path, fallback_to_soft=False).acquire(timeout)
    except OSError as error:
        if error.errno not in _FLOCK_UNSUPPORTED:
            raise
    return filelock.SoftFileLock(marker(path)).acquire(timeout)


def marker(path: Path) -> Path:
    """Return the marker file that replaces the lock at `path` on a file system without `flock`."""
    return path.with_name(f"{path.name}.held")

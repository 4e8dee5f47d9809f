"""One process at a time, also on a file system with no `flock`, as some clusters have."""

import errno
from contextlib import AbstractContextManager
from pathlib import Path

import filelock

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


def acquire(path: Path, timeout: float = -1) -> AbstractContextManager[object]:
    """The system frees a lock when its holder dies. A marker file's death is seen only from the holder's host."""
    try:
        return filelock.FileLock(path, fallback_to_soft=False).acquire(timeout)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
    return filelock.SoftFileLock(marker(path)).acquire(timeout)


def marker(path: Path) -> Path:
    return path.with_name(f"{path.name}.held")

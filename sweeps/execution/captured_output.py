"""Captures what a run prints or logs, so that its worker can send that to the driver with each report.

It is captured by file descriptor, which includes C libraries, child processes and Python's dump of the stack after a
crash. It goes to a file beside Ray's logs, from which the driver fetches the rest if the worker dies or hangs.
"""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sweeps.store.run_logs import GAP, KEPT_AT_EACH_END

_STDOUT_AND_STDERR = (1, 2)
# Twice what a log keeps. A cut here could split a URI so that its secret is not hidden, and the log drops that part.
_READ_AT_EACH_END = 2 * KEPT_AT_EACH_END


class CapturedOutput:
    """The file that a worker, and the processes that are forked from it, send the output of its runs to."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_TRUNC, 0o600)

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Send this process's stdout and stderr to the file within a `with` block."""
        _flush()
        originals = {descriptor: os.dup(descriptor) for descriptor in _STDOUT_AND_STDERR}
        for descriptor in originals:
            os.dup2(self._descriptor, descriptor)
        try:
            yield
        finally:
            _flush()
            for descriptor, original in originals.items():
                os.dup2(original, descriptor)
                os.close(original)

    def take(self) -> bytes:
        """Return what has been captured since the last call, or the start and the end of that if it is long."""
        size = os.fstat(self._descriptor).st_size
        if size <= 2 * _READ_AT_EACH_END:
            output = os.pread(self._descriptor, size, 0)
        else:
            start, end = (os.pread(self._descriptor, _READ_AT_EACH_END, at) for at in (0, size - _READ_AT_EACH_END))
            output = start + GAP + end
        os.ftruncate(self._descriptor, 0)
        return output


def show_info_logs() -> None:
    """Print log messages from the level INFO on, unless user code has configured `logging` or does so later."""
    root = logging.getLogger()
    if not root.handlers and logging.lastResort:
        root.setLevel(logging.INFO)
        logging.lastResort.setLevel(logging.INFO)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, ValueError):  # User code may have replaced it, or closed it.
            stream.flush()

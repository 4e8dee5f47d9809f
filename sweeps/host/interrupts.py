"""Turns Ctrl-C, SIGTERM and a lost terminal (SIGHUP) into a KeyboardInterrupt, raised where it is safe to stop."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    """Signal handlers that raise KeyboardInterrupt: at once inside `handled`, and at `check` inside `deferred`."""

    def __init__(self) -> None:
        self._stop_requested = False
        self._deferring = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        """Install the handlers inside the block. Off the main thread, where Python allows none, this does nothing."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        numbers = [signal.SIGINT, signal.SIGTERM]
        under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        if not under_nohup:
            numbers.append(signal.SIGHUP)
        handlers_before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        except OSError:
            # A hang-up also breaks a write to the terminal that is under way. That is a stop, not an error.
            self.check()
            raise
        finally:
            for number, handler in handlers_before.items():
                signal.signal(number, handler or signal.SIG_DFL)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Make a first signal wait for `check` inside the block, so that it can't break into Tune's bookkeeping.

        A second signal raises at once. The handlers are installed again, because Ray replaces them when it starts.
        """
        self._deferring = True
        try:
            with self.handled():
                yield
        finally:
            self._deferring = False

    def check(self) -> None:
        """Raise KeyboardInterrupt if a signal has arrived."""
        if self._stop_requested:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: object) -> None:
        is_repeat = self._stop_requested
        self._stop_requested = True
        if number == signal.SIGHUP:
            _detach_from_closed_terminal()
            if is_repeat:  # The shell and the kernel each send one.
                return
        if is_repeat or not self._deferring:
            raise KeyboardInterrupt


@contextmanager
def children_outlive_hangups() -> Iterator[None]:
    """Block SIGHUP inside the block, so that child processes started there inherit the mask and never receive it.

    A hang-up goes to the whole process group, and a clean stop needs Ray's processes to be alive.
    """
    mask_before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask_before)


def _detach_from_closed_terminal() -> None:
    """Redirect stdout and stderr to the null device if writing to them fails."""
    with open(os.devnull, "wb") as null_device:  # noqa: PTH123
        for descriptor in (1, 2):
            try:
                os.write(descriptor, b"")
            except OSError:
                os.dup2(null_device.fileno(), descriptor)

"""Ctrl-C, SIGTERM and a lost terminal, all as KeyboardInterrupt, and never in the middle of Tune's bookkeeping."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupts:
    def __init__(self) -> None:
        self._asked = self._deferring = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        numbers = [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * (not under_nohup)]
        before = {number: signal.signal(number, self._handle) for number in numbers}
        try:
            yield
        except OSError:
            self.check()  # a write to the terminal that is under way fails with the hang-up
            raise
        finally:
            for number, handler in before.items():
                signal.signal(number, handler or signal.SIG_DFL)

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """In here, a first signal waits for `check`. The handlers are set anew, because Ray sets its own."""
        self._deferring = True
        try:
            with self.handled():
                yield
        finally:
            self._deferring = False

    def check(self) -> None:
        if self._asked:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: object) -> None:
        again, self._asked = self._asked, True
        if number == signal.SIGHUP:
            _leave_a_dead_terminal()
            if again:  # the shell and the kernel each send one
                return
        if again or not self._deferring:
            raise KeyboardInterrupt


@contextmanager
def children_outlive_hangups() -> Iterator[None]:
    """A hang-up goes to the whole process group, and a clean stop needs Ray to answer. Children inherit the mask."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _leave_a_dead_terminal() -> None:
    """Writing to it would raise."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        for descriptor in (1, 2):
            try:
                os.write(descriptor, b"")
            except OSError:
                os.dup2(nowhere.fileno(), descriptor)

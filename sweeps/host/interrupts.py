"""Ctrl-C and SIGTERM, both as KeyboardInterrupt, and never in the middle of Tune's bookkeeping."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupts:
    def __init__(self) -> None:
        self._asked = self._deferring = False

    @contextmanager
    def handled(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before = {number: signal.signal(number, self._handle) for number in _SIGNALS}
        try:
            yield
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
        if again or not self._deferring:
            raise KeyboardInterrupt

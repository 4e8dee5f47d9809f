"""The mirror in a process of its own, so that a slow, locked or dead MLflow can't hold up a sweep."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from sweeps.state import SweepFolder
from sweeps.tracking.store import QUIET, Store

SERVER_VARIABLE = "TACL_MIRROR_URI"  # not an argument, which every user of the machine could read
_SECONDS_OF_SILENCE = 120


class MirrorProcess:
    def __init__(self, folder: SweepFolder, store: Store, warn: Callable[[str], None]) -> None:
        self._store, self._warn, self._warned = store, warn, False
        self._last_heard = time.monotonic()
        self._child = subprocess.Popen(
            [sys.executable, "-m", "sweeps.tracking.follower", str(folder.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=QUIET
            | dict(os.environ)
            | {SERVER_VARIABLE: store.server or "", "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the parent's to answer
        )
        os.setpriority(os.PRIO_PROCESS, self._child.pid, max(10, os.nice(0)))
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def finish(self) -> bool:
        """Wait while MLflow takes what is left, and the report. Says whether it has everything."""
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self._child.stdin.fileno(), b"finish\n")
        self._last_heard = time.monotonic()
        while self._listener.is_alive() and time.monotonic() - self._last_heard < _SECONDS_OF_SILENCE:
            self._listener.join(0.5)
        return not self._listener.is_alive() and self._child.wait() == 0

    def close(self) -> None:
        self._child.kill()
        self._listener.join()
        self._child.communicate()

    def _listen(self) -> None:
        assert self._child.stdout
        for line in self._child.stdout:
            self._last_heard = time.monotonic()
            if (problem := line.decode(errors="replace").strip()) and not self._warned:
                self._warned = True
                self._warn(f"MLflow at {self._store} can't be written to ({problem}). The records are kept regardless.")

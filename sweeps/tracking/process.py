"""The mirror in a process of its own, so that a slow, locked or dead MLflow can't hold up a sweep.

The child follows the records file. A line on its input asks it to finish, and the end of its input, which comes
when the parent dies, ends it at once. It answers in lines: empty for progress, or a problem.
"""

from __future__ import annotations

import contextlib
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from sweeps.folder import SweepFolder
from sweeps.tracking.store import QUIET, Store

_SERVER = "TACL_MIRROR_URI"  # not an argument, which every user of the machine could read
_SECONDS_BETWEEN_COPIES, _SECONDS_BETWEEN_RETRIES, _SECONDS_OF_SILENCE = 3, 15, 120


class MirrorProcess:
    def __init__(self, folder: SweepFolder, store: Store, warn: Callable[[str], None]) -> None:
        self._store, self._warn, self._warned = store, warn, False
        self._last_heard = time.monotonic()
        self._child = subprocess.Popen(
            [sys.executable, "-m", __name__, str(folder.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=QUIET | dict(os.environ) | {_SERVER: store.server or "", "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is the parent's to answer
        )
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


def _serve(folder: SweepFolder, store: Store) -> int:
    finishing = threading.Event()

    def follow_parent() -> None:
        while os.read(0, 64):
            finishing.set()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    os.nice(10)
    import filelock

    from sweeps.tracking.mirror import Mirror

    mirror = None
    with filelock.FileLock(folder.path / ".mirror.lock"):
        while True:
            last_round = finishing.is_set()
            try:
                mirror = mirror or Mirror(folder.open(), store)
                for _ in mirror.copy_new_records():
                    print(flush=True)
                if last_round:
                    mirror.copy_report()
            except Exception as error:
                mirror = None
                print(" ".join(store.redacted(f"{type(error).__name__}: {error}").split())[:200], flush=True)
            if last_round:
                return 0 if mirror else 1
            finishing.wait(_SECONDS_BETWEEN_COPIES if mirror else _SECONDS_BETWEEN_RETRIES)


if __name__ == "__main__":
    _folder = SweepFolder(Path(sys.argv[1]))
    os._exit(
        _serve(_folder, Store(_folder.path.parent, os.environ[_SERVER] or None))
    )  # Python's own exit takes a second

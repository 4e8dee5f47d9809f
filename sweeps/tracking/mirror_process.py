"""The mirror in a process of its own, so that a slow, locked or dead MLflow can't hold up a sweep."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import psutil

from sweeps.store import SweepFolder
from sweeps.tracking.mlflow_store import QUIET, MlflowStore
from tacl.core import counted

SERVER_VARIABLE = "TACL_MIRROR_URI"  # not an argument, which every user of the machine could read
_SECONDS_OF_SILENCE, _SECONDS_BETWEEN_LINES = 120, 10

News = Literal["experiment", "copied", "uploading", "uploaded", "problem", "deleted"]


class MirrorProcess:
    def __init__(self, folder: SweepFolder, store: MlflowStore, warn: Callable[[str], None]) -> None:
        self._store, self._warn, self._warned = store, warn, False
        self.experiment, self.is_deleted = folder.path.name, False
        self._last_heard, self._copied = time.monotonic(), 0
        self._upload: Path | None = None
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

    def finish(self, say: Callable[[str], None]) -> bool:
        """Wait while MLflow takes what is left, and the report. Says whether it has everything.

        An upload is no silence: MLflow's client gives up by itself on a server that takes no more bytes.
        """
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self._child.stdin.fileno(), b"finish\n")
        self._last_heard = time.monotonic()
        while self._upload or time.monotonic() - self._last_heard < _SECONDS_OF_SILENCE:
            self._listener.join(_SECONDS_BETWEEN_LINES)
            if not self._listener.is_alive():
                return self._child.wait() == 0
            say(f"Waiting for MLflow: {self._progress()}")
        self._warn(f"MLflow at {self._store} has not answered for {_SECONDS_OF_SILENCE} s. The records are kept.")
        return False

    def close(self) -> None:
        self._child.kill()
        self._listener.join()
        self._child.communicate()

    def _progress(self) -> str:
        if not (upload := self._upload):
            return f"{counted(self._copied, 'run')} copied"
        with contextlib.suppress(psutil.Error, OSError):
            for file in psutil.Process(self._child.pid).open_files():
                if (path := Path(file.path)).is_relative_to(upload) and hasattr(file, "position"):  # only on Linux
                    return f"uploading {path.name}, {file.position / 1e6:,.1f} of {path.stat().st_size / 1e6:,.1f} MB"
        return f"uploading {upload.name}"

    def _listen(self) -> None:
        assert self._child.stdout
        for line in self._child.stdout:
            if not line.startswith(b'["') or not line.endswith(b"\n"):  # MLflow's plug-ins may print
                continue
            news, text = json.loads(line)
            self._last_heard, self._upload = time.monotonic(), Path(text) if news == "uploading" else None
            self._copied += news == "copied"
            if news in ("experiment", "deleted"):
                self.experiment, self.is_deleted = text, news == "deleted"
            if news == "deleted":
                self._warn(f"the experiment {text} has been deleted in MLflow at {self._store}, and gets no more runs.")
            elif news == "problem" and not self._warned:
                self._warned = True
                self._warn(f"MLflow at {self._store} can't be written to ({text}). The records are kept regardless.")

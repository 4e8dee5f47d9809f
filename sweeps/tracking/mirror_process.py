"""Runs the MLflow mirror in a child process, so that a slow, locked or dead MLflow can't hold up a sweep."""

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

# The server's URI can hold a secret, and every user of the machine can read a process's arguments.
SERVER_VARIABLE = "TACL_MIRROR_URI"

_TIMEOUT_SECONDS = 120
_SECONDS_BETWEEN_LINES = 10
_NICENESS = 10  # The child yields the CPU to the runs.

# What the child process reports, each with a text:
#   experiment      It has found or created the experiment. The text is its name.
#   experiment id   The same, with the experiment's id.
#   copied          It has created runs. The text is their number.
#   progress        It has updated a run, or finished an upload.
#   uploading       It has started to upload an artifact. The text is its path.
#   upload failed   It continues without that artifact, and tries again at the end. The text is the error.
#   problem         Writing has failed, and it will try again. The text is the error.
#   deleted         The experiment has been deleted, so it exits. The text is the experiment's name.
MirrorEvent = Literal[
    "experiment", "experiment id", "copied", "progress", "uploading", "upload failed", "problem", "deleted"
]


class MirrorProcess:
    """Starts the child process that copies a sweep to MLflow, and follows its progress. Call `close` at the end.

    Args:
        folder: The sweep's folder.
        store: The MLflow store to write to.
        warn: Called with each warning, possibly from another thread.

    Attributes:
        experiment: The name of the sweep's experiment.
        experiment_id: Its id, once MLflow has been reached.
        is_deleted: Whether that experiment has been deleted in MLflow.
        lacks_only_artifacts: Whether the last fault was a failed upload, which leaves the runs themselves complete.
    """

    def __init__(self, folder: SweepFolder, store: MlflowStore, warn: Callable[[str], None]) -> None:
        self.experiment = folder.path.name
        self.experiment_id: str | None = None
        self.is_deleted = False
        self.lacks_only_artifacts = False
        self._store = store
        self._warn = warn
        self._warned_of: set[MirrorEvent] = set()
        self._last_event_at = time.monotonic()
        self._runs_copied = 0
        self._current_upload: Path | None = None
        variables = {SERVER_VARIABLE: store.server or "", "PYTHONPATH": os.pathsep.join(sys.path)}
        self._child = subprocess.Popen(
            [sys.executable, "-m", "sweeps.tracking.follower", str(folder.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=QUIET | dict(os.environ) | variables,
            start_new_session=True,  # So that Ctrl-C reaches only the parent.
        )
        os.setpriority(os.PRIO_PROCESS, self._child.pid, max(_NICENESS, os.nice(0)))
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def finish(self, say: Callable[[str], None]) -> bool:
        """Wait until the remaining records and the report are copied, and return whether MLflow has everything.

        The wait times out if the child reports nothing for a while, but never during an upload: MLflow's client gives
        up by itself on a server that takes no more bytes.

        Args:
            say: Called with a line of progress now and then.
        """
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self._child.stdin.fileno(), b"finish\n")
        self._last_event_at = time.monotonic()
        while self._current_upload or time.monotonic() - self._last_event_at < _TIMEOUT_SECONDS:
            self._listener.join(_SECONDS_BETWEEN_LINES)
            if not self._listener.is_alive():
                return self._child.wait() == 0
            say(f"Waiting for MLflow: {self._describe_progress()}")
        self._warn(f"MLflow at {self._store} has not responded for {_TIMEOUT_SECONDS} s. No results are lost.")
        return False

    def close(self) -> None:
        """Kill the child process, whether it has finished or not."""
        self._child.kill()
        self._listener.join()
        self._child.communicate()

    def _describe_progress(self) -> str:
        """Return how many runs have been copied or, during an upload, how far the child has read the file."""
        upload = self._current_upload  # Read once, since the listener's thread changes it.
        if upload is None:
            return f"{counted(self._runs_copied, 'run')} copied"
        with contextlib.suppress(psutil.Error, OSError):
            for file in psutil.Process(self._child.pid).open_files():
                path = Path(file.path)
                if path.is_relative_to(upload) and hasattr(file, "position"):  # Only Linux reports the position.
                    return f"uploading {path.name}, {file.position / 1e6:,.1f} of {path.stat().st_size / 1e6:,.1f} MB"
        return f"uploading {upload.name}"

    def _listen(self) -> None:
        """Handle the child's events until it exits."""
        assert self._child.stdout
        for line in self._child.stdout:
            # MLflow's plug-ins may print lines of their own, and a kill may cut the last line short.
            if line.startswith(b'["') and line.endswith(b"\n"):
                event, text = json.loads(line)
                self._handle_event(event, text)

    def _handle_event(self, event: MirrorEvent, text: str) -> None:
        self._last_event_at = time.monotonic()
        self._current_upload = Path(text) if event == "uploading" else None
        if event == "copied":
            self._runs_copied += int(text)
        elif event == "experiment":
            self.experiment = text
        elif event == "experiment id":
            self.experiment_id = text
        elif event == "deleted":
            self.experiment = text
            self.is_deleted = True
            self._warn(f"the experiment {text} has been deleted in MLflow at {self._store}, so nothing is added to it.")
        elif event in ("problem", "upload failed"):
            self.lacks_only_artifacts = event == "upload failed"
            if event not in self._warned_of:
                self._warned_of.add(event)
                fault = "has rejected an upload" if self.lacks_only_artifacts else "can't be written to"
                self._warn(f"MLflow at {self._store} {fault} ({text}). No results are lost.")

"""The child process that `MirrorProcess` starts. It follows a sweep's records file, and copies new records to MLflow.

A line on stdin asks it to copy what is left and exit. If stdin closes, the parent has died, and it exits at once.
On stdout it prints one line of JSON for each event, `[event, text]`. Exit status 0 means that MLflow is up to date.
"""

import json
import os
import socket
import sys
import threading
from pathlib import Path

from sweeps.host import locks
from sweeps.results import Results
from sweeps.store import SweepFolder
from sweeps.tracking import uploads
from sweeps.tracking.experiments import ExperimentDeleted
from sweeps.tracking.mirror import Mirror
from sweeps.tracking.mirror_process import SERVER_VARIABLE, MirrorEvent
from sweeps.tracking.mlflow_store import MlflowStore

_SECONDS_BETWEEN_COPIES = 3
_SECONDS_BETWEEN_RETRIES = 15


def _main() -> None:
    folder = SweepFolder(Path(sys.argv[1]))
    store = MlflowStore(folder.path.parent, os.environ[SERVER_VARIABLE] or None)
    with locks.acquire(folder.path / f".mirror-{socket.gethostname()}.lock"):  # `report` may run twice at once.
        uploads.clear_staging_folder(folder)
        is_up_to_date = _follow_records(folder, store)
    os._exit(0 if is_up_to_date else 1)  # Python's normal exit takes a second.


def _follow_records(folder: SweepFolder, store: MlflowStore) -> bool:
    """Copy new records until the parent asks to finish, and then the report. Return whether MLflow has everything."""
    finish_requested = threading.Event()
    threading.Thread(target=_watch_parent, args=(finish_requested,), daemon=True).start()
    mirror = None
    while True:
        is_last_round = finish_requested.is_set()
        try:
            if mirror is None:
                mirror = Mirror(Results.of(folder.open()), store, _notify_parent)
            mirror.copy_new_records()
            if is_last_round:
                return mirror.finish()
        except ExperimentDeleted as error:
            _notify_parent("deleted", str(error))
            return False
        except Exception as error:
            mirror = None  # The next round starts from what MLflow really has.
            _notify_parent("problem", store.describe_error(error))
        if is_last_round:
            return False
        finish_requested.wait(_SECONDS_BETWEEN_COPIES if mirror else _SECONDS_BETWEEN_RETRIES)


def _watch_parent(finish_requested: threading.Event) -> None:
    """Set the event when the parent writes to stdin, and end this process when stdin closes."""
    while os.read(sys.stdin.fileno(), 64):
        finish_requested.set()
    os._exit(1)


def _notify_parent(event: MirrorEvent, text: str) -> None:
    print(json.dumps([event, text]), flush=True)


if __name__ == "__main__":
    _main()

"""The program that `MirrorProcess` starts. It follows the records file, and copies what is new to MLflow.

A line on its input asks it to finish, and the end of its input, which comes when the parent dies, ends it at once.
It answers in lines of JSON, each with a kind of news and its text.
"""

import json
import os
import socket
import sys
import threading
from pathlib import Path

from sweeps.host import locks
from sweeps.store import SweepFolder
from sweeps.tracking.experiments import ExperimentDeleted
from sweeps.tracking.mirror import Mirror
from sweeps.tracking.mirror_process import SERVER_VARIABLE, News
from sweeps.tracking.mlflow_store import MlflowStore

_SECONDS_BETWEEN_COPIES, _SECONDS_BETWEEN_RETRIES = 3, 15


def _serve(folder: SweepFolder, store: MlflowStore) -> int:
    finishing = threading.Event()

    def follow_parent() -> None:
        while os.read(0, 64):
            finishing.set()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    mirror = None
    while True:
        last_round = finishing.is_set()
        try:
            mirror = mirror or Mirror(folder.open(), store, _tell)
            mirror.copy_new_records()
            if last_round:
                mirror.copy_report()
        except ExperimentDeleted as deleted:
            _tell("deleted", str(deleted))
            return 1
        except Exception as error:
            mirror = None
            _tell("problem", " ".join(store.redacted(f"{type(error).__name__}: {error}").split())[:200])
        if last_round:
            return 0 if mirror else 1
        finishing.wait(_SECONDS_BETWEEN_COPIES if mirror else _SECONDS_BETWEEN_RETRIES)


def _tell(news: News, text: str) -> None:
    print(json.dumps([news, text]), flush=True)


if __name__ == "__main__":
    _folder = SweepFolder(Path(sys.argv[1]))
    _store = MlflowStore(_folder.path.parent, os.environ[SERVER_VARIABLE] or None)
    with locks.acquire(_folder.path / f".mirror-{socket.gethostname()}.lock"):  # `report` may run twice at once
        _status = _serve(_folder, _store)
    os._exit(_status)  # Python's own exit takes a second

"""The program that `MirrorProcess` starts. It follows the records file, and copies what is new to MLflow.

A line on its input asks it to finish, and the end of its input, which comes when the parent dies, ends it at once.
It answers in lines: empty for progress, or a problem.
"""

import os
import sys
import threading
from pathlib import Path

import filelock

from sweeps.state import SweepFolder
from sweeps.tracking.mirror import Mirror
from sweeps.tracking.mirror_process import SERVER_VARIABLE
from sweeps.tracking.store import Store

_SECONDS_BETWEEN_COPIES, _SECONDS_BETWEEN_RETRIES = 3, 15


def _serve(folder: SweepFolder, store: Store) -> int:
    finishing = threading.Event()

    def follow_parent() -> None:
        while os.read(0, 64):
            finishing.set()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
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
    _store = Store(_folder.path.parent, os.environ[SERVER_VARIABLE] or None)
    os._exit(_serve(_folder, _store))  # Python's own exit takes a second

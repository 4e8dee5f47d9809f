"""The MLflow UI on an output folder's store, on loopback."""

import contextlib
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException

from sweeps.host.environment import environment
from sweeps.tracking.mlflow_store import QUIET, MlflowStore
from tacl.core import InputError

_HOST = "127.0.0.1"


def serve(store: MlflowStore, port: int, say: Callable[[str], None]) -> None:
    """Runs until it is interrupted."""
    with socket.socket() as probe:
        if probe.connect_ex((_HOST, port)) == 0:
            raise InputError(f"Port {port} is in use. Choose another, as with --port {port + 1}.")
    say(f"Starting MLflow on {store}")
    with environment(QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}), tempfile.TemporaryFile("w+") as log:
        try:
            uri = store.prepared_uri()
        except sqlite3.Error as error:
            raise InputError(f"Can't open {store}: {error}. Close what holds it, and try again.") from None
        options = ["--backend-store-uri", uri, "--artifacts-destination", store.artifacts.as_uri(), "--workers", "1"]
        command = [sys.executable, "-m", "mlflow", "server", *options, "--host", _HOST, "--port", str(port)]
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.3)
            if server.poll() is None:
                say("\n".join([*_links(store, port), "Ctrl-C stops the server."]))
                server.wait()
            log.seek(0)
            raise OSError(f"MLflow's server stopped:\n{log.read()[-2000:]}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait()


def _answers(port: int) -> bool:
    with (
        contextlib.suppress(OSError, HTTPException),
        contextlib.closing(HTTPConnection(_HOST, port, timeout=5)) as link,
    ):
        link.request("GET", "/health")
        return link.getresponse().status == 200
    return False


def _links(store: MlflowStore, port: int) -> list[str]:
    query = "SELECT name, experiment_id FROM experiments WHERE experiment_id > 0 AND lifecycle_stage = 'active'"
    with contextlib.closing(sqlite3.connect(store.database)) as connection:
        experiments = connection.execute(f"{query} ORDER BY creation_time DESC").fetchall()
    root, view = f"http://{_HOST}:{port}/#/experiments", "?workflowType=machine_learning"
    return [*(f"{name}: {root}/{number}/runs{view}" for name, number in experiments), f"All sweeps: {root}{view}"]

"""Serves the MLflow UI for an output folder's store, on loopback only. This is `python -m sweeps ui`."""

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
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException

from sweeps.host.environment import environment
from sweeps.tracking.mlflow_store import QUIET, MlflowStore
from tacl.core import InputError

_HOST = "127.0.0.1"
_SECONDS_BETWEEN_HEALTH_CHECKS = 0.3
_LOG_TAIL_LENGTH = 2000


def serve(store: MlflowStore, port: int, say: Callable[[str], None]) -> None:
    """Start MLflow's server, pass a link for each sweep to `say`, and run until interrupted.

    Raises:
        InputError: If the port is in use, or the store can't be opened.
        OSError: If the server stops by itself.
    """
    if _is_in_use(port):
        raise InputError(f"Port {port} is in use. Choose another, for example with --port {port + 1}.")
    say(f"Starting MLflow on {store}")
    with environment(QUIET | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}), tempfile.TemporaryFile("w+") as log:
        command = _server_command(store, port)
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        try:
            while server.poll() is None and not _is_healthy(port):
                time.sleep(_SECONDS_BETWEEN_HEALTH_CHECKS)
            if server.poll() is None:
                say("\n".join([*_link_lines(store, port), "Ctrl-C stops the server."]))
                server.wait()
            log.seek(0)
            raise OSError(f"MLflow's server stopped:\n{log.read()[-_LOG_TAIL_LENGTH:]}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGTERM)
            server.wait()


def _is_in_use(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _server_command(store: MlflowStore, port: int) -> list[str]:
    """Prepare the store's database, and return the command that serves it."""
    try:
        uri = store.prepared_uri()
    except sqlite3.Error as error:
        raise InputError(f"Can't open {store}: {error}. Close the program that is using it, and try again.") from None
    options = ["--backend-store-uri", uri, "--artifacts-destination", store.artifacts.as_uri(), "--workers", "1"]
    return [sys.executable, "-m", "mlflow", "server", *options, "--host", _HOST, "--port", str(port)]


def _is_healthy(port: int) -> bool:
    """Return whether the server answers its health check."""
    try:
        with contextlib.closing(HTTPConnection(_HOST, port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False


def _link_lines(store: MlflowStore, port: int) -> list[str]:
    """Return a line with the link to each sweep's experiment, newest first, and one with the link to all of them."""
    # Experiment 0 is MLflow's own "Default".
    query = "SELECT name, experiment_id FROM experiments WHERE experiment_id > 0 AND lifecycle_stage = 'active'"
    with contextlib.closing(sqlite3.connect(store.database)) as connection:
        experiments = connection.execute(f"{query} ORDER BY creation_time DESC").fetchall()
    base_url = f"http://{_HOST}:{port}/#/experiments"
    training_view = "?workflowType=machine_learning"
    lines = [f"{name}: {base_url}/{experiment_id}/runs{training_view}" for name, experiment_id in experiments]
    return [*lines, f"All sweeps: {base_url}{training_view}"]

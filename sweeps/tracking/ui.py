"""Serves the MLflow UI for an output folder's store, on loopback only. This is `python -m sweeps ui`."""

import contextlib
import csv
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

from sweeps.host.environment import environment
from sweeps.store.folder import COMPARED_SWEEPS
from sweeps.tracking import links
from sweeps.tracking.mlflow_store import QUIET, UI_HOST, MlflowStore
from tacl.core import InputError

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
        return probe.connect_ex((UI_HOST, port)) == 0


def _server_command(store: MlflowStore, port: int) -> list[str]:
    """Prepare the store's database, and return the command that serves it."""
    try:
        uri = store.prepared_uri()
    except sqlite3.Error as error:
        raise InputError(f"Can't open {store}: {error}. Close the program that is using it, and try again.") from None
    options = ["--backend-store-uri", uri, "--artifacts-destination", store.artifacts.as_uri(), "--workers", "1"]
    return [sys.executable, "-m", "mlflow", "server", *options, "--host", UI_HOST, "--port", str(port)]


def _is_healthy(port: int) -> bool:
    """Return whether the server answers its health check."""
    try:
        with contextlib.closing(HTTPConnection(UI_HOST, port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == HTTPStatus.OK
    except (OSError, HTTPException):
        return False


class LocalExperiment(NamedTuple):
    """An experiment of the local store. One that an earlier release wrote may lack a `sweep_id` and saved views."""

    name: str
    id: str
    sweep_id: str | None
    has_views: bool


def local_experiments(store: MlflowStore) -> list[LocalExperiment]:
    """Return the experiments of an output folder's store, newest first. MLflow's client takes seconds to import."""
    # Experiment 0 is MLflow's own "Default".
    query = """
        SELECT name, CAST(experiments.experiment_id AS TEXT), id_tag.value, view_tag.key IS NOT NULL FROM experiments
        LEFT JOIN experiment_tags id_tag ON id_tag.experiment_id = experiments.experiment_id AND id_tag.key = 'sweep_id'
        LEFT JOIN experiment_tags view_tag ON view_tag.experiment_id = experiments.experiment_id AND view_tag.key = ?
        WHERE experiments.experiment_id > 0 AND lifecycle_stage = 'active' ORDER BY creation_time DESC
    """
    with contextlib.closing(sqlite3.connect(f"{store.database.as_uri()}?mode=ro", uri=True)) as connection:
        rows = connection.execute(query, [links.VIEW_TAG_PREFIX + links.RESULTS_VIEW])
        return [LocalExperiment(*row) for row in rows]


def experiment_ids(experiments: list[LocalExperiment], sweep_ids: Iterable[str | None]) -> list[str]:
    """Return the ids of these sweeps' experiments, as far as they have saved views."""
    with_views = {experiment.sweep_id: experiment.id for experiment in experiments if experiment.has_views}
    return [with_views[sweep_id] for sweep_id in sweep_ids if sweep_id in with_views]


def _link_lines(store: MlflowStore, port: int) -> Iterator[str]:
    """Yield a line with the link to each sweep, newest first, then to each comparison, and then to all sweeps."""
    experiments, address = local_experiments(store), store.ui_address(port)
    for name, experiment_id, _, has_views in experiments:
        yield f"{name}: {address}{links.view_link(experiment_id, links.RESULTS_VIEW if has_views else None)}"
        if not has_views:
            yield "  It has no saved views. `python -m sweeps report` on its folder adds them."

    for table in sorted(store.output.glob(f"*/{COMPARED_SWEEPS}")):
        with table.open(encoding="utf-8", errors="replace") as file:
            compared = experiment_ids(experiments, [row.get("sweep_id") for row in csv.DictReader(file)])
        if compared:
            yield f"{table.relative_to(store.output).parts[0]}: {address}{links.sweeps_link(compared)}"
    with_views = [experiment.id for experiment in experiments if experiment.has_views]
    if len(with_views) > 1:
        yield f"All sweeps: {address}{links.sweeps_link(with_views)}"
    elif not experiments:
        yield f"There are no sweeps yet: {address}"

"""Tests of mirroring to a team's server, for which MLflow's real server runs on loopback."""

import shutil
import socket
import socketserver
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType

from sweeps.store import SweepFolder
from sweeps.store.generated_files import GeneratedFiles
from sweeps.tracking import mirror_process
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import cli, free_port, mlflow_runs, mlflow_ui, write_spec

pytestmark = pytest.mark.long

MLFLOW_RUNS = 5  # The sweep's one config, its two seeds, its result, and the report.
SLOW_BYTES_PER_SECOND = 2e6


@pytest.fixture(scope="module")
def server(tmp_path_factory, empty_store):
    """A running server with one sweep, which ran while the server was down and was then added by `report`."""
    root = tmp_path_factory.mktemp("server")
    (root / "store").mkdir()
    shutil.copy(empty_store, root / "store")
    folder = root / "sweep" / "space-full"
    port = free_port()
    uri_with_password = f"http://ada:s3cret%21@127.0.0.1:{port}"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        file = write_spec(root, learners={"adam": {}})
        printed_by_run = cli("sweeps.run", file, "--output", folder.parent, "--tracking-uri", uri_with_password)
        with mlflow_ui(root / "store", port):
            printed_by_report = cli("sweeps", "report", folder, "--tracking-uri", uri_with_password)
            yield SimpleNamespace(
                root=root,
                folder=folder,
                port=port,
                uri=f"http://127.0.0.1:{port}",
                printed_by_run=printed_by_run,
                printed_by_report=printed_by_report,
            )


def copy_sweep(server, destination, sweep_id):
    """Copy the server's sweep to `destination` and give it another id, as if somebody else had run it."""
    sweep = SweepFolder(shutil.copytree(server.folder, destination)).open()
    sweep.folder.write_spec(sweep.spec, replace(sweep.provenance, sweep_id=sweep_id))
    return sweep.folder


def mirror_sweep(folder, uri):
    """Copy a sweep to a server, and return the outcome."""
    lines = []
    with closing(MirrorProcess(folder, MlflowStore(folder.path.parent, uri), lines.append)) as mirror:
        has_everything = mirror.finish(lines.append)
    return SimpleNamespace(has_everything=has_everything, experiment=mirror.experiment, printed="\n".join(lines))


@contextmanager
def slow_proxy(port):
    """Forward connections to a port on loopback at a limited speed, and yield the URI to connect to."""

    def forward(source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                time.sleep(len(data) / SLOW_BYTES_PER_SECOND)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as upstream:
                threading.Thread(target=forward, args=(upstream, self.request), daemon=True).start()
                forward(self.request, upstream)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()


def test_a_server_that_is_down_causes_one_warning(server):
    assert server.printed_by_run.count("warning: MLflow") == 1


def test_the_password_is_neither_printed_nor_stored(server):
    assert "s3cret" not in server.printed_by_run + server.printed_by_report
    assert not [path for path in server.root.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_report_adds_the_runs_and_the_report_once_the_server_is_up(server):
    client, runs = mlflow_runs(server.uri, "space-full")
    assert len(runs) == MLFLOW_RUNS
    (report,) = (run for run in runs if run.info.run_name == "report")
    assert "report/index.html" in [artifact.path for artifact in client.list_artifacts(report.info.run_id, "report")]


@pytest.fixture(scope="module")
def slow_upload(server, tmp_path_factory):
    """The outcome of mirroring a second sweep of the same name, with a large report, over a slow connection."""
    folder = copy_sweep(server, tmp_path_factory.mktemp("other") / "space-full", "b0b")
    GeneratedFiles(folder.report).update({"large.bin": bytes(40_000_000)})  # It takes 20 s to upload.
    lines = []
    with slow_proxy(server.port) as uri, pytest.MonkeyPatch.context() as patch:
        patch.setattr(mirror_process, "_SECONDS_BETWEEN_LINES", 1)

        def on_progress(line):
            lines.append(line)
            if "large.bin" in line:  # From here on, the timeout is shorter than the upload.
                patch.setattr(mirror_process, "_TIMEOUT_SECONDS", 10)

        with closing(MirrorProcess(folder, MlflowStore(folder.path.parent, uri), print)) as mirror:
            has_everything = mirror.finish(on_progress)
    return SimpleNamespace(has_everything=has_everything, experiment=mirror.experiment, lines=lines)


def test_a_slow_upload_does_not_time_out(slow_upload):
    assert slow_upload.has_everything


def test_a_slow_upload_shows_its_progress(slow_upload):
    assert len({line for line in slow_upload.lines if "uploading large.bin" in line and "of 40.0 MB" in line}) > 3


def test_a_second_sweep_of_the_same_name_gets_its_own_experiment(server, slow_upload):
    assert slow_upload.experiment == "space-full (b0b)"
    for experiment in ("space-full", "space-full (b0b)"):
        assert len(mlflow_runs(server.uri, experiment)[1]) == MLFLOW_RUNS


@pytest.fixture
def deleted_experiment(server):
    """Delete the first sweep's experiment for one test and restore it afterwards."""
    client = MlflowClient(server.uri)
    experiment_id = client.get_experiment_by_name("space-full").experiment_id
    client.delete_experiment(experiment_id)
    yield
    client.restore_experiment(experiment_id)


def deleted_experiments(server):
    return [experiment.name for experiment in MlflowClient(server.uri).search_experiments(ViewType.DELETED_ONLY)]


@pytest.mark.usefixtures("deleted_experiment")
def test_a_deleted_experiment_stays_deleted_with_a_warning(server):
    outcome = mirror_sweep(SweepFolder(server.folder), server.uri)
    assert not outcome.has_everything
    assert "the experiment space-full has been deleted" in outcome.printed
    assert deleted_experiments(server) == ["space-full"]


@pytest.mark.usefixtures("deleted_experiment")
def test_a_sweep_with_the_name_of_a_deleted_experiment_gets_its_own(server, tmp_path):
    outcome = mirror_sweep(copy_sweep(server, tmp_path / "space-full", "c0c"), server.uri)
    assert outcome.has_everything
    assert outcome.experiment == "space-full (c0c)"
    assert deleted_experiments(server) == ["space-full"]

"""A team's server: MLflow's own, on loopback."""

import shutil
import socket
import socketserver
import threading
import time
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from mlflow import MlflowClient
from mlflow.entities import ViewType

from sweeps.store import SweepFolder
from sweeps.tracking import mirror_process
from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import cli, free_port, mlflow_runs, mlflow_ui, write_spec


def copy_of(folder, place, sweep_id):
    """As another person's sweep of the same name would be."""
    sweep = SweepFolder(shutil.copytree(folder, place / folder.name)).open()
    sweep.folder.write_spec(sweep.spec, replace(sweep.provenance, sweep_id=sweep_id))
    return sweep.folder


def mirrored(folder, uri):
    said = []
    with closing(mirror_process.MirrorProcess(folder, MlflowStore(folder.path.parent, uri), said.append)) as mirror:
        return mirror.finish(said.append), mirror.experiment, "\n".join(said)


def slow_link(port):
    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", port)) as server:
                threading.Thread(target=self.carry, args=(server, self.request), daemon=True).start()
                self.carry(self.request, server)

        def carry(self, source, target):
            with suppress(OSError):
                while data := source.recv(1 << 16):
                    time.sleep(len(data) / 2e6)
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

    link = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    link.daemon_threads = True
    threading.Thread(target=link.serve_forever, daemon=True).start()
    return link


@pytest.mark.long
def test_a_server_that_is_down_shared_and_slow(tmp_path, output, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port, folder = free_port(), tmp_path / "sweep" / "space-full"
    uri, plain = f"http://ada:s3cret%21@127.0.0.1:{port}", f"http://127.0.0.1:{port}"
    file = write_spec(tmp_path, learners={"adam": {}})
    printed = cli("sweeps.run", file, "--output", folder.parent, "--tracking-uri", uri)
    assert printed.count("warning: MLflow") == 1
    with mlflow_ui(output, port):
        printed += cli("sweeps", "report", folder, "--tracking-uri", uri)
        assert "s3cret" not in printed
        assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]
        client, runs = mlflow_runs(plain, "space-full")
        (report,) = (run for run in runs if run.info.run_name == "report")
        assert "report/index.html" in [each.path for each in client.list_artifacts(report.info.run_id, "report")]
        assert len(runs) == 4

        other = copy_of(folder, tmp_path / "other", "b0b")
        (other.report / "large.bin").write_bytes(bytes(40_000_000))  # 20 s on the link
        with slow_link(port) as link, pytest.MonkeyPatch.context() as patch:
            patch.setattr(mirror_process, "_SECONDS_BETWEEN_LINES", 1)
            mirror = mirror_process.MirrorProcess(
                other, MlflowStore(output, f"http://127.0.0.1:{link.server_address[1]}"), print
            )
            lines = []

            def grow_impatient(line):
                lines.append(line)
                if "large.bin" in line:
                    patch.setattr(mirror_process, "_SECONDS_OF_SILENCE", 10)

            with closing(mirror):
                assert mirror.finish(grow_impatient)
            link.shutdown()
        assert len({line for line in lines if "uploading large.bin" in line and "of 40.0 MB" in line}) > 3
        assert mirror.experiment == "space-full (b0b)"
        assert [len(mlflow_runs(plain, name)[1]) for name in ("space-full", "space-full (b0b)")] == [4, 4]

        client.delete_experiment(report.info.experiment_id)
        has_everything, _, said = mirrored(SweepFolder(folder), plain)
        assert not has_everything
        assert "the experiment space-full has been deleted" in said
        assert mirrored(copy_of(folder, tmp_path / "third", "c0c"), plain)[:2] == (True, "space-full (c0c)")
        assert [each.name for each in MlflowClient(plain).search_experiments(ViewType.DELETED_ONLY)] == ["space-full"]

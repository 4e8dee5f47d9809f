import shutil
import socketserver
import threading
from types import SimpleNamespace

import pytest

from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import ETA, TINY_SINE, cli, write_spec


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """One real sweep, in awkward places, with all its web traffic sent to a proxy that records it."""
    contacts = []

    class Proxy(socketserver.StreamRequestHandler):
        def handle(self):
            contacts.append(self.rfile.readline())

    root = tmp_path_factory.mktemp("swept") / "mes résultats 100%"
    for folder in (home := root / "home", temp := root / ("long" * 25), elsewhere := root / "elsewhere"):
        folder.mkdir(parents=True)
    learners = {"metabgd": {"lambda_in": {"low": 0.01, "high": 0.1}, "eta": ETA, "samples": 2, "reference": "paper"}}
    learners |= {"bgd_multihead": {"eta": ETA}, "adam": {}}
    file = write_spec(
        root, learners=learners, benchmark=TINY_SINE | {"tasks": 3}, configs=6, final_seeds=5, sampler="gp"
    )
    with socketserver.TCPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{proxy.server_address[1]}"
        env = {
            name: address
            for scheme in ("http", "https", "all")
            for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")
        }
        env |= {"no_proxy": "", "NO_PROXY": "", "HOME": str(home), "TMPDIR": str(temp)}
        # The product must turn these off itself. MLflow also keeps quiet where it sees signs of a test.
        hidden = ["MLFLOW_DISABLE_TELEMETRY", "MLFLOW_MODEL_CATALOG_URI", "PYTEST_CURRENT_TEST", "CI"]
        with pytest.MonkeyPatch.context() as patch:
            for name in hidden:
                patch.delenv(name, raising=False)
            printed = cli("sweeps.run", f"../{file.name}", "--output", "../out", env=env, cwd=elsewhere)
        proxy.shutdown()
    output = root / "out"
    return SimpleNamespace(
        root=root, file=file, output=output, folder=output / "space-full", printed=printed, contacts=contacts
    )


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    store = MlflowStore(tmp_path_factory.mktemp("store"))
    store.prepared_uri()
    return store.database


@pytest.fixture
def output(tmp_path, empty_store):
    """With MLflow's database in place, which takes seconds to make."""
    (tmp_path / "out").mkdir()
    shutil.copy(empty_store, tmp_path / "out")
    return tmp_path / "out"

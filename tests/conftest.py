import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from moto.server import ThreadedMotoServer

from sweeps.tracking.mlflow_store import QUIET
from tacl.benchmarks.datasets import mnist_files, omniglot_files
from tacl.benchmarks.datasets.folders import default_data_dir
from tests.helpers import need

pytest_plugins = ["tests.sweep_fixtures", "tests.local_sweeps"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)

# No test may join the developer's own cluster or write to their MLflow server.
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
os.environ.update(QUIET, AWS_EC2_METADATA_DISABLED="true")


@pytest.fixture(autouse=True)
def same_test_modules():
    """Undo what loading a class of a test module as user code does, which is to import the package `tests` anew."""
    modules = {name: module for name, module in sys.modules.items() if name.partition(".")[0] == "tests"}
    yield
    sys.modules.update(modules)


@pytest.fixture(scope="session")
def program():
    def find(*names):
        found = next(filter(None, map(shutil.which, names)), None)
        need(found, f"{names[0]} on the PATH")
        return found

    return find


@pytest.fixture(scope="session")
def namespaces(program):
    program("ip")
    allowed = subprocess.run([program("unshare"), "--net", "--pid", "--mount", "--fork", "true"], capture_output=True)
    need(allowed.returncode == 0, "root, for namespaces")


@pytest.fixture(scope="session")
def mnist_dir():
    need(all(mnist_files._find(name, default_data_dir()) for name in mnist_files._MD5), "MNIST in TACL_DATA_DIR")
    return default_data_dir()


@pytest.fixture(scope="session")
def omniglot_dir():
    need(
        all(omniglot_files._find(half, default_data_dir()) for half in omniglot_files._HALVES),
        "Omniglot in TACL_DATA_DIR",
    )
    return default_data_dir()


@pytest.fixture
def short_folder():
    """pytest's own are too long for Ray's sockets."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@pytest.fixture
def aws(monkeypatch, tmp_path):
    """The address of moto on loopback, which is all of AWS for this process and its children."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "EC2_METADATA_DISABLED": "true"}
    for name, value in (settings | {"ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield os.environ["AWS_ENDPOINT_URL"]
    server.stop()

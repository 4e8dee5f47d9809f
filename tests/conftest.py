import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from sweeps.tracking.store import QUIET
from tacl.benchmarks.datasets import mnist_files, omniglot_files
from tacl.benchmarks.datasets.folders import default_data_dir

pytest_plugins = ["tests.sweep_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
torch.set_num_threads(1)

# No test may join the developer's own cluster or write to their MLflow server.
for name in ("RAY_ADDRESS", "MLFLOW_TRACKING_URI"):
    os.environ.pop(name, None)
os.environ.update(QUIET, AWS_EC2_METADATA_DISABLED="true")


def need(condition, what):
    if not condition:
        if os.environ.get("TACL_TESTS_MAY_NOT_SKIP"):
            pytest.fail(f"needs {what}")
        pytest.skip(f"needs {what}")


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

"""How many runs fit on a node, and a cluster that is not there."""

import pytest

from sweeps.execution.capacity import runs_per_node
from sweeps.spec.resolved import Resources
from tests.helpers import cli, free_port, write_spec


@pytest.mark.parametrize(
    ("offered", "needed", "runs"),
    [
        ({"CPU": 8, "GPU": 2}, (1, 0.25), 8),
        ({"CPU": 8, "GPU": 2}, (1, 0.4), 4),
        ({"CPU": 2, "GPU": 1}, (1, 0.1), 2),
        ({"CPU": 2}, (4, 0), 0),
    ],
)
def test_runs_per_node(offered, needed, runs):
    assert runs_per_node(offered, Resources(*needed)) == runs


def test_an_address_with_no_cluster_is_an_error(tmp_path):
    file = write_spec(tmp_path, learners={"adam": {}})
    address = f"127.0.0.1:{free_port()}"
    assert "Can't join" in cli("sweeps.run", file, "--output", tmp_path, "--address", address, expect=2)

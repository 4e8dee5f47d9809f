import pytest

from sweeps.execution.capacity import seeds_per_node
from sweeps.spec.resolved import Resources
from tests.helpers import cli, free_port, write_spec


@pytest.mark.parametrize(
    ("offered", "needed", "seeds"),
    [
        ({"CPU": 8, "GPU": 2}, (1, 0.25), 8),
        ({"CPU": 8, "GPU": 2}, (1, 0.4), 4),
        ({"CPU": 2, "GPU": 1}, (1, 0.1), 2),
        ({"CPU": 2}, (4, 0), 0),
    ],
)
def test_seeds_per_node(offered, needed, seeds):
    assert seeds_per_node(offered, Resources(*needed)) == seeds


def test_an_address_with_no_cluster_is_an_error(tmp_path):
    file, address = write_spec(tmp_path, learners={"adam": {}}), f"127.0.0.1:{free_port()}"
    assert "Can't join" in cli("sweeps.run", file, "--output", tmp_path, "--address", address, expect=2)

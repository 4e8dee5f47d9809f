import psutil
import pytest
import ray
from ray._private.node import Node

from sweeps.execution import ray_session
from tests.helpers import command_of, wait_until

pytestmark = pytest.mark.long  # Ray waits 30 s for a raylet that never comes


@pytest.fixture
def first_raylet_is_lost(monkeypatch):
    real = Node.start_raylet
    monkeypatch.setattr(Node, "start_raylet", lambda *_, **__: setattr(Node, "start_raylet", real))


def control_stores():
    return sum("gcs_server" in command_of(child) for child in psutil.Process().children())


def test_a_start_that_times_out_is_cleared_away_and_tried_again(first_raylet_is_lost):
    with ray_session.ray_session(None):
        assert ray.get(ray.remote(lambda: 6 * 7).remote()) == 42
        assert control_stores() == 1


def test_the_last_try_names_the_cause(first_raylet_is_lost, monkeypatch):
    monkeypatch.setattr(ray_session, "_STARTS", 1)
    with pytest.raises(TimeoutError, match="If this machine is busy"), ray_session.ray_session(None):
        pass
    wait_until(lambda: not control_stores(), seconds=20)

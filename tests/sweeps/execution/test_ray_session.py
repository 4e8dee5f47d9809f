"""Retrying the start of an embedded Ray."""

import psutil
import pytest
import ray
from ray._private.node import Node

from sweeps.execution import ray_session
from tests.helpers import command_of, wait_until

pytestmark = pytest.mark.long  # Ray waits 30 s for a raylet that never starts.


@pytest.fixture
def first_raylet_never_starts(monkeypatch):
    start_raylet = Node.start_raylet

    def skip_once(*_, **__):
        Node.start_raylet = start_raylet

    monkeypatch.setattr(Node, "start_raylet", skip_once)


def gcs_server_count():
    return sum("gcs_server" in command_of(child) for child in psutil.Process().children())


def test_a_start_that_times_out_is_cleaned_up_and_retried(first_raylet_never_starts):
    with ray_session.ray_session(None):
        assert ray.get(ray.remote(lambda: 6 * 7).remote()) == 42
        assert gcs_server_count() == 1


def test_the_last_attempt_names_the_cause(first_raylet_never_starts, monkeypatch):
    monkeypatch.setattr(ray_session, "_START_ATTEMPTS", 1)
    with pytest.raises(TimeoutError, match="If this machine is busy"), ray_session.ray_session(None):
        pass
    wait_until(lambda: not gcs_server_count(), seconds=20)

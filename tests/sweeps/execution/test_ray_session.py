"""The start of an embedded Ray."""

import os
import subprocess
import sys

import psutil
import pytest
import ray
from ray._private.node import Node

from sweeps.execution import ray_session
from tests.helpers import command_of, wait_until

WAITS_FOR_A_RAYLET = pytest.mark.long  # Ray gives one 30 s to start.


@pytest.fixture
def first_raylet_never_starts(monkeypatch):
    start_raylet = Node.start_raylet

    def skip_once(*_, **__):
        Node.start_raylet = start_raylet

    monkeypatch.setattr(Node, "start_raylet", skip_once)


def gcs_server_count():
    return sum("gcs_server" in command_of(child) for child in psutil.Process().children())


@WAITS_FOR_A_RAYLET
def test_a_start_that_times_out_is_cleaned_up_and_retried(first_raylet_never_starts):
    with ray_session.ray_session(None):
        assert ray.get(ray.remote(lambda: 6 * 7).remote()) == 42
        assert gcs_server_count() == 1


@WAITS_FOR_A_RAYLET
def test_the_last_attempt_names_the_cause(first_raylet_never_starts, monkeypatch):
    monkeypatch.setattr(ray_session, "_START_ATTEMPTS", 1)
    with pytest.raises(TimeoutError, match="If this machine is busy"), ray_session.ray_session(None):
        pass
    wait_until(lambda: not gcs_server_count(), seconds=20)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_ray_gets_only_the_cores_that_the_process_may_use():
    program = """
import os, ray
from sweeps.execution.ray_session import ray_session
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
with ray_session(None):
    print(ray.cluster_resources()["CPU"])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1.0"]

"""Rays that the product did not start. Each lives in namespaces of its own, with loopback as its only network."""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from sweeps.execution.ray_session import QUIET
from tests.helpers import ROOT, TINY_SINE, seed_runs, write_spec

GATHERING = """
import os, sys, time
from dataclasses import dataclass
from pathlib import Path

@dataclass
class Gathering:
    '''Waits until eight seeds are running at once.'''
    def start(self, network, loss, rng):
        if sys.argv[0].endswith("default_worker.py"):
            Path.home().joinpath(f"{os.getpid()}.seed").touch()
            while len(list(Path.home().glob("*.seed"))) < 8:
                time.sleep(0.5)
    def predict(self, x):
        return 0 * x
    def observe(self, x, y):
        pass
"""


def on_ray(kind, file, home):
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # where it exists, Ray asks no metadata address
    env = os.environ | QUIET | {"HOME": str(home), "RAY_TMPDIR": str(home), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    isolated = [
        "unshare",
        "--net",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "bash",
        "-c",
        'ip link set lo up && "$@"; exit $?',
        "-",
    ]
    command = [*isolated, sys.executable, "-m", "tests.cluster.on_ray", kind, file, home / "out"]
    process = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout, json.loads(process.stdout.splitlines()[-1])


@pytest.mark.slow
def test_a_quarter_gpu_packs_four_seeds_on_each_of_the_callers_gpus(namespaces, short_folder):
    (short_folder / "gathering.py").write_text(GATHERING)
    file = write_spec(short_folder, learners={"gathering.py:Gathering": {}}, final_seeds=8)
    _, result = on_ray("gpus", file, short_folder)
    assert result == {"complete": True, "runs": 8, "nodes": 1}
    nodes = Counter(run.node.partition(", ")[2] for run in seed_runs(short_folder / "out" / "space-full"))
    assert nodes == {"GPU 0": 4, "GPU 1": 4}


@pytest.mark.slow
def test_a_sweep_grows_a_cluster_from_zero_workers(namespaces, short_folder):
    file = write_spec(short_folder, benchmark=TINY_SINE, learners={"adam": {}}, final_seeds=4)
    printed, result = on_ray("autoscaler", file, short_folder)
    assert result == {"complete": True, "runs": 4, "nodes": 3}
    assert "2 GPUs, and no node can offer that" in printed

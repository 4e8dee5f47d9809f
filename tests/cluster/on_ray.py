"""Runs a sweep on a Ray that this script starts, as a user's own program would: python -m ... KIND FILE OUTPUT"""

import json
import sys

import ray
from ray.cluster_utils import AutoscalingCluster

from sweeps import run_sweep
from tests.helpers import wait_until


class FakeCluster(AutoscalingCluster):
    def _generate_config(self, *_, **__):
        """Ray's own version reads a file that its wheel leaves out."""
        head = {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
        worker = {"resources": {"CPU": 1, "GPU": 1}, "node_config": {}, "min_workers": 0, "max_workers": 2}
        lists = ["cluster_synced_files", "initialization_commands", "setup_commands", "head_setup_commands"]
        lists += ["worker_setup_commands", "head_start_ray_commands", "worker_start_ray_commands"]
        switches = ["use_node_id_as_ip", "disable_node_updaters", "disable_launch_config_check"]
        return {name: [] for name in lists} | {
            "cluster_name": "fake",
            "max_workers": 2,
            "provider": {"type": "fake_multinode"} | dict.fromkeys(switches, True),
            "available_node_types": {"ray.head.default": head, "gpu": worker},
            "head_node_type": "ray.head.default",
            "idle_timeout_minutes": 5,
            "upscaling_speed": 1.0,
            "auth": {},
            "docker": {},
            "file_mounts": {},
        }


kind, file, output = sys.argv[1:]
if kind == "gpus":
    ray.init(num_cpus=8, num_gpus=2, include_dashboard=False)
    result = run_sweep(file, output=output, overrides={"resources.gpu": 0.25, "resources.cpu": 0.5})
    wait_until(lambda: ray.available_resources().get("GPU") == 2, seconds=60)  # all is given back
    assert ray.get(ray.remote(lambda: "still up").remote()) == "still up"
else:
    FakeCluster({"CPU": 0}, {}).start()
    try:
        run_sweep(file, output=output, address="auto", overrides={"resources.gpu": 2}, quiet=True)
    except ValueError as error:
        print(error)
    result = run_sweep(file, output=output, address="auto", overrides={"resources.gpu": 1})
    ray.init("auto")
print(json.dumps({"complete": result.complete, "runs": result.runs.num_rows, "nodes": len(ray.nodes())}))

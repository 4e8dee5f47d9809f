"""Runs a sweep on a Ray that this script starts, as a user's own program would: python -m ... KIND FILE OUTPUT"""

import json
import os
import subprocess
import sys
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

from sweeps import run_sweep
from sweeps.execution import supervision


def pretend_that_the_gpus_work():
    """On the marked node seeds get logical GPUs, and compute on the CPU."""
    if os.environ.get("PRETEND") and ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
        from sweeps.execution import gpus

        gpus.usable_device = lambda: "cpu"


def on_gpus(file, output):
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0.0, "include_dashboard": False})
    cluster.add_node(num_cpus=1, num_gpus=1)
    os.environ["PRETEND"] = "1"
    cluster.add_node(num_cpus=2, num_gpus=1)
    ray.init(cluster.address, runtime_env={"worker_process_setup_hook": pretend_that_the_gpus_work})
    result = run_sweep(file, output=output)
    while ray.available_resources().get("GPU") != 2:  # all is given back, or the test times out
        ray.get(ray.remote(num_cpus=0)(lambda: "still up").remote())
    return result


def on_an_autoscaler(file, output):
    """Version 1, as sweeps/node.sh starts it."""
    head = {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
    worker = {"resources": {"CPU": 1}, "node_config": {}, "min_workers": 0, "max_workers": 2}
    lists = ["cluster_synced_files", "initialization_commands", "setup_commands", "head_setup_commands"]
    lists += ["worker_setup_commands", "head_start_ray_commands", "worker_start_ray_commands"]
    config = {name: [] for name in lists} | {
        "cluster_name": "fake",
        "max_workers": 2,
        "provider": {"type": "external", "module": "tests.cluster.grudging_cloud.GrudgingCloud"}
        | dict.fromkeys(["use_node_id_as_ip", "disable_launch_config_check"], True),
        "available_node_types": {"ray.head.default": head, "cpu": worker},
        "head_node_type": "ray.head.default",
        "idle_timeout_minutes": 5,
        "upscaling_speed": 1.0,
        "auth": {},
        "docker": {},
        "file_mounts": {},
    }
    (path := Path.home() / "fake.yaml").write_text(json.dumps(config))
    switches = {"RAY_FAKE_CLUSTER": "1", "RAY_enable_autoscaler_v2": "0", "AUTOSCALER_UPDATE_INTERVAL_S": "1"}
    command = ["ray", "start", "--head", "--num-cpus=0", "--include-dashboard=false", f"--autoscaling-config={path}"]
    subprocess.run(command, env=os.environ | switches | {"SWEEP": f"{output}/space-full"}, check=True)
    ray.init("auto", log_to_driver=False)
    try:
        run_sweep(file, output=output, overrides={"resources.gpu": 2}, quiet=True)
    except ValueError as error:
        print(error)
    supervision._SECONDS_OF_WAITING, supervision._SECONDS_BETWEEN_LOOKS_AT_THE_AUTOSCALER = 5, 2
    return run_sweep(file, output=output)


if __name__ == "__main__":
    result = globals()[sys.argv[1]](*sys.argv[2:])
    print(json.dumps({"complete": result.complete, "runs": result.runs.num_rows}))
    ray.shutdown()

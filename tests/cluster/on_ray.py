"""Runs a sweep on a Ray that this script starts, as a user's own program would: python -m ... KIND FILE OUTPUT"""

import json
import sys

import ray
from ray.cluster_utils import AutoscalingCluster

from sweeps import run_sweep
from tests.helpers import wait_until

kind, file, output = sys.argv[1:]
if kind == "gpus":
    ray.init(num_cpus=8, num_gpus=2, include_dashboard=False)
    result = run_sweep(file, output=output, overrides={"resources.gpu": 0.25, "resources.cpu": 0.5})
    wait_until(lambda: ray.available_resources().get("GPU") == 2, seconds=60)  # all is given back
    assert ray.get(ray.remote(lambda: "still up").remote()) == "still up"
else:
    workers = {"gpu": {"resources": {"CPU": 1, "GPU": 1}, "node_config": {}, "min_workers": 0, "max_workers": 2}}
    AutoscalingCluster({"CPU": 0}, workers).start()
    try:
        run_sweep(file, output=output, address="auto", overrides={"resources.gpu": 2}, quiet=True)
    except ValueError as error:
        print(error)
    result = run_sweep(file, output=output, address="auto", overrides={"resources.gpu": 1})
    ray.init("auto")
print(json.dumps({"complete": result.complete, "runs": result.runs.num_rows, "nodes": len(ray.nodes())}))

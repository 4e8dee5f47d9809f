"""How many seeds a cluster can run at once, now and after it has grown."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
import ray
from ruamel.yaml import YAML

from sweeps.spec import Resources
from tacl.core import InputError

_HEAD = "node:__internal_head__"
# Seeds that wait for a worker. On a fixed cluster they only keep freed workers warm; otherwise they ask for nodes.
_WAITING, _WAITING_TO_GROW = 1, 32


def seeds_per_node(offered: Mapping[str, float], needed: Resources) -> int:
    by_cpu = int(offered.get("CPU", 0) / needed.cpu + 1e-6)
    if not needed.gpu:
        return by_cpu
    gpus = offered.get("GPU", 0)
    return min(by_cpu, int(gpus) * int(1 / needed.gpu + 1e-6) if needed.gpu < 1 else int(gpus // needed.gpu))


class Capacity:
    """Raises InputError where no node can ever hold a seed, which Ray would answer by waiting for ever."""

    def __init__(self, needed: Resources, embedded: bool) -> None:
        self.needed = needed
        nodes = _live_nodes()
        future = [] if embedded else _future_nodes(len(nodes))
        # A node type that states no resources, as on a lab's own machines, may turn out to have any.
        self.can_grow = any(not offered or seeds_per_node(offered, needed) for offered in future)
        if not (self.can_grow or self.slots()):
            shapes = sorted({f"{n.get('CPU', 0):g} CPUs and {n.get('GPU', 0):g} GPUs" for n in nodes + future})
            has_gpus = any(node.get("GPU") for node in nodes + future)
            mend = (
                "--set resources.gpu=0" if needed.gpu and not has_gpus else "--set resources.cpu=1 or resources.gpu=1"
            )
            raise InputError(
                f"Each seed asks for {needed.cpu:g} CPUs and {needed.gpu:g} GPUs, and no node can offer that: "
                f"they have {'; '.join(shapes)}. Ask for less, as with {mend}."
            )

    def slots(self) -> int:
        return sum(seeds_per_node(offered, self.needed) for offered in _live_nodes())

    def seeds_to_launch(self, slots: int) -> int:
        return slots + (max(slots, _WAITING_TO_GROW) if self.can_grow else max(_WAITING, slots // 4))


def _live_nodes() -> list[dict[str, float]]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _future_nodes(alive: int) -> list[dict[str, float]]:
    gcs_port = ray.get_runtime_context().gcs_address.rpartition(":")[2]
    config = ray.get(ray.remote(num_cpus=0, resources={_HEAD: 0.001})(_autoscaling_config).remote(gcs_port))
    if not config or alive > config.get("max_workers", alive):
        return []
    kinds = config.get("available_node_types", {}).values()
    return [kind.get("resources") or {} for kind in kinds if kind.get("max_workers", 1) > 0]


def _autoscaling_config(gcs_port: str) -> dict[str, Any]:
    """Runs on the head. Ray has no call for this, but its autoscaler is given the file on its command line."""
    for process in psutil.process_iter(["cmdline"]):
        flags = dict(
            word.split("=", 1) for word in process.info["cmdline"] or [] if word.startswith("--") and "=" in word
        )
        if flags.get("--gcs-address", "").endswith(f":{gcs_port}") and "--autoscaling-config" in flags:
            return dict(YAML(typ="safe").load(Path(flags["--autoscaling-config"]).expanduser()))
    return {}

"""Works out how many runs a cluster can hold at once, whether it can grow, and what each run asks Ray for."""

from collections.abc import Mapping

import ray
from ray import tune

from sweeps.execution import autoscaler
from sweeps.spec import Resources
from tacl.core import InputError

# The least number of runs that wait for a worker. On a fixed cluster they only keep Tune from ending a worker that
# has just become free. On one that can grow, they are what makes the autoscaler launch nodes.
_MIN_QUEUED_RUNS = 1
_MIN_QUEUED_RUNS_TO_GROW = 32
_ROUNDING_TOLERANCE = 1e-6


def runs_per_node(offered: Mapping[str, float], needed: Resources) -> int:
    """Return how many runs fit on a node with the `offered` Ray resources. A fraction of a GPU can't span two GPUs."""
    by_cpu = int(offered.get("CPU", 0) / needed.cpu + _ROUNDING_TOLERANCE)
    if not needed.gpu:
        return by_cpu
    gpus = offered.get("GPU", 0)
    if needed.gpu >= 1:
        return min(by_cpu, int(gpus // needed.gpu))
    runs_per_gpu = int(1 / needed.gpu + _ROUNDING_TOLERANCE)
    return min(by_cpu, int(gpus) * runs_per_gpu)


class Capacity:
    """The room for runs on the connected Ray cluster. A "slot" is room for one run.

    Args:
        needed: The resources of one run.
        embedded: Whether Ray was started for this sweep alone, and so has no autoscaler.

    Attributes:
        excluded_nodes: The ids of the nodes on which no run may start, because torch can't use their GPU.
        has_autoscaler: Whether the cluster has an autoscaler.
        can_grow: Whether that may launch a node on which a run fits.

    Raises:
        InputError: If no node can ever hold a run. Ray itself would wait forever.
    """

    def __init__(self, needed: Resources, embedded: bool) -> None:
        self.needed = needed
        self.excluded_nodes: set[str] = set()
        nodes = self._usable_nodes()
        config = {} if embedded else autoscaler.read_config()
        launchable = autoscaler.launchable_nodes(config, len(nodes))
        self.has_autoscaler = bool(config)
        # A node type that states no resources, as on a lab's own machines, may turn out to have any.
        self.can_grow = any(not offered or runs_per_node(offered, needed) for offered in launchable)
        if not self.can_grow and not self.slots():
            raise InputError(_no_node_fits_message(needed, nodes + launchable))

    def slots(self) -> int:
        """Return how many runs the usable nodes can hold at once."""
        return sum(runs_per_node(offered, self.needed) for offered in self._usable_nodes())

    def max_trials(self, slots: int) -> int:
        """Return how many runs Tune should have at a time: one for each slot, and a queue."""
        if self.can_grow:
            return slots + max(_MIN_QUEUED_RUNS_TO_GROW, slots)
        return slots + max(_MIN_QUEUED_RUNS, slots // 4)

    def resource_request(self, times_out_of_gpu_memory: int) -> tune.PlacementGroupFactory:
        """Return a run's request for resources, on any node that is not excluded.

        Each time that the run has been out of GPU memory doubles its share of a GPU, up to a whole one. With the same
        share it would only run out again.
        """
        bundle = {"CPU": self.needed.cpu}
        if self.needed.gpu:
            bundle["GPU"] = max(self.needed.gpu, min(1.0, self.needed.gpu * 2**times_out_of_gpu_memory))
        selector = None
        if self.excluded_nodes:
            selector = [{"ray.io/node-id": f"!in({','.join(sorted(self.excluded_nodes))})"}]
        return tune.PlacementGroupFactory([bundle], bundle_label_selector=selector)

    def _usable_nodes(self) -> list[dict[str, float]]:
        """Return the resources of each live node that is not excluded."""
        return [
            node["Resources"] for node in ray.nodes() if node["Alive"] and node["NodeID"] not in self.excluded_nodes
        ]


def _no_node_fits_message(needed: Resources, nodes: list[dict[str, float]]) -> str:
    offers = sorted({f"{node.get('CPU', 0):g} CPUs and {node.get('GPU', 0):g} GPUs" for node in nodes})
    if needed.gpu and not any(node.get("GPU") for node in nodes):
        example = "--set resources.gpu=0"
    else:
        example = "--set resources.cpu=1 or resources.gpu=1"
    return (
        f"Each run asks for {needed.cpu:g} CPUs and {needed.gpu:g} GPUs, and no node can offer that: "
        f"they have {'; '.join(offers)}. Ask for less, for example with {example}."
    )

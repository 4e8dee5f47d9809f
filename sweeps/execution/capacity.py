"""How many seeds a cluster can run at once, now and after it has grown, and where."""

from collections.abc import Mapping

import ray
from ray import tune

from sweeps.execution import autoscaler
from sweeps.spec import Resources
from tacl.core import InputError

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
        self.needed, self.excluded_nodes = needed, set[str]()
        nodes = self._live_nodes()
        config = {} if embedded else autoscaler.configuration()
        future, self.has_autoscaler = autoscaler.future_nodes(config, len(nodes)), bool(config)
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
        return sum(seeds_per_node(offered, self.needed) for offered in self._live_nodes())

    def seeds_to_launch(self, slots: int) -> int:
        return slots + (max(slots, _WAITING_TO_GROW) if self.can_grow else max(_WAITING, slots // 4))

    def request(self, times_out_of_gpu_memory: int) -> tune.PlacementGroupFactory:
        """Each of those doubles a seed's share of a GPU, or it would only run out again beside the same others."""
        gpu = max(self.needed.gpu, min(1.0, self.needed.gpu * 2**times_out_of_gpu_memory))
        bundle = {"CPU": self.needed.cpu} | ({"GPU": gpu} if gpu else {})
        elsewhere = (
            [{"ray.io/node-id": f"!in({','.join(sorted(self.excluded_nodes))})"}] if self.excluded_nodes else None
        )
        return tune.PlacementGroupFactory([bundle], bundle_label_selector=elsewhere)

    def _live_nodes(self) -> list[dict[str, float]]:
        return [
            node["Resources"] for node in ray.nodes() if node["Alive"] and node["NodeID"] not in self.excluded_nodes
        ]

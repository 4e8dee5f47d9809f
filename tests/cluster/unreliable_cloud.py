"""Ray's fake cloud with two faults, each of which lasts until the sweep has reported it.

First the account is out of quota. Then nodes launch, but their setup fails. After that the cloud works.
"""

import os
import subprocess
import uuid
from pathlib import Path

from ray.autoscaler._private.fake_multi_node.node_provider import FakeMultiNodeProvider
from ray.autoscaler.command_runner import CommandRunnerInterface
from ray.autoscaler.node_launch_exception import NodeLaunchException


def has_reported(text):
    faults = Path(os.environ["SWEEP"], "faults.log")
    return faults.exists() and text in faults.read_text()


class FakeCommandRunner(CommandRunnerInterface):
    """Ignores the commands for a node, and fails the setup of a broken one."""

    def __init__(self, is_broken):
        self.is_broken = is_broken

    def run(self, cmd=None, **_):
        return ""

    def run_init(self, **_):
        if self.is_broken:
            subprocess.run("echo 'ERROR: No matching distribution found for torch'; exit 1", shell=True, check=True)


class UnreliableCloud(FakeMultiNodeProvider):
    """The node provider. A broken node has tags, but no Ray node behind them."""

    def create_node_with_resources_and_labels(self, node_config, tags, count, resources, labels):
        if not (has_reported("VcpuLimitExceeded") and has_reported("waiting for a worker")):
            raise NodeLaunchException("VcpuLimitExceeded", "Your current vCPU limit is 0.", None)
        for _ in range(count):
            if has_reported("setup of a cpu node"):
                super().create_node_with_resources_and_labels(node_config, dict(tags), 1, dict(resources), labels)
            else:
                with self.lock:
                    self._nodes[uuid.uuid4().hex] = {"tags": dict(tags), "node": None}

    def get_command_runner(self, log_prefix, node_id, *_, **__):
        return FakeCommandRunner(is_broken=self._nodes[node_id]["node"] is None)

    def set_node_tags(self, node_id, tags):
        with self.lock:
            self._nodes[node_id]["tags"] |= tags

    def _terminate_node(self, node):
        if node["node"]:
            super()._terminate_node(node)

"""Finds out which nodes a cluster's autoscaler may launch, and why a launch has failed.

Ray has no API for either, so small tasks on the head node read the autoscaler's config file and its logs.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_ERROR
from ray._private.worker import global_worker
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.exceptions import RayError
from ray.experimental import internal_kv
from ruamel.yaml import YAML

_LAUNCH_FAILED = re.compile(r"Failed to launch \d+ node\(s\) of type (\S+)\.(?: (\(.*))?$", re.MULTILINE)
_SETUP_FAILED = re.compile(r"Removing \d+ nodes of type (\S+) \(launch failed\)")
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception): .*", re.MULTILINE)
_ERROR_WORDS = re.compile(r"error|fail|not found|denied|no such|no space|timed out|refused", re.IGNORECASE)
# The autoscaler logs these lines for every failed node. They name no cause, and would crowd out the lines that do.
_BOOKKEEPING = re.compile(r"\(launch failed\)|Recent failures:")

_LOG_FILES = ("monitor.log", "monitor.out", "monitor.err")
_MAX_LOG_BYTES = 200_000
_MAX_QUOTED_LINES = 6
_MAX_LINE_LENGTH = 300


class AutoscalerError(NamedTuple):
    """A message for the user, and a `kind` that its repeats share, since the autoscaler retries every few seconds."""

    message: str
    kind: str


def read_config() -> dict[str, Any]:
    """Return the autoscaler's config, or an empty dict if the cluster has no autoscaler."""
    gcs_port = ray.get_runtime_context().gcs_address.rpartition(":")[2]
    return dict(ray.get(_submit_to_head(_read_config_file, gcs_port)))


def launchable_nodes(config: dict[str, Any], live_nodes: int) -> list[dict[str, float]]:
    """Return the resources of each node type that the autoscaler may add. `live_nodes` includes the head."""
    if not config or live_nodes > config.get("max_workers", live_nodes):
        return []
    node_types = config.get("available_node_types", {}).values()
    return [node_type.get("resources") or {} for node_type in node_types if node_type.get("max_workers", 1) > 0]


class AutoscalerMonitor:
    """Collects the errors that the autoscaler logs after this object is made. The logs are read in the background."""

    def __init__(self) -> None:
        self._offsets: dict[str, int] = {}
        self._earlier_text = ""
        self._pending_read = _submit_to_head(_read_new_log_text, self._offsets)

    def poll(self) -> Iterator[AutoscalerError]:
        """Yield the errors that are known by now. Some may have been yielded before."""
        ready, _ = ray.wait([self._pending_read], timeout=0)
        if ready:
            with suppress(RayError):
                self._offsets, text = ray.get(self._pending_read)
                yield from errors_in_log(text, self._earlier_text)
                self._earlier_text = (self._earlier_text + text)[-_MAX_LOG_BYTES:]
            self._pending_read = _submit_to_head(_read_new_log_text, self._offsets)

        with suppress(RayError):
            if crash := internal_kv._internal_kv_get(DEBUG_AUTOSCALING_ERROR):
                yield AutoscalerError(crash.decode(errors="replace").strip(), "crash")
            # Only version 2 of the autoscaler lists its failed launches here.
            for launch in get_cluster_status(ray.get_runtime_context().gcs_address).failed_launches:
                yield _launch_error(launch.ray_node_type_name, launch.details or "")


def errors_in_log(log: str, earlier: str) -> Iterator[AutoscalerError]:
    """Yield each failed launch and each failed node setup that the new text `log` reports.

    A node prints why its setup failed seconds before the autoscaler reports it, so the cause may be in `earlier`.
    """
    for node_type, reason in _LAUNCH_FAILED.findall(log):
        if reason:
            yield _launch_error(node_type, reason)
        elif exceptions := _EXCEPTION.findall(log):
            yield _launch_error(node_type, exceptions[-1])
    for node_type in _SETUP_FAILED.findall(log):
        heading = f"the setup of a {node_type} node failed, and the autoscaler is trying another. From `ray monitor`:"
        yield AutoscalerError("\n  ".join([heading, *_last_error_lines(earlier + log)]), heading)


def _last_error_lines(log: str) -> list[str]:
    """Return the last few distinct lines of `log` that may say why a setup failed."""
    errors = [line.strip()[:_MAX_LINE_LENGTH] for line in log.splitlines() if _ERROR_WORDS.search(line)]
    causes = [line for line in dict.fromkeys(errors) if not _BOOKKEEPING.search(line)]
    return causes[-_MAX_QUOTED_LINES:]


def _launch_error(node_type: str, reason: str) -> AutoscalerError:
    heading = f"the autoscaler can't launch a {node_type} node, and keeps trying"
    error_code = reason.partition(":")[0]
    return AutoscalerError(f"{heading}: {reason}", f"{heading} {error_code}")


def _submit_to_head(function: Callable[[Any], Any], argument: object) -> Any:
    """Start `function(argument)` as a task on the head node, and return the reference to its result."""
    return ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})(function).remote(argument)


def _read_config_file(gcs_port: str) -> dict[str, Any]:
    """On the head, read the config file that the command line of this cluster's autoscaler names."""
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        flags = dict(word.split("=", 1) for word in words if word.startswith("--") and "=" in word)
        if flags.get("--gcs-address", "").endswith(f":{gcs_port}") and "--autoscaling-config" in flags:
            return dict(YAML(typ="safe").load(Path(flags["--autoscaling-config"]).expanduser()))
    return {}


def _read_new_log_text(offsets: dict[str, int]) -> tuple[dict[str, int], str]:
    """On the head, return the size of each log file and the text after `offsets`. A file with no offset is skipped."""
    assert global_worker.node
    folder = Path(global_worker.node.get_logs_dir_path())
    sizes = {}
    text = b""
    for name in _LOG_FILES:
        path = folder / name
        size = path.stat().st_size if path.exists() else 0
        sizes[name] = size
        start = max(offsets.get(name, size), size - _MAX_LOG_BYTES)
        if start < size:
            with path.open("rb") as file:
                file.seek(start)
                text += file.read(size - start)
    return sizes, text.decode(errors="replace")

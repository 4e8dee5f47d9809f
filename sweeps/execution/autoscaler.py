"""What a cluster's autoscaler may launch, and why it has not. Ray has no calls for these, so they ask the head."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import ray
from ray._private.ray_constants import DEBUG_AUTOSCALING_ERROR
from ray._private.worker import global_worker
from ray.autoscaler.v2.sdk import get_cluster_status
from ray.exceptions import RayError
from ray.experimental import internal_kv
from ruamel.yaml import YAML

_LAUNCH_FAILED = re.compile(r"Failed to launch \d+ node\(s\) of type (\S+)\.(?: (\(.*))?$", re.MULTILINE)
_SET_UP_FAILED = re.compile(r"Removing \d+ nodes of type (\S+) \(launch failed\)")
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception): .*", re.MULTILINE)
_COMPLAINT = re.compile(r"error|fail|not found|denied|no such|no space|timed out|refused", re.IGNORECASE)
# The autoscaler logs these lines for every failed node. They name no cause, and would crowd out the lines that do.
_BOOKKEEPING = re.compile(r"\(launch failed\)|Recent failures:")
_LOGS, _MOST_BYTES, _MOST_LINES = ("monitor.log", "monitor.out", "monitor.err"), 200_000, 6


def configuration() -> dict[str, Any]:
    """Empty where the cluster has no autoscaler."""
    return dict(ray.get(_on_the_head(_config, ray.get_runtime_context().gcs_address.rpartition(":")[2])))


def future_nodes(config: dict[str, Any], alive: int) -> list[dict[str, float]]:
    if not config or alive > config.get("max_workers", alive):
        return []
    kinds = config.get("available_node_types", {}).values()
    return [kind.get("resources") or {} for kind in kinds if kind.get("max_workers", 1) > 0]


class Complaints:
    """Follows the autoscaler's logs from now on, and never waits for them."""

    def __init__(self) -> None:
        self._offsets: dict[str, int] = {}
        self._earlier = ""
        self._reading = _on_the_head(_new_text, self._offsets)

    def new(self) -> Iterator[tuple[str, str]]:
        """Each with its kind, as the autoscaler tries again every few seconds."""
        if ray.wait([self._reading], timeout=0)[0]:
            with suppress(RayError):
                self._offsets, text = ray.get(self._reading)
                yield from complaints_in(text, self._earlier)
                self._earlier = (self._earlier + text)[-_MOST_BYTES:]
            self._reading = _on_the_head(_new_text, self._offsets)
        with suppress(RayError):
            if crash := internal_kv._internal_kv_get(DEBUG_AUTOSCALING_ERROR):
                yield crash.decode(errors="replace").strip(), "crash"
            for launch in get_cluster_status(ray.get_runtime_context().gcs_address).failed_launches:  # version 2 only
                yield _cannot_launch(launch.ray_node_type_name, launch.details or "")


def complaints_in(log: str, earlier: str) -> Iterator[tuple[str, str]]:
    """Yield each autoscaler error in the new text `log`, as a message and a key that its repeats share.

    A node prints why its set-up failed seconds before the autoscaler reports it, so the cause may be in `earlier`.
    """
    for kind, reason in _LAUNCH_FAILED.findall(log):
        if reason := reason or "".join(_EXCEPTION.findall(log)[-1:]):
            yield _cannot_launch(kind, reason)
    for kind in _SET_UP_FAILED.findall(log):
        heading = f"the set-up of a {kind} node failed, and the autoscaler tries another. `ray monitor` has all of:"
        yield "\n  ".join([heading, *_last_errors(earlier + log)]), heading


def _last_errors(log: str) -> list[str]:
    """Return the last few distinct lines of `log` that may say why a set-up failed."""
    errors = [line.strip()[:300] for line in log.splitlines() if _COMPLAINT.search(line)]
    causes = [line for line in dict.fromkeys(errors) if not _BOOKKEEPING.search(line)]
    return causes[-_MOST_LINES:]


def _cannot_launch(kind: str, reason: str) -> tuple[str, str]:
    heading = f"the autoscaler can't launch a {kind} node, and keeps trying"
    return f"{heading}: {reason}", f"{heading} {reason.partition(':')[0]}"


def _on_the_head(function: Callable[[Any], Any], argument: object) -> Any:
    return ray.remote(num_cpus=0, resources={"node:__internal_head__": 0.001})(function).remote(argument)


def _config(gcs_port: str) -> dict[str, Any]:
    """The autoscaler is given the file on its command line."""
    for process in psutil.process_iter(["cmdline"]):
        flags = dict(
            word.split("=", 1) for word in process.info["cmdline"] or [] if word.startswith("--") and "=" in word
        )
        if flags.get("--gcs-address", "").endswith(f":{gcs_port}") and "--autoscaling-config" in flags:
            return dict(YAML(typ="safe").load(Path(flags["--autoscaling-config"]).expanduser()))
    return {}


def _new_text(offsets: dict[str, int]) -> tuple[dict[str, int], str]:
    assert global_worker.node
    folder, text = Path(global_worker.node.get_logs_dir_path()), b""
    sizes = {name: (folder / name).stat().st_size if (folder / name).exists() else 0 for name in _LOGS}
    for name, size in sizes.items():
        if (start := offsets.get(name, size)) < size:
            with (folder / name).open("rb") as file:
                text += file.read(size - file.seek(max(start, size - _MOST_BYTES)))
    return sizes, text.decode(errors="replace")

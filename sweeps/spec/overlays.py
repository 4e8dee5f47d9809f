"""Applies a profile and the `--set` assignments to a parsed file. Nothing is validated until they are all applied."""

from collections.abc import Iterable
from dataclasses import replace

from sweeps.spec import document
from sweeps.spec.dimensions import ALIASES
from sweeps.spec.document import Node, SpecError
from tacl.catalog import SHORT_NAMES
from tacl.core import canonical_key

_HYPERPARAMETER_DEPTH = 3  # the parts of a key such as learners.bgd.eta


def matching_key(key: str, keys: Iterable[str]) -> str | None:
    """Return the one of `keys` that means the same as `key`, such as "metabgd" for "MetaBGD" or "η" for "eta"."""
    keys = list(keys)
    if key in keys:
        return key
    return next((candidate for candidate in keys if _normalized(candidate) == _normalized(key)), None)


def _normalized(key: str) -> str:
    key = canonical_key(key).lower()
    return SHORT_NAMES.get(key, ALIASES.get(key, key))


def benchmark_as_mapping(node: Node) -> Node:
    """Expand the short form `benchmark: sine` to `benchmark: {name: sine}`."""
    if isinstance(node.value, str):
        return replace(node, value={"name": node})
    return replace(node, value=node.entries("{name: sine}"))


def with_profile(base: Node, profile: Node, path: tuple[str, ...] = ()) -> Node:
    """Return `base` with `profile` merged into it. `path` holds the keys that lead from the root to both.

    Mappings merge key by key, except that a hyperparameter or a schedule is replaced as a whole. So is the benchmark,
    if the profile names a different one.
    """
    if path == ("benchmark",) or (path == ("tune_on", "benchmark") and profile.value is not None):
        base = benchmark_as_mapping(base)
        profile = benchmark_as_mapping(profile)
        if "name" in profile.value and "name" in base.value and profile.value["name"].value != base.value["name"].value:
            return profile

    # An empty profile, `learners:` or `adam:` changes nothing. Anywhere else, null is a value.
    null_is_empty = not path or (path[0] == "learners" and len(path) < _HYPERPARAMETER_DEPTH)
    if profile.value is None and null_is_empty:
        return base

    is_hyperparameter = len(path) == _HYPERPARAMETER_DEPTH and path[0] != "tune_on"
    is_replaced_whole = is_hyperparameter or path[-2:] == ("benchmark", "schedule")
    are_mappings = isinstance(base.value, dict) and isinstance(profile.value, dict)
    if is_replaced_whole or not are_mappings:
        return profile

    merged = dict(base.value)
    for key, entry in profile.value.items():
        if base_key := matching_key(key, base.value):
            merged[base_key] = with_profile(base.value[base_key], entry, (*path, key))
        else:
            merged[key] = entry
    return replace(base, value=merged)


def parse_assignment(assignment: str) -> Node:
    """Parse the KEY=VALUE of `--set` into a node with that key. VALUE is YAML."""
    key, equals, text = assignment.partition("=")
    if not (equals and key.strip()):
        raise SpecError(f"--set {assignment}: write KEY=VALUE, as in configs=4 or learners.bgd.samples=2.")
    return document.parse(text, f"--set {assignment}", key.strip())


def with_assignment(root: Node, assignment: Node) -> Node:
    """Return `root` with `assignment` at its dotted key. Mappings that are missing on the way are created."""
    return _assign(root, assignment, assignment.key)


def _assign(base: Node, assignment: Node, remaining_key: str) -> Node:
    """Return `base` with `assignment` at `remaining_key`, which is the part of its key below `base`."""
    if not remaining_key:
        return assignment
    parent_prefix = assignment.key.removesuffix(remaining_key)
    if parent_prefix in ("benchmark.", "tune_on.benchmark."):
        base = benchmark_as_mapping(base)
    entries = dict(base.value) if isinstance(base.value, dict) else {}
    name = _first_name(remaining_key, entries, is_learner=parent_prefix == "learners.")
    key = matching_key(name, entries) or name
    child = entries.get(key, Node(None, assignment.where, parent_prefix + name))
    entries[key] = _assign(child, assignment, remaining_key[len(name) + 1 :])
    return replace(base, value=entries)


def _first_name(key: str, entries: dict[str, Node], is_learner: bool) -> str:
    """Return the first name in a dotted key. It may contain dots itself, as in "replay.py:Replay.lr".

    The longest prefix that matches one of `entries` wins. A new custom learner's name extends past its colon.
    """
    parts = key.split(".")
    prefixes = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
    for prefix in reversed(prefixes):
        if matching_key(prefix, entries):
            return prefix
    if is_learner:
        for prefix in prefixes:
            if ":" in prefix:
                return prefix
    return parts[0]

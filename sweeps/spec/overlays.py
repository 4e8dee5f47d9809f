"""Applies a profile and the `--set` assignments to a parsed file. Nothing is validated until they are all applied."""

from collections.abc import Iterable
from dataclasses import replace

from sweeps.spec import document
from sweeps.spec.dimensions import ALIASES, KEYS
from sweeps.spec.document import Node, SpecError
from tacl.catalog import SHORT_NAMES, is_user_code
from tacl.core import canonical_key

KeyPath = tuple[str, ...]  # The keys that lead from the root of a file to a value.

_LEARNERS: KeyPath = ("learners",)
_LEARNER_DEPTH = 2  # the parts of a key such as learners.bgd
_HYPERPARAMETER_DEPTH = 3  # the parts of a key such as learners.bgd.eta
_PARAMETERS = "parameters"  # W&B lists a learner's hyperparameters under this key.


def matching_label(label: str, labels: Iterable[str]) -> str | None:
    """Return the one of `labels` that names the same learner as `label`, such as "metabgd" for "MetaBGD"."""
    return _matching_key(label, labels, _LEARNERS)


def _matching_key(key: str, keys: Iterable[str], path: KeyPath) -> str | None:
    """Return the one of `keys` that means the same as `key` in the mapping at `path`, such as "η" for "eta"."""
    keys = list(keys)
    if key in keys:
        return key
    return next((candidate for candidate in keys if _normalized(candidate, path) == _normalized(key, path)), None)


def _normalized(key: str, path: KeyPath) -> str:
    """Return one spelling for all keys that mean the same at `path`. Two hyperparameters may differ in case alone."""
    if path == _LEARNERS:
        return SHORT_NAMES.get(key.lower(), key.lower())
    if path[:1] == _LEARNERS and len(path) == _HYPERPARAMETER_DEPTH and path[-1] != "reference":
        return ALIASES.get(key, key)
    return canonical_key(key)


def _is_learner(path: KeyPath) -> bool:
    return path[:1] == _LEARNERS and len(path) == _LEARNER_DEPTH


def with_parameters_inlined(learner: Node) -> Node:
    """Return a learner's mapping with the entries under W&B's `parameters` among its own."""
    block = learner.value.get(_PARAMETERS) if isinstance(learner.value, dict) else None
    # With a key such as `low` inside, it is instead the range of a hyperparameter that is named "parameters".
    if block is None or not isinstance(block.value, dict) or not block.value.keys().isdisjoint(KEYS):
        return learner
    entries = {key: entry for key, entry in learner.value.items() if key != _PARAMETERS}
    for key in block.value.keys() & entries.keys():
        block.value[key].fail(f"duplicate key: {key} is also given at {entries[key].where}. Remove one.")
    return replace(learner, value=entries | block.value)


def benchmark_as_mapping(node: Node) -> Node:
    """Expand the short form `benchmark: sine` to `benchmark: {name: sine}`."""
    if isinstance(node.value, str):
        return replace(node, value={"name": node})
    return replace(node, value=node.entries("{name: sine}"))


def with_profile(base: Node, profile: Node, path: KeyPath = ()) -> Node:
    """Return `base` with `profile` merged into it. `path` holds the keys that lead from the root to both.

    Mappings merge key by key, except that a hyperparameter or a schedule is replaced as a whole. So is the benchmark,
    if the profile names a different one.
    """
    if path == ("benchmark",) or (path == ("tune_on", "benchmark") and profile.value is not None):
        base = benchmark_as_mapping(base)
        profile = benchmark_as_mapping(profile)
        if "name" in profile.value and "name" in base.value and profile.value["name"].value != base.value["name"].value:
            return profile

    if _is_learner(path):
        base, profile = with_parameters_inlined(base), with_parameters_inlined(profile)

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
        if base_key := _matching_key(key, base.value, path):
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
    return _assign(root, assignment, (), _path_of(root, assignment.key))


def overrides(root: Node, key: str, other_key: str) -> bool:
    """Return whether assigning the dotted `key` replaces the value of `other_key`, however the two are spelled."""

    def normalized_path(dotted_key: str) -> list[str]:
        path = _path_of(root, dotted_key)
        return [_normalized(name, path[:depth]) for depth, name in enumerate(path)]

    path = normalized_path(key)
    return normalized_path(other_key)[: len(path)] == path


def _assign(base: Node, assignment: Node, path: KeyPath, remaining: KeyPath) -> Node:
    """Return `base`, which is at `path`, with `assignment` at the `remaining` keys below it."""
    if not remaining:
        return assignment
    key, entries = remaining[0], _entries_at(base, path)
    child = entries.get(key, Node(None, assignment.where, ".".join((*path, key))))
    entries[key] = _assign(child, assignment, (*path, key), remaining[1:])
    return replace(base, value=entries)


def _entries_at(node: Node | None, path: KeyPath) -> dict[str, Node]:
    """Return a copy of the entries of the node at `path`, without any short form. A plain value has none."""
    if node and path in (("benchmark",), ("tune_on", "benchmark")):
        node = benchmark_as_mapping(node)
    if node and _is_learner(path):
        node = with_parameters_inlined(node)
    return dict(node.value) if node and isinstance(node.value, dict) else {}


def _path_of(root: Node, dotted_key: str) -> KeyPath:
    """Split a dotted key into its keys, each spelled as in the file if the file has it."""
    path: KeyPath = ()
    entries = _entries_at(root, path)
    while dotted_key:
        name = _first_name(dotted_key, entries, path)
        dotted_key = dotted_key[len(name) + 1 :]
        if _is_learner(path) and name == _PARAMETERS and dotted_key.partition(".")[0] not in ("", *KEYS):
            continue  # The entries under that key are inlined.
        key = _matching_key(name, entries, path) or name
        path = (*path, key)
        entries = _entries_at(entries.get(key), path) if dotted_key else {}
    return path


def _first_name(key: str, entries: dict[str, Node], path: KeyPath) -> str:
    """Return the first name in a dotted key. It may contain dots itself, as in "replay.py:Replay.lr".

    The longest prefix that matches one of `entries` wins. A new custom learner's name extends past its colon.
    """
    parts = key.split(".")
    prefixes = [".".join(parts[:count]) for count in range(1, len(parts) + 1)]
    for prefix in reversed(prefixes):
        if _matching_key(prefix, entries, path):
            return prefix
    if path == _LEARNERS:
        return next(filter(is_user_code, prefixes), parts[0])
    return parts[0]

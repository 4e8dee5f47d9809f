"""Laying a profile and `--set` over a file."""

from collections.abc import Iterable
from dataclasses import replace

from sweeps.spec import document
from sweeps.spec.dimensions import SPELLINGS
from sweeps.spec.document import Node, SpecError
from tacl.catalog import SHORT_NAMES
from tacl.core import canonical_key


def matching(key: str, keys: Iterable[str]) -> str | None:
    """The one of `keys` that means `key`: metabgd for MetaBGD, or η for eta."""

    def meaning(name: str) -> str:
        name = canonical_key(name).lower()
        return SHORT_NAMES.get(name, SPELLINGS.get(name, name))

    keys = list(keys)
    return key if key in keys else next((known for known in keys if meaning(known) == meaning(key)), None)


def with_profile(base: Node, profile: Node, path: tuple[str, ...] = ()) -> Node:
    """Mappings merge, down to a hyperparameter or a schedule, which is replaced whole. So is another benchmark."""
    if path == ("benchmark",):
        base, profile = as_benchmark(base), as_benchmark(profile)
        if "name" in profile.value and "name" in base.value and profile.value["name"].value != base.value["name"].value:
            return profile
    if profile.value is None and (not path or (path[0] == "learners" and len(path) < 3)):
        return base
    if (
        len(path) == 3
        or path == ("benchmark", "schedule")
        or not (isinstance(base.value, dict) and isinstance(profile.value, dict))
    ):
        return profile
    merged = dict(base.value)
    for key, entry in profile.value.items():
        known = matching(key, base.value)
        merged[known or key] = with_profile(base.value[known], entry, (*path, key)) if known else entry
    return replace(base, value=merged)


def as_benchmark(node: Node) -> Node:
    """`benchmark: sine` is short for `benchmark: {name: sine}`."""
    return replace(node, value={"name": node} if isinstance(node.value, str) else node.entries("{name: sine}"))


def parse_assignment(assignment: str) -> Node:
    key, equals, text = assignment.partition("=")
    if not (equals and key.strip()):
        raise SpecError(f"--set {assignment}: write KEY=VALUE, as in configs=4 or learners.bgd.samples=2.")
    return document.parse(text, f"--set {assignment}", key.strip())


def with_assignment(base: Node, assigned: Node, rest: str | None = None) -> Node:
    """Set the dotted key of `assigned`. Names may hold dots themselves, as replay.py:Replay does."""
    rest = assigned.key if rest is None else rest
    if not rest:
        return assigned
    if assigned.key == f"benchmark.{rest}":
        base = as_benchmark(base)
    entries = dict(base.value) if isinstance(base.value, dict) else {}
    parts = rest.split(".")
    heads = [".".join(parts[:count]) for count in range(len(parts), 0, -1)]
    own_code = next((head for head in reversed(heads) if ":" in head and assigned.key == f"learners.{rest}"), None)
    head = next((head for head in heads if matching(head, entries)), own_code or parts[0])
    key = matching(head, entries) or head
    new = Node(None, assigned.where, assigned.key.removesuffix(rest) + head)
    entries[key] = with_assignment(entries.get(key, new), assigned, rest[len(head) + 1 :])
    return replace(base, value=entries)

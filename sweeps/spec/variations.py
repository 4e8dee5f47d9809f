"""Reads the key `vary`, which asks for one sweep for each value of a key, or for each combination of several keys."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from sweeps.spec.document import Node, dotted_key
from sweeps.spec.overlays import overrides

MAX_SUFFIX_LENGTH = 50
_MAX_SWEEPS = 200
_HASH_LENGTH = 6


def read_variations(root: Node, assignments: Sequence[Node]) -> dict[str, list[Node]]:
    """Return the assignments that define each sweep of `vary`, by the suffix of that sweep's name.

    Args:
        root: The file, with its profile and `assignments` applied.
        assignments: The values of `--set`, none of which may be for a key that is varied.
    """
    section = root.value.get("vary")
    if section is None or section.value is None:
        return {}
    section.require_mapping("{benchmark.batch_size: [10, 128]}")
    values_by_key = dict(_varied_keys(section, ""))
    if not values_by_key:
        return {}
    for assignment in assignments:
        if any(overrides(root, key, assignment.key) for key in values_by_key):
            assignment.fail("is also under `vary`, which would override it. Remove one of the two.")
    count = math.prod(len(values) for values in values_by_key.values())
    if count > _MAX_SWEEPS:
        section.fail(f"gives {count:,} sweeps, but the limit is {_MAX_SWEEPS}. Vary fewer keys or values.")
    return {_name_suffix(combination): list(combination) for combination in product(*values_by_key.values())}


def _varied_keys(node: Node, key: str) -> Iterator[tuple[str, list[Node]]]:
    """Yield each varied key in dotted form, with an assignment for each of its values. The file may nest the keys."""
    if isinstance(node.value, dict):
        for name, entry in node.value.items():
            yield from _varied_keys(entry, dotted_key(key, name))
        return
    if key.partition(".")[0] in ("name", "vary", "profiles"):
        node.fail("can't be varied. Vary a setting of the benchmark, of a learner or of the search.")
    items = node.value if isinstance(node.value, list) else []
    distinct = {repr(item.plain()) for item in items}  # Lists and mappings are not hashable, but their reprs are.
    if not items or len(distinct) < len(items):
        node.fail("must be a list of different values, such as [10, 128].")
    yield key, [replace(item, key=key) for item in items]


def _name_suffix(assignments: Sequence[Node]) -> str:
    """Return the suffix of a sweep's name, such as "batch_size=128,mu=0".

    It depends only on the sweep's own values, so the sweep keeps its folder when a list grows or is reordered. Text
    that is too long or unsafe for a folder's name is simplified, and gets a hash to keep it unique.
    """
    parts = [f"{node.key.rpartition('.')[2]}={json.dumps(node.plain())}" for node in assignments]
    text = ",".join(parts).replace('"', "")
    if re.fullmatch(r"[a-z0-9_.,=+-]+", text) and len(text) <= MAX_SUFFIX_LENGTH:
        return text
    readable = re.sub(r"[^\w.=-]+", "_", text, flags=re.ASCII).replace("=_", "=").strip("_")
    ending = "-" + hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]
    return readable[: MAX_SUFFIX_LENGTH - len(ending)] + ending

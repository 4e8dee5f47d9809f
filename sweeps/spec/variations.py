"""`vary`: one sweep for each value of a key, or each combination for several keys."""

import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from sweeps.spec.document import Node, join

_MOST_SWEEPS, _LONGEST_SUFFIX = 200, 50


def variations(section: Node | None, assignments: Sequence[Node]) -> dict[str, list[Node]]:
    """The assignments that make each sweep, by the suffix of its name."""
    if section is None or section.value is None:
        return {}
    section.entries("{benchmark.batch_size: [10, 128]}")
    axes = dict(_axes(section, ""))
    for assigned in (each for each in assignments if each.key in axes):
        assigned.fail("is also under `vary`, which would override it. Remove one of the two.")
    if (count := math.prod(map(len, axes.values()))) > _MOST_SWEEPS:
        section.fail(f"makes {count:,} sweeps, and the limit is {_MOST_SWEEPS}. Vary fewer keys or values.")
    return {_suffix(values): list(values) for values in product(*axes.values()) if values}


def _axes(node: Node, key: str) -> Iterator[tuple[str, list[Node]]]:
    """Keys may be dotted or nested."""
    if isinstance(node.value, dict):
        for name, entry in node.value.items():
            yield from _axes(entry, join(key, name))
        return
    if key.partition(".")[0] in ("name", "vary", "profiles"):
        node.fail("can't be varied. Vary a setting of the benchmark, of a learner or of the search.")
    if not isinstance(node.value, list) or len({repr(item.plain()) for item in node.value}) < max(1, len(node.value)):
        node.fail("must be a list of different values, such as [10, 128].")
    yield key, [replace(item, key=key) for item in node.value]


def _suffix(values: Sequence[Node]) -> str:
    """It is the same for the same values, so that a list can grow or be reordered."""
    written = ",".join(f"{each.key.rpartition('.')[2]}={json.dumps(each.plain())}" for each in values).replace('"', "")
    if re.fullmatch(r"[a-z0-9_.,=+-]+", written) and len(written) <= _LONGEST_SUFFIX:
        return written
    readable = re.sub(r"[^\w.=-]+", "_", written, flags=re.ASCII).replace("=_", "=").strip("_")[: _LONGEST_SUFFIX - 7]
    return f"{readable}-{hashlib.sha256(written.encode()).hexdigest()[:6]}"

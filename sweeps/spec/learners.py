"""The `learners` section of a file."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from sweeps.spec import dimensions
from sweeps.spec.dimensions import Dimension, checked
from sweeps.spec.document import Node
from sweeps.spec.resolved import LearnerSpec
from tacl.benchmarks import BENCHMARKS
from tacl.catalog import Method, SavedCode, paper
from tacl.catalog.stream_settings import STREAM_SETTINGS
from tacl.core import Setting, Values, canonical_key, settings_of

_MAX_LABEL = 200


def is_benchmark_setting(key: str) -> bool:
    return any(key in settings for settings in (STREAM_SETTINGS, *map(settings_of, BENCHMARKS.values())))


def read_learners(
    section: Node, benchmark: str, network: Node | None, base_dir: Path, saved_code: SavedCode
) -> dict[str, LearnerSpec]:
    learners: dict[str, LearnerSpec] = {}
    for key, node in section.entries("{metabgd: {}, adam: {}}").items():
        learner = _learner(key, node, benchmark, network, base_dir, saved_code)
        if learner.label in learners:
            node.fail(f"{learner.label} is given twice. Remove one, or give it a label and `method: {learner.method}`.")
        learners[learner.label] = learner
    if not learners:
        section.fail("names no learner. Add one, such as `metabgd: {}`.")
    return learners


def _learner(
    key: str, node: Node, benchmark: str, network: Node | None, base_dir: Path, saved_code: SavedCode
) -> LearnerSpec:
    entries = _by_canonical_key(node)
    named, reference = entries.pop("method", None), entries.pop("reference", None)
    network = entries.pop("network", network)
    if not (key.strip() and key.isprintable() and len(key) <= _MAX_LABEL):
        node.fail(f"a learner's label must be one line of 1 to {_MAX_LABEL} characters.")
    with (named or node).blamed():
        method = Method.named(checked(named, Setting("method", str)) if named else key, base_dir, saved_code)
    if network and network.value is not None:
        with network.blamed():
            method = method.with_network(checked(network, Setting("network", str)), base_dir, saved_code)
    with node.blamed():
        if reserved := method.settings.keys() & {"method", "reference", "network"}:
            node.fail(f"the field {min(reserved)!r} has the name of a key of the search-space file. Rename it.")
    given = {name: dimensions.read(entry, _setting(method, name, entry)) for name, entry in entries.items()}
    space = {name: value for name, value in given.items() if isinstance(value, Dimension)}
    with replace(node, value=entries).blamed():
        some = {name: d.ends[0] for name, d in space.items()}
        fixed = {name: value for name, value in method.values(given | some, benchmark).items() if name not in space}
    baseline = _reference(reference, method, benchmark, fixed, space) if reference else None
    if baseline is not None and not space:
        # With nothing to search there is one config, and the values that the user fixed must be the ones that run.
        fixed |= ({} if isinstance(baseline, str) else baseline) | given
        baseline = None
    label = key if named else method.name
    return LearnerSpec(
        label, method.name, fixed, space, baseline, method.network.name if method.network else None, method.traits
    )


def _reference(
    node: Node, method: Method, benchmark: str, fixed: Values, space: dict[str, Dimension]
) -> Values | Literal["paper"] | None:
    """Searched hyperparameters that the reference leaves out take their defaults."""
    if node.value is None:
        return None
    published = str(node.value).lower() == "paper"
    if published:
        given = paper.published_values(benchmark, method.name)
        if not given:
            node.fail(f"the paper's Table 2 has no values for {method.name} on {benchmark}. Give a mapping of values.")
        if space.keys() <= given.keys():
            return "paper"
    else:
        node.entries("{eta: 10}, or the word paper")
        given = {key: checked(entry, _setting(method, key, entry)) for key, entry in _by_canonical_key(node).items()}
    with node.blamed():
        values = method.values(fixed | given, benchmark)
    return {key: value for key, value in values.items() if key in given or key in space}


def _setting(method: Method, key: str, node: Node) -> Setting:
    if key not in method.settings and is_benchmark_setting(key):
        node.fail(
            f"is a setting of the benchmark, as all learners must see one stream. Write benchmark.{key}, "
            f"or try several values with `vary: {{benchmark.{key}: [a, b]}}`."
        )
    with replace(node, value={key: node}).blamed():
        return method.setting(key)


def _by_canonical_key(node: Node) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    given = list(node.entries("{eta: 10}").items())
    for key, entry in given:
        if key == "parameters" and isinstance(entry.value, dict) and entry.value.keys().isdisjoint(dimensions.KEYS):
            given += entry.value.items()  # as W&B nests them
            continue
        if (name := canonical_key(key)) in entries:
            entry.fail(f"duplicate key: {name} is also given at {entries[name].where}. Remove one.")
        entries[name] = entry
    return entries

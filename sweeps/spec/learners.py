"""Reads the `learners` section of a search-space file into a `LearnerSpec` for each learner."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from sweeps.spec import dimensions
from sweeps.spec.dimensions import Dimension
from sweeps.spec.document import Node
from sweeps.spec.learner_spec import EarlierSearch, LearnerSpec, without_folders
from sweeps.spec.overlays import with_parameters_inlined
from tacl.benchmarks import BENCHMARKS
from tacl.catalog import Method, SavedCode, paper
from tacl.catalog.stream_settings import STREAM_SETTINGS
from tacl.core import Setting, Values, canonical_key, settings_of

_MAX_LABEL_LENGTH = 200
_RESERVED_KEYS = {"method", "reference", "network"}  # A learner's other keys are its hyperparameters.


def is_benchmark_setting(key: str) -> bool:
    """Return whether `key` is a setting of the stream or of any built-in benchmark."""
    return key in STREAM_SETTINGS or any(key in settings_of(benchmark) for benchmark in BENCHMARKS.values())


def read_learners(
    section: Node, benchmark: str, default_network: Node | None, base_dir: Path, saved_code: SavedCode
) -> dict[str, LearnerSpec]:
    """Return the learners of a file by label. This imports any user code that they name.

    Args:
        section: The value of `learners`.
        benchmark: The benchmark's name, which selects the published values and the defaults.
        default_network: The value of `benchmark.network`, for the learners that don't name their own.
        base_dir: The folder that paths to user code are relative to.
        saved_code: Copies to load where user code is missing.
    """
    learners: dict[str, LearnerSpec] = {}
    for key, node in section.entries("{metabgd: {}, adam: {}}").items():
        learner = _read_learner(key, node, benchmark, default_network, base_dir, saved_code.for_learner(key))
        if learner.label in learners:
            node.fail(f"{learner.label} is given twice. Remove one, or give it a label and `method: {learner.method}`.")
        learners[learner.label] = learner
    if not learners:
        section.fail("is empty. Add a learner, such as `metabgd: {}`.")
    return learners


def _read_learner(
    key: str, node: Node, benchmark: str, default_network: Node | None, base_dir: Path, saved_code: SavedCode
) -> LearnerSpec:
    """Return one learner. `key` is the name of its method, or any label if the entry `method` gives that name."""
    entries = _entries_by_canonical_key(node)
    method_node = entries.pop("method", None)
    reference_node = entries.pop("reference", None)
    network_node = entries.pop("network", default_network)
    if not (key.strip() and key.isprintable() and len(key) <= _MAX_LABEL_LENGTH):
        node.fail(f"a learner's label must be one line of 1 to {_MAX_LABEL_LENGTH} characters.")

    method = _load_method(method_node or replace(node, value=key), network_node, base_dir, saved_code)
    with node.locating_errors():
        if reserved := method.settings.keys() & _RESERVED_KEYS:
            node.fail(f"the field {min(reserved)!r} has the name of a key of the search-space file. Rename it.")

    # A custom learner's own hyperparameter of that name takes precedence.
    tuned_on = () if "tuned_on" in method.settings else _read_tuned_on(entries.pop("tuned_on", None))
    given = {name: dimensions.read(entry, _setting_of(method, name, entry)) for name, entry in entries.items()}
    space = {name: value for name, value in given.items() if isinstance(value, Dimension)}
    # Filling in the defaults takes a complete config, so each searched hyperparameter gets its first value.
    example_config = given | {name: dimension.ends[0] for name, dimension in space.items()}
    with replace(node, value=entries).locating_errors():
        values = method.values(example_config, benchmark)
    fixed = {name: value for name, value in values.items() if name not in space}

    reference = _read_reference(reference_node, method, benchmark, fixed, space)
    if reference is not None and not space:
        # With nothing to search there is one config, and the values that the user fixed must be the ones that run.
        if isinstance(reference, dict):
            fixed |= reference
        fixed |= given
        reference = None

    return LearnerSpec(
        label=key if method_node else method.name,
        method=method.name,
        fixed=fixed,
        space=space,
        reference=reference,
        network=method.network.name if method.network else None,
        tuned_on=tuple(search for search in tuned_on if search.method == without_folders(method.name)),
        traits=method.traits,
    )


def _load_method(name: Node, network: Node | None, base_dir: Path, saved_code: SavedCode) -> Method:
    """Return the method that `name` names, with the custom network if there is one."""
    for key, node in {"method": name, "network": network}.items():
        if node and isinstance(node.value, dict | list):
            node.fail(
                f"can't be searched, since each {key} has hyperparameters of its own. List one learner for each "
                f"{key}, as in `first: {{{key}: a}}` and `second: {{{key}: b}}`. The report then compares them."
            )
    with name.locating_errors():
        method = Method.named(name.validate(Setting("method", str)), base_dir, saved_code)
    if network is None or network.value is None:
        return method
    with network.locating_errors():
        return method.with_network(network.validate(Setting("network", str)), base_dir, saved_code)


def _read_reference(
    node: Node | None, method: Method, benchmark: str, fixed: Values, space: dict[str, Dimension]
) -> Values | Literal["paper"] | None:
    """Return a learner's reference: the untuned values that are tested beside the winner of its search.

    Searched hyperparameters that the reference leaves out take their defaults. So the result is "paper" only if the
    published values cover them all, and otherwise the values themselves.
    """
    if node is None or node.value is None:
        return None
    if str(node.value).lower() == "paper":
        given = paper.published_values(benchmark, method.name)
        if not given:
            node.fail(
                f"the published values (He et al., Table 2) don't include {method.name} on {benchmark}. "
                "Give a mapping of values."
            )
        if space.keys() <= given.keys():
            return "paper"
    else:
        node.require_mapping("{eta: 10}, or the word paper")
        entries = _entries_by_canonical_key(node)
        given = {key: entry.validate(_setting_of(method, key, entry)) for key, entry in entries.items()}
    with node.locating_errors():
        values = method.values(fixed | given, benchmark)
    return {key: value for key, value in values.items() if key in given or key in space}


def _read_tuned_on(node: Node | None) -> tuple[EarlierSearch, ...]:
    """Return the searches that a best.yaml gives as the origin of a learner's values."""
    if node is None or node.value is None:
        return ()
    if not isinstance(node.value, list):
        node.fail("is where best.yaml lists the origin of its values. To choose the stream of a search, use `tune_on`.")
    return tuple(map(_read_earlier_search, node.value))


def _read_earlier_search(node: Node) -> EarlierSearch:
    example = "{method: er, stream: the whole stream of MNIST, sweep: mnist-full, configs: 40, values: {lr: 0.1}}"
    entries, settings = node.entries(example), settings_of(EarlierSearch)
    if entries.keys() != settings.keys():
        node.fail(f"must have the keys of {example}. Restore it from the sweep's best.yaml, or remove it.")
    values = {key: entry.plain() for key, entry in entries.pop("values").entries("{lr: 0.1}").items()}
    return EarlierSearch(**{key: entry.validate(settings[key]) for key, entry in entries.items()}, values=values)


def _setting_of(method: Method, key: str, node: Node) -> Setting:
    """Return the method's setting named `key`, or raise an error at `node` if it has none."""
    if key not in method.settings and is_benchmark_setting(key):
        node.fail(
            f"is a setting of the benchmark, because all learners must see the same stream. Write benchmark.{key}, "
            f"or try several values with `vary: {{benchmark.{key}: [a, b]}}`."
        )
    with replace(node, value={key: node}).locating_errors():
        return method.setting(key)


def _entries_by_canonical_key(node: Node) -> dict[str, Node]:
    """Return a learner's entries with symbols spelled out ("eta" for "η"), and with W&B's `parameters` flattened."""
    entries: dict[str, Node] = {}
    for key, entry in with_parameters_inlined(node).entries("{eta: 10}").items():
        name = canonical_key(key)
        if name in entries:
            entry.fail(f"duplicate key: {name} is also given at {entries[name].where}. Remove one.")
        entries[name] = entry
    return entries

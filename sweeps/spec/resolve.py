"""Resolves a parsed file into a `Spec`: applies the profile and `--set`, validates every key and fills in defaults."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sweeps.spec import overlays
from sweeps.spec.document import Node, optional_value
from sweeps.spec.durations import parse_duration
from sweeps.spec.learner_spec import LearnerSpec
from sweeps.spec.learners import is_benchmark_setting, read_learners
from sweeps.spec.protocol import FIRST_FINAL_SEED, SEEDS_PER_SEARCH
from sweeps.spec.resolved import FORMAT_VERSION, Options, Resources, Spec, absolute_storage_path
from sweeps.spec.secret_settings import reject_secrets
from sweeps.spec.streams import read_benchmark, read_tune_on
from sweeps.spec.variations import MAX_SUFFIX_LENGTH, read_variations
from tacl.catalog import MetricChoice, SavedCode
from tacl.core import Count, Setting, check_values, settings_of, unknown

FULL = "full"  # the profile that is the top level of the file
MAX_RUNS = 1_000_000
_MAX_NAME_BYTES = 100
_RACING_CONFIGS_IN_FLIGHT = 8  # above the usual default, because a raced config starts with a single run
_TOP_LEVEL_KEYS = [
    "benchmark",
    "tune_on",
    "learners",
    *settings_of(Options),
    "resources",
    "only",
    "vary",
    "name",
    "base_dir",
    "saved_code",
    "format",
]
# A sweep adds `provenance` to its spec.yaml. Keys that start with "x-", "." or "_" are places for YAML anchors.
_IGNORED_KEY = re.compile(r"provenance$|x-|[._]")


def profiles_of(root: Node) -> dict[str, Node]:
    """Return the file's profiles by name, without `full`."""
    section = root.entries("{benchmark: sine, learners: {metabgd: {}}}").get("profiles")
    profiles = section.entries("{quick: {configs: 4}}") if section else {}
    for name, profile in profiles.items():
        _check_folder_name(name, profile)
        if name == FULL:
            profile.fail("the top level of the file is the profile `full`. Give this one another name.")
    return profiles


def resolve(
    root: Node, path: Path, profile: str = FULL, assignments: Sequence[Node] = (), only: Sequence[str] = ()
) -> Spec:
    """Return the validated spec of a file, ignoring `vary`. This imports user code, but loads no data.

    Args:
        root: The parsed file.
        path: The file's path, which gives the default `name` and `base_dir`.
        profile: The profile to apply.
        assignments: The values of `--set`, which are applied after the profile.
        only: The learners of `--learner`. If there are any, they replace the file's `only`.

    Raises:
        SpecError: For the first mistake that is found.
    """
    root = _apply_overlays(root, path, profile, assignments)
    entries = _top_level_entries(root)
    if only:
        entries["only"] = Node.of(list(only), "--learner")
    reject_secrets(entries)  # First, because any later error might quote part of one.

    name = _read_name(entries["name"]) if "name" in entries else path.stem
    base_dir = _read_path(entries["base_dir"], path.parent) if "base_dir" in entries else path.parent.resolve()
    saved_code = _read_saved_code(entries.get("saved_code"), path.parent)
    benchmark, network = read_benchmark(entries["benchmark"], base_dir, saved_code)
    tune_on = read_tune_on(entries.get("tune_on"), benchmark, base_dir, saved_code)
    learners = read_learners(entries["learners"], benchmark.name, network, base_dir, saved_code)
    # A default in user code is stored like any other value.
    plain_learners = {label: learner.to_plain() for label, learner in learners.items()}
    filled_in = {"benchmark": benchmark.values, "tune_on": tune_on.to_plain(), "learners": plain_learners}
    reject_secrets({key: Node.of(filled_in[key], entries[key].where, key) for key in filled_in if key in entries})
    options = _read_options(entries, base_dir, saved_code)
    selected = _select_learners(learners, entries.get("only"))
    if options.sampler == "grid":
        _check_grid_is_finite(selected, entries["sampler"])

    spec = Spec(
        name=name,
        benchmark=benchmark.name,
        benchmark_values=benchmark.values,
        learners=selected,
        options=options,
        resources=_read_resources(entries.get("resources")),
        base_dir=base_dir,
        tune_on=tune_on,
        left_out=tuple(label for label in learners if label not in selected),
        saved_code=saved_code,
    )
    _check_run_count(spec, root)
    return spec


def resolve_variations(
    root: Node, path: Path, profile: str, assignments: Sequence[Node], only: Sequence[str]
) -> list[Spec]:
    """Return a spec for each sweep of `vary`, or none without that key. The arguments are those of `resolve`."""
    with_overlays = _apply_overlays(root, path, profile, assignments)
    max_prefix_length = _MAX_NAME_BYTES - MAX_SUFFIX_LENGTH - len("-")
    specs = []
    for suffix, varied in read_variations(with_overlays, assignments).items():
        spec = resolve(root, path, profile, [*assignments, *varied], only)
        specs.append(replace(spec, name=f"{spec.name[:max_prefix_length]}-{suffix}"))
    return specs


def _apply_overlays(root: Node, path: Path, profile: str, assignments: Sequence[Node]) -> Node:
    """Return the file without its `profiles`, and with the chosen profile and then the assignments applied."""
    profiles = profiles_of(root)
    root = replace(root, value={key: node for key, node in root.value.items() if key != "profiles"})
    if profile != FULL:
        if profile not in profiles:
            Node(None, f"{path}: --profile").fail(unknown("profile", profile, [FULL, *profiles]))
        profiles[profile].require_mapping("{configs: 4}")
        root = overlays.with_profile(root, profiles[profile])
    for assignment in assignments:
        root = overlays.with_assignment(root, assignment)
    return root


def _top_level_entries(root: Node) -> dict[str, Node]:
    """Return the entries that are not ignored, after checking the format and that no key is unknown or missing."""
    entries = {key: node for key, node in root.value.items() if not _IGNORED_KEY.match(key)}
    version = optional_value(entries, "format", Count)
    if version and version > FORMAT_VERSION:
        entries["format"].fail(f"is {version}, but this release reads up to {FORMAT_VERSION}. Upgrade tacl-sweeps.")
    for key, node in entries.items():
        if key in _TOP_LEVEL_KEYS:
            continue
        if is_benchmark_setting(key):
            node.fail(f"is a setting of the benchmark, not of the sweep. Write it as benchmark.{key}.")
        node.fail(unknown("key", key, [*_TOP_LEVEL_KEYS, "profiles"]))
    for key, example in {"benchmark": "benchmark: sine", "learners": "learners: {metabgd: {}}"}.items():
        if key not in entries:
            root.fail(f"the key {key} is missing. Add a line such as `{example}`.")
    return entries


def _read_name(node: Node) -> str:
    name: str = node.validate(Setting("name", str))
    _check_folder_name(name, node)
    return name


def _check_folder_name(name: str, node: Node) -> None:
    """Raise an error at `node` unless `name` is safe as part of the name of the sweep's folder."""
    has_valid_length = 0 < len(name.encode()) <= _MAX_NAME_BYTES
    if not has_valid_length or not name.isprintable() or name.startswith(".") or re.search(r"[/\\:]", name):
        node.fail(
            f"{name!r} becomes part of a folder's name. "
            f"Use up to {_MAX_NAME_BYTES} characters, without / \\ or :, and don't start with a dot."
        )


def _read_path(node: Node, folder: Path) -> Path:
    """Return the absolute form of a path that may be relative to `folder`."""
    text: str = node.validate(Setting(node.key, str))
    with _rejecting_invalid_path(node):
        return (folder / Path(text).expanduser()).resolve()


@contextmanager
def _rejecting_invalid_path(node: Node) -> Iterator[None]:
    """Report pathlib's errors, such as for "~data" where no user has that name, as a mistake at `node`."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        node.fail(f"{node.value!r} is not a valid path ({error}). Write one such as data/x, ~/data/x or /data/x.")


def _read_saved_code(node: Node | None, folder: Path) -> SavedCode:
    """Read the key that a sweep writes into its spec.yaml and best.yaml. Its paths are relative to that file."""
    entries = node.entries("{mine.py:Mine: code/0123/mine.py}") if node else {}
    return SavedCode({name: _read_path(entry, folder) for name, entry in entries.items()})


def _read_options(entries: dict[str, Node], base_dir: Path, saved_code: SavedCode) -> Options:
    values = {key: entries[key].validate(setting) for key, setting in settings_of(Options).items() if key in entries}
    if "storage_path" in values:
        with _rejecting_invalid_path(entries["storage_path"]):
            values["storage_path"] = absolute_storage_path(values["storage_path"], base_dir)
    if values.get("metric") is not None:
        with entries["metric"].locating_errors():
            values["metric"] = MetricChoice.named(values["metric"], base_dir, saved_code).component.name
    if values.get("racing"):
        values.setdefault("configs_in_flight", _RACING_CONFIGS_IN_FLIGHT)
    if values.get("time_limit") is not None:
        with entries["time_limit"].locating_errors():
            parse_duration(values["time_limit"])  # This only validates it: the spec keeps the text.
    options = Options(**values)
    if options.searches > 1 and options.final_seeds > (most := SEEDS_PER_SEARCH - FIRST_FINAL_SEED):
        entries["final_seeds"].fail(f"with several searches, each can have up to {most:,} test seeds. Lower it.")
    return options


def _read_resources(node: Node | None) -> Resources:
    if node is None:
        return Resources()
    with node.locating_errors():
        given = {key: entry.plain() for key, entry in node.entries("{cpu: 1, gpu: 0.25}").items()}
        resources = Resources(**check_values(settings_of(Resources), given))
    if resources.gpu > 1 and resources.gpu % 1:
        node.value["gpu"].fail("above 1, Ray allocates only whole GPUs. A run uses one at most, so write 1 or less.")
    if resources.cpu > 1 and resources.cpu % 1:
        node.value["cpu"].fail("above 1, Ray allocates only whole CPUs. Round it to an integer.")
    return resources


def _select_learners(learners: dict[str, LearnerSpec], only: Node | None) -> dict[str, LearnerSpec]:
    """Return the learners that `only` names, in the order of the file. Without `only`, return all."""
    if only is None or only.value is None:
        return learners
    names = [only.value] if isinstance(only.value, str) else only.validate(Setting("only", list[str]))
    if not names:
        only.fail("is empty. Name some learners, or remove it to run all.")
    labels = set()
    for name in names:
        label = overlays.matching_label(name, learners)
        if label is None:
            only.fail(f"{name!r} is not in the file. Add it under `learners`, or name one of: {', '.join(learners)}.")
        labels.add(label)
    return {label: learner for label, learner in learners.items() if label in labels}


def _check_grid_is_finite(learners: dict[str, LearnerSpec], sampler: Node) -> None:
    for label, learner in learners.items():
        for key, dimension in learner.space.items():
            if dimension.size == math.inf:
                sampler.fail(
                    f"a grid needs a list of values, but {label}'s {key} is a range. Give it a `step`, or `choices`."
                )


def _check_run_count(spec: Spec, root: Node) -> None:
    """Raise an error if the sweep is too large, at the key that most likely has a typo."""
    runs = sum(spec.max_runs(learner) for learner in spec.learners.values())
    if runs > MAX_RUNS:
        key = max(["configs", "final_seeds", "searches"], key=lambda name: getattr(spec.options, name))
        node = root.value.get(key, root)
        node.fail(f"the sweep would take {runs:,} runs, but the limit is {MAX_RUNS:,}. Use fewer configs or seeds.")

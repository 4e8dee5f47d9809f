"""A file, a profile and the command line's changes, made into one checked spec."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sweeps.spec import overlays
from sweeps.spec.dimensions import checked, option_in
from sweeps.spec.document import Node
from sweeps.spec.durations import seconds_in
from sweeps.spec.learners import is_benchmark_setting, read_learners
from sweeps.spec.resolved import FORMAT_VERSION, LearnerSpec, Options, Resources, Spec, absolute_storage_path
from sweeps.spec.variations import variations
from tacl.catalog import BenchmarkChoice, SavedCode
from tacl.core import Count, Setting, check_values, settings_of, unknown

FULL = "full"
MAX_RUNS = 1_000_000
_RACING_CONFIGS_IN_FLIGHT = 8  # each has one seed at first
_KEYS = [
    "benchmark",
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
_IGNORED = re.compile(r"provenance$|x-|[._]")  # what a sweep notes down, and places to keep anchors


def profiles_of(root: Node) -> dict[str, Node]:
    section = root.entries("{benchmark: sine, learners: {metabgd: {}}}").get("profiles")
    profiles = section.entries("{quick: {configs: 4}}") if section else {}
    for name, profile in profiles.items():
        _folder_name(name, profile)
        if name == FULL:
            profile.fail("the top level of the file is the profile `full`. Give this one another name.")
    return profiles


def resolve_each(
    root: Node, path: Path, profile: str = FULL, assignments: Sequence[Node] = (), only: Sequence[str] = ()
) -> list[Spec]:
    """The sweeps of `vary`, or none where there is no such key."""
    varied = variations(_overlaid(root, path, profile, assignments).value.get("vary"), assignments)
    specs = {suffix: resolve(root, path, profile, [*assignments, *values], only) for suffix, values in varied.items()}
    return [replace(spec, name=f"{spec.name[:49]}-{suffix}") for suffix, spec in specs.items()]


def _overlaid(root: Node, path: Path, profile: str, assignments: Sequence[Node]) -> Node:
    profiles = profiles_of(root)
    root = replace(root, value={key: node for key, node in root.value.items() if key != "profiles"})
    if profile != FULL:
        if profile not in profiles:
            Node(None, f"{path}: --profile").fail(unknown("profile", profile, [FULL, *profiles]))
        profiles[profile].entries("{configs: 4}")
        root = overlays.with_profile(root, profiles[profile])
    for assigned in assignments:
        root = overlays.with_assignment(root, assigned)
    return root


def resolve(
    root: Node, path: Path, profile: str = FULL, assignments: Sequence[Node] = (), only: Sequence[str] = ()
) -> Spec:
    entries = _top_level(root := _overlaid(root, path, profile, assignments))
    if only:
        entries["only"] = Node.of(list(only), "--learner")

    name = _folder_name(option_in(entries, "name", str), entries["name"]) if "name" in entries else path.stem
    base_dir = (path.parent / Path(option_in(entries, "base_dir", str) or ".").expanduser()).resolve()
    saved_code = _saved_code(entries.get("saved_code"), path.parent)
    benchmark, network = _benchmark(entries["benchmark"], base_dir, saved_code)
    learners = read_learners(entries["learners"], benchmark.name, network, base_dir, saved_code)
    options = {key: checked(entries[key], s) for key, s in settings_of(Options).items() if key in entries}
    options["storage_path"] = absolute_storage_path(options.get("storage_path"), base_dir)
    if options.get("racing"):
        options.setdefault("configs_in_flight", _RACING_CONFIGS_IN_FLIGHT)
    if options.get("time_limit") is not None:
        with entries["time_limit"].blamed():
            seconds_in(options["time_limit"])
    selected = _selected(learners, entries.get("only"))
    for label, learner in selected.items() if options.get("sampler") == "grid" else ():
        for key in (key for key, dimension in learner.space.items() if dimension.size == math.inf):
            entries["sampler"].fail(
                f"a grid needs a list of values, and {label}'s {key} is a range. Give it a `step`, or `choices`."
            )
    spec = Spec(
        name,
        benchmark.name,
        benchmark.values,
        selected,
        Options(**options),
        _resources(entries.get("resources")),
        base_dir,
        tuple(label for label in learners if label not in selected),
        saved_code,
    )
    if (runs := sum(map(spec.most_runs, spec.learners.values()))) > MAX_RUNS:
        culprit = entries.get("configs" if spec.options.configs >= spec.options.final_seeds else "final_seeds", root)
        culprit.fail(f"the sweep would take {runs:,} runs, and the limit is {MAX_RUNS:,}. Use fewer configs or seeds.")
    return spec


def _top_level(root: Node) -> dict[str, Node]:
    entries = {key: node for key, node in root.value.items() if not _IGNORED.match(key)}
    if (version := option_in(entries, "format", Count) or 1) > FORMAT_VERSION:
        entries["format"].fail(f"is {version}, and this release reads {FORMAT_VERSION}. Upgrade tacl-sweeps.")
    for key, node in entries.items():
        if key not in _KEYS and is_benchmark_setting(key):
            node.fail(f"is a setting of the benchmark, not of the sweep. Write it as benchmark.{key}.")
        if key not in _KEYS:
            node.fail(unknown("key", key, [*_KEYS, "profiles"]))
    for key, example in {"benchmark": "benchmark: sine", "learners": "learners: {metabgd: {}}"}.items():
        if key not in entries:
            root.fail(f"the key {key} is missing. Add a line such as `{example}`.")
    return entries


def _folder_name(name: str, node: Node) -> str:
    if not (0 < len(name.encode()) <= 100 and name.isprintable()) or name[0] == "." or re.search(r"[/\\:]", name):
        node.fail(
            f"{name!r} becomes part of a folder's name. Use up to 100 characters, no / \\ or :, and no first dot."
        )
    return name


def _saved_code(node: Node | None, folder: Path) -> SavedCode:
    """Read the key that a sweep writes into its spec.yaml and best.yaml. Its paths are relative to that file."""
    entries = node.entries("{mine.py:Mine: code/0123/mine.py}") if node else {}
    return SavedCode({name: (folder / checked(entry, Setting(name, str))).resolve() for name, entry in entries.items()})


def _benchmark(node: Node, base_dir: Path, saved_code: SavedCode) -> tuple[BenchmarkChoice, Node | None]:
    node = overlays.as_benchmark(node)
    entries = dict(node.value)
    if "name" not in entries:
        node.fail("needs a name, as in {name: sine}.")
    name, network = option_in(entries, "name", str), entries.pop("network", None)
    given = {key: entry.plain() for key, entry in entries.items() if key != "name"}
    with node.blamed():
        return BenchmarkChoice.named(name, given, base_dir, saved_code), network


def _resources(node: Node | None) -> Resources:
    if node is None:
        return Resources()
    with node.blamed():
        given = {key: entry.plain() for key, entry in node.entries("{cpu: 1, gpu: 0.25}").items()}
        resources = Resources(**check_values(settings_of(Resources), given))
    if resources.gpu > 1 and resources.gpu % 1:
        node.value["gpu"].fail("above 1, Ray gives out only whole GPUs. A seed uses one at most: write 1 or less.")
    if resources.cpu > 1 and resources.cpu % 1:
        node.value["cpu"].fail("above 1, Ray gives out only whole CPUs. Round it.")
    return resources


def _selected(learners: dict[str, LearnerSpec], only: Node | None) -> dict[str, LearnerSpec]:
    if only is None or only.value is None:
        return learners
    names = [only.value] if isinstance(only.value, str) else checked(only, Setting("only", list[str]))
    mend = f"Add it under `learners`, or name one of: {', '.join(learners)}."
    labels = [overlays.matching(name, learners) or only.fail(f"{name!r} is not in the file. {mend}") for name in names]
    if not labels:
        only.fail("names no learner. Name some, or remove it to run all.")
    return {label: learner for label, learner in learners.items() if label in labels}

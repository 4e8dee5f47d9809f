"""A resolved spec, as plain data. It can be read back without the code or the data that it names."""

from __future__ import annotations

import math
import os
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from sweeps.spec import dimensions
from sweeps.spec.dimensions import Dimension
from sweeps.spec.durations import seconds_in
from tacl.benchmarks.base import Split
from tacl.catalog import (
    BenchmarkChoice,
    BreakingChange,
    Method,
    SavedCode,
    breaking_changes_of,
    paper,
    parts_by_name,
    proper_name,
)
from tacl.core import Count, NonNegative, Positive, Precision, Traits, Values
from tacl.experiment import ScoreName

FORMAT_VERSION = 3
# Searches use seeds 0, 1, … and final runs count on from here, so more of one never runs into the other.
FIRST_FINAL_SEED = 1000

Stage = Literal["search", "final", "reference"]
Sampler = Literal["gp", "tpe", "random", "grid"]


def split_of(stage: Stage) -> Split:
    return "validation" if stage == "search" else "test"


@dataclass(frozen=True)
class Resources:
    cpu: Positive = 1.0
    gpu: NonNegative = 0.0

    @property
    def threads(self) -> int:
        return math.ceil(self.cpu)

    @property
    def device(self) -> str:
        return "cuda" if self.gpu else "cpu"


@dataclass(frozen=True)
class Options:
    """The top-level keys that hold a single value."""

    configs: Count = 40
    seeds: Annotated[int, Field(ge=1, le=FIRST_FINAL_SEED)] = 10
    final_seeds: Count = 10
    score: ScoreName = "adapted"
    sampler: Sampler = "tpe"
    racing: bool = False
    search_seed: int = 0
    time_limit: str | None = None
    configs_in_flight: Count = 4
    precision: Precision = "float32"
    snapshot_seconds: Positive = 60.0
    stall_seconds: Positive = 600.0
    storage_path: str | None = None

    @property
    def seconds_allowed(self) -> float | None:
        return None if self.time_limit is None else seconds_in(self.time_limit)


@dataclass(frozen=True)
class LearnerSpec:
    """`fixed` and `space` together hold every hyperparameter. `reference` is "paper", values to set, or None."""

    label: str
    method: str
    fixed: Values
    space: dict[str, Dimension]
    reference: Values | Literal["paper"] | None = None
    network: str | None = None
    traits: Traits = field(default_factory=Traits, compare=False)  # from its code, or from a stored sweep's provenance

    @property
    def title(self) -> str:
        return self.traits.title(self.label)

    @property
    def proper_title(self) -> str:
        """For a paper. A label that the user chose stays as it is."""
        return self.traits.title(proper_name(self.method) if self.label == self.method else self.label)

    def admits(self, values: Values) -> bool:
        """Whether the search could have proposed `values`."""
        fits = (
            values[key] in self.space[key] if key in self.space else values[key] == self.fixed[key] for key in values
        )
        return values.keys() == self.fixed.keys() | self.space.keys() and all(fits)

    def to_plain(self) -> dict[str, Any]:
        head = {"method": self.method} | ({"network": self.network} if self.network else {})
        space = {key: dimension.to_plain() for key, dimension in self.space.items()}
        return head | space | self.fixed | ({} if self.reference is None else {"reference": self.reference})

    @classmethod
    def from_plain(cls, label: str, plain: dict[str, Any]) -> LearnerSpec:
        rest = dict(plain)
        method, network, reference = rest.pop("method"), rest.pop("network", None), rest.pop("reference", None)
        parsed = {key: dimensions.from_plain(value) for key, value in rest.items()}
        space = {key: value for key, value in parsed.items() if isinstance(value, Dimension)}
        return cls(label, method, {key: v for key, v in parsed.items() if key not in space}, space, reference, network)


@dataclass(frozen=True)
class Spec:
    name: str
    benchmark: str
    benchmark_values: Values
    learners: dict[str, LearnerSpec]
    options: Options
    resources: Resources
    base_dir: Path  # what the paths of users' data and code are relative to
    left_out: tuple[str, ...] = field(default=(), compare=False)  # learners that the file has beyond these
    saved_code: SavedCode = field(default_factory=SavedCode, compare=False)  # to load where user code is missing

    def seeds(self, stage: Stage) -> range:
        if stage == "search":
            return range(self.options.seeds)
        return range(FIRST_FINAL_SEED, FIRST_FINAL_SEED + self.options.final_seeds)

    def budget(self, learner: LearnerSpec) -> int:
        """How many configs to search: fewer than asked where the space holds no more, and all of a grid."""
        size = math.prod(dimension.size for dimension in learner.space.values()) if learner.space else 0
        return int(size if self.options.sampler == "grid" else min(self.options.configs, size))

    def reference_values(self, learner: LearnerSpec) -> Values | None:
        """A learner with nothing to search is its own reference."""
        if learner.reference is None:
            return None if learner.space else learner.fixed
        if learner.reference == "paper":
            return learner.fixed | paper.published_values(self.benchmark, learner.method)
        return learner.fixed | learner.reference

    def fixed_unlike_reference(self, learner: LearnerSpec) -> Values:
        """Return the values that are fixed in the learner's search, but that its reference does not share."""
        reference = self.reference_values(learner) or learner.fixed
        return {key: value for key, value in learner.fixed.items() if reference[key] != value}

    def test_runs(self, learner: LearnerSpec) -> int:
        return (bool(learner.space) + (self.reference_values(learner) is not None)) * self.options.final_seeds

    def most_runs(self, learner: LearnerSpec) -> int:
        return self.budget(learner) * self.options.seeds + self.test_runs(learner)

    def breaking_changes(self, learner: LearnerSpec, since: int = 1) -> list[BreakingChange]:
        return breaking_changes_of(parts_by_name(learner.method), ":" in f"{self.benchmark}{learner.network}", since)

    def method(self, learner: LearnerSpec) -> Method:
        method = Method.named(learner.method, self.base_dir, self.saved_code)
        return method.with_network(learner.network, self.base_dir, self.saved_code) if learner.network else method

    def benchmark_choice(self) -> BenchmarkChoice:
        return BenchmarkChoice.named(self.benchmark, self.benchmark_values, self.base_dir, self.saved_code)

    def settings_besides_path(self, has_data: bool) -> Values:
        """The benchmark's. Data that it loads is compared by its content, so it may move."""
        return {
            key: value
            for key, value in self.benchmark_values.items()
            if key not in ("path", "test_path") or not has_data
        }

    def benchmark_in_words(self) -> str:
        settings = (f"{key}={value}" for key, value in self.benchmark_values.items() if value not in (None, []))
        return f"{self.benchmark} ({', '.join(settings)})"

    def to_plain(self, folder: Path | None = None) -> dict[str, Any]:
        """Return the spec as a valid search-space file. For a file in `folder`, its paths are relative to that."""

        def path_text(path: Path) -> str:
            return os.path.relpath(path, folder) if folder else str(path)

        options = asdict(self.options)
        storage_path = Path(self.options.storage_path or "")
        stores_in_project = storage_path.is_relative_to(self.base_dir)
        if stores_in_project:
            options["storage_path"] = str(storage_path.relative_to(self.base_dir))
        names = [self.benchmark, *(f"{learner.method} {learner.network}" for learner in self.learners.values())]
        has_user_code = any(":" in name for name in names)

        plain: dict[str, Any] = {"format": FORMAT_VERSION, "name": self.name}
        if has_user_code or stores_in_project or "path" in self.benchmark_values:
            plain["base_dir"] = path_text(self.base_dir)
        if self.saved_code.entries:
            plain["saved_code"] = {name: path_text(path) for name, path in self.saved_code.entries.items()}
        return plain | {
            "benchmark": {"name": self.benchmark, **self.benchmark_values},
            **options,
            "resources": asdict(self.resources),
            "learners": {label: learner.to_plain() for label, learner in self.learners.items()},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any], folder: Path) -> Spec:
        """Invert `to_plain(folder)`, but for the traits and the saved code, which come from the provenance."""
        benchmark = dict(plain["benchmark"])
        base_dir = (folder / plain.get("base_dir", ".")).resolve()
        options = {option.name: plain[option.name] for option in fields(Options) if option.name in plain}
        options["storage_path"] = absolute_storage_path(options.get("storage_path"), base_dir)
        return cls(
            plain["name"],
            benchmark.pop("name"),
            benchmark,
            {label: LearnerSpec.from_plain(label, learner) for label, learner in plain["learners"].items()},
            Options(**options),
            Resources(**plain["resources"]),
            base_dir,
        )


def absolute_storage_path(storage_path: str | None, base_dir: Path) -> str | None:
    """Return a `storage_path` that works from any folder. A URI stays as it is."""
    if not storage_path or "://" in storage_path:
        return storage_path
    return str(base_dir / Path(storage_path).expanduser())

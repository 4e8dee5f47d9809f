"""The dataclasses that describe a sweep once its file is validated and every default is filled in.

They hold only plain data, so a stored spec can be read back without the code or the data that it names.
"""

from __future__ import annotations

import math
import os
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from sweeps.spec.durations import parse_duration
from sweeps.spec.learner_spec import LearnerSpec
from sweeps.spec.protocol import FIRST_FINAL_SEED, Seeds, TuneOn
from tacl.benchmarks import PUBLIC_BENCHMARKS
from tacl.benchmarks.user_data.examples import PATH_SETTINGS
from tacl.catalog import (
    BenchmarkChoice,
    BreakingChange,
    Method,
    MetricChoice,
    SavedCode,
    breaking_changes_of,
    is_user_code,
    paper,
    parts_by_name,
)
from tacl.core import Count, NonNegative, Positive, Precision, Values
from tacl.core.uri_secrets import redacted_data, without_secrets
from tacl.experiment import ScoreName

FORMAT_VERSION = 3

Sampler = Literal["gp", "tpe", "random", "grid"]


@dataclass(frozen=True)
class Resources:
    """The CPUs and GPUs that Ray reserves for each run. With `gpu=0.25`, four runs share a GPU."""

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
    """The top-level keys of a search-space file that hold a single value.

    Attributes:
        configs: The number of configs to search for each learner.
        seeds: The number of seeds for each config of the search.
        final_seeds: The number of test seeds for each winner and each reference.
        searches: How often each learner's search is repeated, each time with validation and test seeds of its own.
        score: The score that is optimized and reported.
        metric: How predictions are scored, such as "mae" or "mine.py:Mine", or None for the default of the loss.
        sampler: How Optuna proposes configs.
        racing: Start each config with one seed, and give more seeds only to the best.
        search_seed: The seed of the sampler.
        time_limit: A duration such as "2h" for the sweep to fit into, or None.
        configs_in_flight: The maximum number of one learner's configs that run at once.
        precision: The precision of matrix products and convolutions on a GPU.
        snapshot_seconds: The time between checkpoints of a run.
        stall_seconds: How long a run may go without a heartbeat before it is stopped.
        storage_path: An absolute path or a URI for the checkpoints, or None for the sweep's folder.
    """

    configs: Count = 40
    seeds: Annotated[int, Field(ge=1, le=FIRST_FINAL_SEED)] = 10
    final_seeds: Count = 10
    searches: Annotated[int, Field(ge=1, le=1000)] = 1
    score: ScoreName = "adapted"
    metric: str | None = None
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
        """The time limit in seconds, or None if there is none."""
        return None if self.time_limit is None else parse_duration(self.time_limit)


@dataclass(frozen=True)
class Spec:
    """The complete, validated description of one sweep.

    Attributes:
        name: The name of the sweep. Its folder is NAME-PROFILE.
        benchmark: The benchmark's name, such as "sine" or "mine.py:Mine".
        benchmark_values: The settings of the benchmark and its stream, including defaults.
        learners: The learners to run, by label.
        options: The settings of the search and of its execution.
        resources: What each run reserves.
        base_dir: The absolute folder that paths to user data and code are relative to.
        tune_on: The stream of the search.
        left_out: The labels of the file's other learners, which `only` or `--learner` excludes.
        saved_code: Copies to load where user code is missing.
    """

    name: str
    benchmark: str
    benchmark_values: Values
    learners: dict[str, LearnerSpec]
    options: Options
    resources: Resources
    base_dir: Path
    tune_on: TuneOn = field(default_factory=TuneOn)
    left_out: tuple[str, ...] = field(default=(), compare=False)
    saved_code: SavedCode = field(default_factory=SavedCode, compare=False)

    @property
    def has_user_data(self) -> bool:
        """Whether the runs see any data that is not generated or public."""
        return any(spec.benchmark not in PUBLIC_BENCHMARKS for spec in (self, self.with_search_benchmark()))

    @property
    def has_custom_benchmark(self) -> bool:
        return is_user_code(self.benchmark)

    @property
    def pretraining(self) -> Values | None:
        """The `pretrain` setting. A custom benchmark's own field of that name is never a mapping."""
        setting = self.benchmark_values.get("pretrain")
        return setting if isinstance(setting, dict) else None

    @property
    def pretraining_steps(self) -> int:
        return self.pretraining["tasks"] * self.pretraining["iterations"] if self.pretraining else 0

    @property
    def seeds(self) -> Seeds:
        return Seeds(self.options.seeds, self.options.final_seeds, self.options.searches)

    @property
    def searches(self) -> range:
        """The numbers of each learner's searches."""
        return range(self.options.searches)

    def with_search_benchmark(self) -> Spec:
        """Return this spec with the benchmark that the search runs on in place of the one that is tested on."""
        if not self.tune_on.benchmark:
            return self
        return replace(self, benchmark=self.tune_on.benchmark, benchmark_values=self.tune_on.benchmark_values)

    def budget(self, learner: LearnerSpec) -> int:
        """Return the number of configs to search: `configs`, or the whole space if that is smaller or is a grid."""
        if not learner.space:
            return 0
        size = math.prod(dimension.size for dimension in learner.space.values())
        # A folder may keep a learner with a continuous range from before its sampler became a grid.
        is_grid = self.options.sampler == "grid" and size < math.inf
        return int(size if is_grid else min(self.options.configs, size))

    def reference_values(self, learner: LearnerSpec) -> Values | None:
        """Return all the values of the learner's reference, or None if it has none.

        A learner with nothing to search is its own reference.
        """
        if learner.reference is None:
            return None if learner.space else learner.fixed
        if learner.reference == "paper":
            return learner.fixed | paper.published_values(self.benchmark, learner.method)
        return learner.fixed | learner.reference

    def published_values_in_use(self, learner: LearnerSpec) -> Values:
        """Return the learner's published values (He et al., Table 2) if its reference has them all, and else none."""
        published = paper.published_values(self.benchmark, learner.method)
        return published if published.items() <= (self.reference_values(learner) or {}).items() else {}

    def fixed_unlike_reference(self, learner: LearnerSpec) -> Values:
        """Return the values that are fixed in the learner's search, but that its reference does not share."""
        reference = self.reference_values(learner) or learner.fixed
        return {key: value for key, value in learner.fixed.items() if reference[key] != value}

    def test_runs(self, learner: LearnerSpec) -> int:
        """Return the number of the learner's runs on one search's test seeds, for its winner and its reference."""
        tested_configs = 1 if learner.space else 0
        if self.reference_values(learner) is not None:
            tested_configs += 1
        return tested_configs * self.options.final_seeds

    def max_runs(self, learner: LearnerSpec) -> int:
        """Return the number of the learner's runs if neither racing nor a time limit saves any."""
        return self.options.searches * (self.budget(learner) * self.options.seeds + self.test_runs(learner))

    def breaking_changes(self, learner: LearnerSpec, since: int = 1) -> list[BreakingChange]:
        """Return the library's changes after results version `since` that affect the learner's scores."""
        # A custom benchmark may bring its own network.
        has_custom_network = any(map(is_user_code, [self.benchmark, self.tune_on.benchmark, learner.network]))
        return breaking_changes_of(parts_by_name(learner.method), has_custom_network, since)

    def method(self, learner: LearnerSpec) -> Method:
        """Load the learner's method with its network, importing any user code."""
        saved_code = self.saved_code.for_learner(learner.label)
        method = Method.named(learner.method, self.base_dir, saved_code)
        return method.with_network(learner.network, self.base_dir, saved_code) if learner.network else method

    def benchmark_choice(self) -> BenchmarkChoice:
        """Load the benchmark with its settings, importing any user code."""
        return BenchmarkChoice.named(self.benchmark, self.benchmark_values, self.base_dir, self.saved_code)

    def metric_choice(self) -> MetricChoice | None:
        """Load the metric that the file names, importing any user code."""
        return MetricChoice.named(self.options.metric, self.base_dir, self.saved_code) if self.options.metric else None

    def settings_without_paths(self, has_data: bool) -> Values:
        """Return the benchmark's settings, without its paths if it loads data.

        Loaded data is compared by its content, so its files may move.
        """
        ignored = PATH_SETTINGS if has_data else ()
        return {key: value for key, value in self.benchmark_values.items() if key not in ignored}

    def benchmark_summary(self) -> str:
        """Return the benchmark and its settings for display, as in "sine (tasks=10, …)"."""
        settings = (f"{key}={value}" for key, value in self.benchmark_values.items() if value not in (None, []))
        return f"{self.benchmark} ({', '.join(settings)})"

    def to_plain(self, folder: Path | None = None) -> dict[str, Any]:
        """Return the spec as the contents of a valid search-space file, without the credentials of `storage_path`.

        Args:
            folder: Where the file will be written. Paths are made relative to it, so that they survive moving the
                project. With None, they stay absolute.
        """

        def path_text(path: Path) -> str:
            return os.path.relpath(path, folder) if folder else str(path)

        options = _without_storage_secrets(asdict(self.options))
        storage_path = Path(self.options.storage_path or "")
        stores_in_project = storage_path.is_relative_to(self.base_dir)
        if stores_in_project:
            options["storage_path"] = str(storage_path.relative_to(self.base_dir))
        names = [name for learner in self.learners.values() for name in (learner.method, learner.network)]
        has_user_code = any(map(is_user_code, [self.benchmark, self.tune_on.benchmark, self.options.metric, *names]))

        plain: dict[str, Any] = {"format": FORMAT_VERSION, "name": self.name}
        if has_user_code or stores_in_project or "path" in self.benchmark_values | self.tune_on.benchmark_values:
            plain["base_dir"] = path_text(self.base_dir)
        if self.saved_code.entries:
            plain["saved_code"] = {name: path_text(path) for name, path in self.saved_code.entries.items()}
        return plain | {
            "benchmark": {"name": self.benchmark, **self.benchmark_values},
            "tune_on": self.tune_on.to_plain(),
            **options,
            "resources": asdict(self.resources),
            "learners": {label: learner.to_plain() for label, learner in self.learners.items()},
        }

    @classmethod
    def from_plain(cls, plain: dict[str, Any], folder: Path) -> Spec:
        """Return the spec that `to_plain(folder)` wrote, without validating it or importing user code.

        The traits and the saved code are left empty, because a stored sweep has them in its provenance.
        """
        benchmark_values = dict(plain["benchmark"])
        benchmark = benchmark_values.pop("name")
        base_dir = (folder / plain.get("base_dir", ".")).resolve()
        options = {option.name: plain[option.name] for option in fields(Options) if option.name in plain}
        options["storage_path"] = absolute_storage_path(options.get("storage_path"), base_dir)
        return cls(
            name=plain["name"],
            benchmark=benchmark,
            benchmark_values=benchmark_values,
            learners={label: LearnerSpec.from_plain(label, entry) for label, entry in plain["learners"].items()},
            options=Options(**options),
            resources=Resources(**plain["resources"]),
            base_dir=base_dir,
            tune_on=TuneOn.from_plain(plain.get("tune_on")),
        )


def without_stored_secrets(plain: dict[str, Any]) -> dict[str, Any]:
    """Return the contents of a spec.yaml or a best.yaml without the secrets that earlier releases stored in them.

    `storage_path` still names the same place. Any other URI gets asterisks, so that running it is rejected by name.
    """
    contents: dict[str, Any] = redacted_data(_without_storage_secrets(plain))
    return contents


def _without_storage_secrets(plain: dict[str, Any]) -> dict[str, Any]:
    storage_path = plain.get("storage_path")
    if storage_path and "://" in storage_path:
        return plain | {"storage_path": without_secrets(storage_path)}
    return plain


def absolute_storage_path(storage_path: str | None, base_dir: Path) -> str | None:
    """Return a `storage_path` that works from any folder. A URI stays as it is."""
    if not storage_path or "://" in storage_path:
        return storage_path
    return str(base_dir / Path(storage_path).expanduser())

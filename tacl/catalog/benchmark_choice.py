"""A benchmark with its checked settings, which is enough to build its problem in any process."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tacl.benchmarks import BENCHMARKS
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split, Task, private_copy
from tacl.benchmarks.datasets.folders import default_data_dir
from tacl.benchmarks.user_data.base import UserDataBenchmark
from tacl.benchmarks.user_data.examples import PATH_SETTINGS
from tacl.catalog.component import Component
from tacl.catalog.saved_code import NO_SAVED_CODE, SavedCode
from tacl.catalog.stream_settings import STREAM_SETTINGS
from tacl.core import Setting, SettingError, Values, check_values, cpu_by_default
from tacl.randomness import seeded_globally


@dataclass(frozen=True)
class BenchmarkChoice:
    """A benchmark and the values of its settings.

    Attributes:
        component: The benchmark's class.
        values: All its settings, including those of the stream.
        folder: What a relative `path` starts from.
        first_tasks: If set, the stream ends after this many tasks. The network keeps the shape that all tasks need.
    """

    component: Component
    values: Values
    folder: Path
    first_tasks: int | None = None

    @classmethod
    def named(
        cls, name: str, given: Mapping[str, Any], folder: Path = Path(), saved: SavedCode = NO_SAVED_CODE
    ) -> BenchmarkChoice:
        """Find the benchmark `name`, check the `given` settings, and fill in the defaults of the others."""
        component = Component.named(name, "benchmark", BENCHMARKS, folder, saved).require("benchmark", "build")
        values = check_values(_settings(component), given)
        benchmark = component.make(values)  # The class checks the settings that depend on each other.
        choice = cls(component, values, folder.resolve())
        if choice.stream_setting("pretrain"):
            _check_pretraining(benchmark, name)
        return choice

    @property
    def name(self) -> str:
        return self.component.name

    @property
    def settings(self) -> dict[str, Setting]:
        return _settings(self.component)

    def stream_setting(self, key: str) -> Any:
        """Return one of `STREAM_SETTINGS`. A custom benchmark's field of that name does not affect the stream."""
        if key in self.component.settings:
            return STREAM_SETTINGS[key].default
        return self.values[key]

    def load(self, data_dir: Path | None = None) -> Dataset:
        """Read the benchmark's data. A benchmark with no `load` method gives an empty data set."""
        if not self.component.has("load"):
            return Dataset()
        with seeded_globally("load") if self.component.is_user_code else nullcontext():
            benchmark, data_dir = self.instance(), data_dir or default_data_dir()
            # Of the built-in benchmarks, only those on the user's data take any statistics of it.
            if isinstance(benchmark, UserDataBenchmark) and not self.component.is_user_code:
                return benchmark.load(data_dir, self.first_tasks)
            dataset: Dataset = benchmark.load(data_dir)
        return dataset

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        """Return the network and the tasks of one seed."""
        if self.component.is_user_code:
            data = private_copy(data)
        with seeded_globally(seed, "benchmark"), cpu_by_default():
            problem: Problem = self.instance().build(seed, split, data)
        return replace(problem, tasks=problem.tasks[: self.first_tasks]) if self.first_tasks else problem

    def spare_tasks(self, seed: int, split: Split, data: Arrays) -> list[Task]:
        """Return the tasks that `pretrain` asks for, of which there are none without that setting."""
        pretrain = self.stream_setting("pretrain")
        if not pretrain:
            return []
        if self.component.is_user_code:
            data = private_copy(data)
        with seeded_globally(seed, "spare tasks"), cpu_by_default():
            tasks = list(self.instance().spare_tasks(seed, split, data, pretrain["tasks"]))
        if len(tasks) != pretrain["tasks"]:
            raise SettingError("pretrain", f"asks for {pretrain['tasks']} tasks, but {self.name} gave {len(tasks)}.")
        return tasks

    def instance(self) -> Any:
        """Return the benchmark object, with absolute paths."""
        values = dict(self.values)
        # These are paths even where nothing exists there, so that an error names the place that was searched.
        path_keys = ("path",) if self.component.is_user_code else PATH_SETTINGS
        for key in path_keys:
            if isinstance(values.get(key), str):
                values[key] = str(self.folder / Path(values[key]).expanduser())
        return self.component.make(values)


def _check_pretraining(benchmark: Any, name: str) -> None:
    """Raise a SettingError if it is clear without any data that the benchmark has no spare tasks."""
    if not hasattr(benchmark, "spare_tasks"):
        raise SettingError(
            "pretrain",
            f"needs tasks that are not scored, and {name} offers none. Remove it, or give the benchmark a method "
            "spare_tasks(seed, split, data, count).",
        )
    if hasattr(benchmark, "check_pretraining"):
        benchmark.check_pretraining()


def _settings(component: Component) -> dict[str, Setting]:
    of_stream = {key: setting for key, setting in STREAM_SETTINGS.items() if key not in component.settings}
    return component.settings | of_stream

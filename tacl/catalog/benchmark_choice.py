"""A benchmark's name with its checked settings: enough to build it in any process."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacl.benchmarks import BENCHMARKS
from tacl.benchmarks.base import Arrays, Dataset, Problem, Split
from tacl.benchmarks.datasets.folders import default_data_dir
from tacl.catalog.component import Component
from tacl.catalog.stream_settings import STREAM_SETTINGS
from tacl.core import Setting, Values, check_values
from tacl.randomness import seeded_globally


@dataclass(frozen=True)
class BenchmarkChoice:
    component: Component
    values: Values
    folder: Path  # what a `path` setting is relative to

    @classmethod
    def named(cls, name: str, given: Mapping[str, Any], folder: Path = Path()) -> BenchmarkChoice:
        component = Component.named(name, "benchmark", BENCHMARKS, folder).require("benchmark", "build")
        values = check_values(_settings(component), given)
        component.make(values)  # its own checks, on settings that depend on each other
        return cls(component, values, folder.resolve())

    @property
    def name(self) -> str:
        return self.component.name

    @property
    def settings(self) -> dict[str, Setting]:
        return _settings(self.component)

    def stream_setting(self, key: str) -> Any:
        """A field of that name in a user's benchmark is that benchmark's own, and means nothing to the stream."""
        return STREAM_SETTINGS[key].default if key in self.component.settings else self.values[key]

    def load(self, data_dir: Path | None = None) -> Dataset:
        if not self.component.has("load"):
            return Dataset()
        dataset: Dataset = self._instance().load(data_dir or default_data_dir())
        return dataset

    def build(self, seed: int, split: Split, data: Arrays) -> Problem:
        with seeded_globally(seed, "benchmark"):
            problem: Problem = self._instance().build(seed, split, data)
        return problem

    def _instance(self) -> Any:
        keys = ["path"] if self.component.code_digests else ["path", "test_path"]
        paths = {key: self.values[key] for key in keys if isinstance(self.values.get(key), str)}
        located = {key: str(self.folder / Path(path).expanduser()) for key, path in paths.items()}
        return self.component.make(self.values | located)


def _settings(component: Component) -> dict[str, Setting]:
    return component.settings | {key: each for key, each in STREAM_SETTINGS.items() if key not in component.settings}

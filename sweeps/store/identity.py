"""The identity of a run: all that its score depends on, in named parts.

Every question of the form "is this the same run?" is answered here. The run cache's key, a checkpoint's name, a
learner's revisions, the check on resuming, what `rerun` reports, and whether two sweeps' seeds can be paired all
derive from `RunIdentity`. The table `ON_CHANGE` says what a change to each part does.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple

from sweeps.spec import LearnerSpec, Spec
from sweeps.spec.learner_spec import without_folders
from sweeps.store.provenance import BYTE_DIGEST, Environment, FileDigests, Provenance, Revision
from tacl.benchmarks import BENCHMARKS
from tacl.benchmarks.base import Split
from tacl.catalog.stream_settings import STREAM_SETTINGS
from tacl.core import Values, settings_of


class OnChange(Enum):
    """What happens when a part of the identity differs from the one that a folder's runs were computed with."""

    REJECT = "No score in the folder could be compared with the new ones, so the sweep does not resume."
    STALE = "That learner's earlier runs no longer count, and it starts again under a new revision."
    NOTE = "The earlier runs still count, and the plan and the report say what has changed."
    NEW_RUN = "It is simply another run of the same sweep."


ON_CHANGE = {
    "stream": OnChange.REJECT,
    "setup": OnChange.REJECT,
    "data": OnChange.REJECT,
    "benchmark_code": OnChange.REJECT,
    "tuning": OnChange.REJECT,
    "score": OnChange.REJECT,
    "learner": OnChange.STALE,
    "learner_code": OnChange.STALE,
    "named_files": OnChange.STALE,
    "opened_files": OnChange.STALE,
    "results_version": OnChange.STALE,
    "library": OnChange.NOTE,
    "machine": OnChange.NOTE,
    "values": OnChange.NEW_RUN,
    "seed_and_split": OnChange.NEW_RUN,
}

# The parts that decide which batches a seed gives.
_PARTS_OF_THE_BATCHES = ("stream", "data", "benchmark_code")
# The parts that describe the benchmark that is tested on.
_PARTS_OF_THE_BENCHMARK = (*_PARTS_OF_THE_BATCHES, "setup")
_RAW_FORM = "the naming or scaling of the data"
# These settings of a built-in benchmark shape its network, and leave the batches as they are.
_NETWORK_SETTINGS = {"hidden", "activation", "init", "channels", "kernel"}


class Digest(str):
    """A value that stands for some content, and is of no use to show in a message."""


class Difference(NamedTuple):
    """One entry in which two identities differ. As text it reads "lr was 0.1, is now 0.2"."""

    part: str
    name: str
    before: Any
    after: Any

    def __str__(self) -> str:
        if isinstance(self.before, Digest) and self.after is None:
            return f"{self.name} is missing"
        if isinstance(self.before, Digest) or isinstance(self.after, Digest):
            return f"{self.name} has changed"
        return f"{self.name} was {self.before}, is now {self.after}"


@dataclass(frozen=True)
class RunIdentity:
    """All that a run's score depends on. Each part maps names, worded for messages, to values.

    `of` gives the identity that all of a learner's runs share, and `for_run` completes it.

    Attributes:
        stream: The benchmark, and the settings that decide its batches.
        setup: The benchmark's other settings: its network, the size of the context batch, and any pretraining.
        data: The arrays that the benchmark loads, and the other files that its settings name.
        benchmark_code: A custom benchmark's code.
        tuning: The stream and the data of the search. A test run does not depend on it.
        score: What is measured, by which metric, and in which precision.
        learner: The names of the method and the network, and whether the stream is shuffled for it.
        learner_code: The learner's user code, with all that it imports from its folder or a checkout.
        named_files: The files and folders that the learner's settings name.
        opened_files: The other files of the user's that the learner's runs have read or imported so far.
        results_version: The last release that changed what this learner computes.
        library: The source of `tacl`, and the versions of other packages.
        machine: The kind of device, and the number of threads.
        values: The hyperparameters.
        seed_and_split: The seed, and whether validation or test data scores the run.
    """

    stream: Values
    setup: Values
    data: Values
    benchmark_code: Values
    tuning: Values
    score: Values
    learner: Values
    learner_code: Values
    named_files: Values
    opened_files: Values
    results_version: Values
    library: Values
    machine: Values
    values: Values = field(default_factory=dict)
    seed_and_split: Values = field(default_factory=dict)

    @classmethod
    def of(cls, spec: Spec, provenance: Provenance, revision: Revision, environment: Environment) -> RunIdentity:
        """Return the identity of a learner's revision, from stored data alone. No user code is imported."""
        stream, setup = _stream_and_setup(spec, provenance)
        library: Values = {"the source of tacl": Digest(environment.tacl_code), **environment.packages}
        if environment.raw_form is not None:
            library[_RAW_FORM] = Digest(environment.raw_form)
        score = {"score": spec.options.score, "precision": spec.options.precision, "the loss": provenance.loss}
        metric_code = provenance.chosen_metric.code if provenance.chosen_metric else []
        return cls(
            stream=stream,
            setup=setup,
            data={"the data": Digest(provenance.data)} | _input_files(provenance.benchmark_files, provenance),
            benchmark_code=_code("the benchmark's code", provenance.benchmark_code),
            tuning=_tuning(spec, provenance),
            score=score | {"metric": provenance.metric_key} | _code("the metric's code", metric_code),
            learner={"method": revision.method, "network": revision.network, "shuffled": revision.traits["shuffled"]},
            learner_code=_code("its code", revision.code),
            named_files=_input_files(revision.files, provenance),
            opened_files=_input_files(revision.opened_files, provenance),
            results_version={"the results version": revision.version, "superseded": revision.superseded},
            library=library,
            machine={"the device": environment.device, "the number of threads": environment.threads},
        )

    @classmethod
    def of_learner(cls, spec: Spec, provenance: Provenance, label: str) -> RunIdentity:
        """Return the identity of a learner's present revision, in the environment of the last invocation."""
        return cls.of(spec, provenance, provenance.present_revision(label), provenance.present_environment(label))

    def for_run(self, values: Values, seed: int, split: Split) -> RunIdentity:
        """Return the identity of one run of this learner. Only the files that its own values name belong to it."""
        names = {_file_entry(text) for text in texts_in(values.values())}
        named_files = {name: digest for name, digest in self.named_files.items() if name in names}
        seed_and_split = {"seed": seed, "split": split}
        return replace(self._for_split(split), values=values, named_files=named_files, seed_and_split=seed_and_split)

    def _for_split(self, split: Split) -> RunIdentity:
        """Leave out the stream that the runs on `split` don't see, so that sweeps that differ in it share them."""
        if split == "test":
            return replace(self, tuning={})
        if self.tuning["tune_on.benchmark"]:
            library = {name: value for name, value in self.library.items() if name != _RAW_FORM}
            return replace(self, library=library, **{part: {} for part in _PARTS_OF_THE_BENCHMARK})
        return self

    def differences(self, other: RunIdentity, *effects: OnChange) -> list[Difference]:
        """Return what differs in `other`, within the parts whose change has one of these effects, or within all.

        An entry that only one side has is no difference: an older format did not record it, or a setting now names
        another file, which shows in the values.
        """
        differences = []
        for part in _parts_with(*effects or OnChange):
            after = getattr(other, part)
            for name, before in getattr(self, part).items():
                if after.get(name, before) != before:
                    differences.append(Difference(part, name, before, after[name]))
        return differences

    @property
    def cache_key(self) -> str:
        """The key under which other sweeps may reuse this run. Every part counts."""
        return f"{self.timing_key}-{self._digest(ON_CHANGE)}"

    @property
    def timing_key(self) -> str:
        """A key that runs of about the same length share. Of the values, only integers such as sizes affect it."""
        sizes = {name: value for name, value in self.values.items() if isinstance(value, int)}
        tune_on = {name: value for name, value in self.tuning.items() if name.startswith("tune_on.") and value}
        return self._digest(["stream", "setup", "learner"], sizes, tune_on, self.machine["the device"])[:8]

    def search_key(self, spec: Spec, learner: LearnerSpec, search: int) -> str:
        """Return the key under which another sweep with the same search may reuse this learner's configs."""
        options = spec.options
        space = {name: dimension.to_plain() for name, dimension in learner.space.items()}
        procedure = (options.sampler, options.search_seed, search, options.seeds, options.racing)
        identity = self._for_split("validation")
        return identity._digest(ON_CHANGE, learner.fixed, space, learner.reference, procedure)

    def checkpoint_name(self, added_benchmark_values: Values, added_values: Values) -> str:
        """Return the name of this run's checkpoint, which stays valid exactly as long as a finished run would count.

        Args:
            added_benchmark_values: The benchmark's settings that were added after the sweep was created, with their
                defaults. At those they are left out, so that earlier checkpoints keep their names.
            added_values: The same for the learner.
        """
        added_settings = {f"benchmark.{name}": value for name, value in added_benchmark_values.items()}
        as_first_run = replace(
            self,
            stream=without_items(self.stream, added_settings),
            setup=without_items(self.setup, added_settings),
            values=without_items(self.values, added_values),
            # A path that does not exist yet may turn out to be an output, which must not change the name.
            data={name: content for name, content in self.data.items() if content is not None},
            tuning={name: content for name, content in self.tuning.items() if content is not None},
            named_files={name: content for name, content in self.named_files.items() if content is not None},
            opened_files={},  # They become known as runs end, so a checkpoint lists its own.
        )
        return as_first_run._digest(_parts_with(OnChange.REJECT, OnChange.STALE, OnChange.NEW_RUN))[:24]

    def has_same_batches(self, other: RunIdentity) -> bool:
        """Return whether a seed gives both the same batches, so that their scores can be compared in pairs."""
        return not any(each.part in _PARTS_OF_THE_BATCHES for each in self.differences(other))

    def _digest(self, parts: Iterable[str], *more: object) -> str:
        return digest({part: getattr(self, part) for part in parts}, *more)


def digest(*values: object) -> str:
    """Return a digest of plain data. The order of a mapping's keys does not count."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:32]


def texts_in(values: Iterable[Any]) -> Iterator[str]:
    """Yield the strings among `values`, also from inside lists."""
    for value in values:
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            yield from texts_in(value)


def without_items(values: Values, items: Values) -> Values:
    """Return `values` without the entries that are also in `items`, with the same value."""
    return {name: value for name, value in values.items() if (name, value) not in items.items()}


def benchmark_settings(spec: Spec, has_data: bool) -> Values:
    """Return the benchmark's settings as they are compared between sweeps.

    Settings that were added after the sweep was stored have their defaults. The path of data that is loaded is left
    out, because such data is compared by its content.
    """
    known = dict(STREAM_SETTINGS)
    if spec.benchmark in BENCHMARKS:
        known |= settings_of(BENCHMARKS[spec.benchmark])
    added = {
        name: setting.check(setting.default) for name, setting in known.items() if name not in spec.benchmark_values
    }
    return spec.settings_without_paths(has_data) | added


def _stream_and_setup(spec: Spec, provenance: Provenance) -> tuple[Values, Values]:
    stream: Values = {"benchmark.name": without_folders(spec.benchmark)}
    setup: Values = {}
    for name, value in benchmark_settings(spec, has_data=bool(provenance.data)).items():
        is_of_network = spec.benchmark in BENCHMARKS and name in _NETWORK_SETTINGS
        part = setup if is_of_network or name in ("context_size", "pretrain") else stream
        part[f"benchmark.{name}"] = value
    return stream, setup


def _tuning(spec: Spec, provenance: Provenance) -> Values:
    tuning: Values = {"tune_on.first_tasks": spec.tune_on.first_tasks, "tune_on.benchmark": None}
    if provenance.validation_data:
        tuning["the validation data"] = Digest(provenance.validation_data)
    if spec.tune_on.benchmark and provenance.search_stream:
        tuning["tune_on.benchmark"] = without_folders(spec.tune_on.benchmark)
        settings = benchmark_settings(spec.with_search_benchmark(), has_data=bool(provenance.validation_data))
        tuning |= {f"tune_on.benchmark.{name}": value for name, value in settings.items()}
        tuning |= _code("the code of tune_on.benchmark", provenance.search_stream.code)
        tuning |= _input_files(provenance.benchmark_files, provenance)
    return tuning


def _code(name: str, digests: list[str]) -> Values:
    """Return the entry for some user code. Digests of different kinds get different names, and so are not compared."""
    if any(each.startswith(BYTE_DIGEST) for each in digests):
        name = f"the text of {name}"
    return {name: Digest(" ".join(digests))}


def _input_files(files: FileDigests, provenance: Provenance) -> Values:
    return {
        _file_entry(text): None if content is None else Digest(content)
        for text, content in files.items()
        if text not in provenance.written_files
    }


def _file_entry(text: str) -> str:
    return f"the file {text}"


def _parts_with(*effects: OnChange) -> list[str]:
    return [part for part, effect in ON_CHANGE.items() if effect in effects]

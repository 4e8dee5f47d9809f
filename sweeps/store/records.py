"""The records of a sweep: every config that was proposed, and every run that has ended. All else derives from them."""

import traceback
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from sweeps.spec import Stage, split_of
from tacl.core import Values
from tacl.experiment import Result

# How a config was chosen. "start" is the reference as the search's first config, "corner" has every value at the same
# end of its range, "model" comes from a model-based sampler, and "reference" is no part of the search.
Origin = Literal["start", "corner", "grid", "random", "model", "reference"]

# Why a run has no result: its code raised an exception, it stopped making progress, or its worker died repeatedly.
FailureKind = Literal["exception", "stall", "worker"]


class Job(NamedTuple):
    """Names one run of a sweep. `config` counts the configs of its learner, from 0."""

    learner: str
    stage: Stage
    config: int
    seed: int

    @property
    def is_test(self) -> bool:
        """Whether the run is scored on test data."""
        return split_of(self.stage) == "test"


@dataclass(frozen=True)
class Config:
    """One set of hyperparameters of one learner.

    Attributes:
        learner: The learner's label.
        number: Its place among that learner's configs.
        values: Every hyperparameter, fixed or searched.
        origin: How it was chosen.
        revision: The revision of the learner that it belongs to.
        sampler: The sampler that proposed it, if its origin is "model".
        search: The key under which another sweep with the same search finds it.
        search_number: Which of the learner's searches proposed it.
    """

    learner: str
    number: int
    values: Values
    origin: Origin
    revision: int = 0
    sampler: str | None = None
    search: str = ""
    search_number: int = 0


@dataclass(frozen=True)
class Dropped:
    """Racing gave up on a config. Only format 1 wrote these records, and they are still honoured."""

    learner: str
    config: int
    reason: Literal["worse", "diverged"]


@dataclass(frozen=True)
class OutOfTime:
    """The budget to which a time limit has cut a learner's search. A later record for the same search replaces it.

    Attributes:
        learner: The learner's label.
        configs: How many configs it gets, or None for all.
        seconds_allowed: The time limit.
        seeds: How many validation seeds it gets, or None for all.
        revision: The revision of the learner whose speed this rests on.
        fixed: The fixed hyperparameters that it rests on.
        search_number: Which of the learner's searches it is.
    """

    learner: str
    configs: int | None
    seconds_allowed: float
    seeds: int | None = None
    revision: int = 0
    fixed: Values = field(default_factory=dict)
    search_number: int = 0


@dataclass(frozen=True)
class RunRecord:
    """A run that has ended.

    Attributes:
        job: Which run it was.
        result: What it measured, or None if it failed. A run that diverged has a result.
        seconds: How long it took.
        cpu_seconds: How much processor time it used.
        finished_at: When it ended, as a Unix time.
        node: The host that computed it.
        device: "cpu" or "cuda".
        resumed_at_step: The step of the checkpoint that it resumed from, or 0.
        error: For a failed run, the message to show.
        failure: For a failed run, the kind of failure.
        failure_origin: For a failed run, what its repeats share, such as the exception's type and line.
        key: Its key in the run cache, or "" if it must not be reused.
        reused_from: The sweep that computed it, if that was another.
        environment: The id of its environment in the sweep's provenance.
        processor: The model of the CPU or GPU.
    """

    job: Job
    result: Result | None
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    finished_at: float = 0.0
    node: str = ""
    device: str = "cpu"
    resumed_at_step: int = 0
    error: str = ""
    failure: FailureKind | None = None
    failure_origin: str = ""
    key: str = ""
    reused_from: str = ""
    environment: str = ""
    processor: str = ""

    @property
    def status(self) -> Literal["ok", "diverged", "failed"]:
        return self.result.status if self.result else "failed"

    @property
    def started_at(self) -> float:
        return self.finished_at - self.seconds

    @property
    def ran_start_to_end(self) -> bool:
        """Whether `seconds` is the length of a whole run: it neither resumed from a checkpoint nor ended early."""
        return self.status == "ok" and not self.resumed_at_step

    @property
    def failure_signature(self) -> str:
        """Equal for runs that failed in the same way, whatever values their messages hold."""
        return f"{self.failure}: {self.failure_origin}"


def origin_of(error: BaseException) -> str:
    """Return the type of an exception and the line that raised it, as a run's `failure_origin`."""
    frames = traceback.extract_tb(error.__traceback__)
    if not frames:
        return type(error).__name__
    return f"{type(error).__name__} at {Path(frames[-1].filename).name}:{frames[-1].lineno}"


Entry = Config | Dropped | OutOfTime | RunRecord


@dataclass
class Records:
    """The records in memory: `entries` in the order of their writing, and indexes into them.

    A job has a second run only after a failure, and `runs` then holds the later one.
    """

    entries: list[Entry] = field(default_factory=list)
    configs: dict[str, list[Config]] = field(default_factory=lambda: defaultdict(list))
    runs: dict[Job, RunRecord] = field(default_factory=dict)
    dropped: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    out_of_time: dict[str, list[OutOfTime]] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Config):
            self.configs[entry.learner].append(entry)
        elif isinstance(entry, Dropped):
            self.dropped[entry.learner].add(entry.config)
        elif isinstance(entry, OutOfTime):
            self.out_of_time.setdefault(entry.learner, []).append(entry)
        else:
            self.runs[entry.job] = entry
        self.entries.append(entry)

    def copy(self) -> "Records":
        """Return a copy that writes to no file."""
        records = Records()
        for entry in self.entries:
            records.add(entry)
        return records

    def config_of(self, job: Job) -> Config:
        return self.configs[job.learner][job.config]

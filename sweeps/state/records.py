"""The records of a sweep: one JSON line for each thing that happened. Everything else is rebuilt from them."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sweeps.spec import Stage
from tacl.core import InputError, Values
from tacl.experiment import Result

FORMAT_VERSION = 3
WORKER_DIED = "The worker died"

# "start" is the reference as a config of the search, and "corner" has every value at one end of its range.
Origin = Literal["start", "corner", "grid", "random", "model", "reference"]


class Job(NamedTuple):
    learner: str
    stage: Stage
    config: int
    seed: int


@dataclass(frozen=True)
class Config:
    """`revision` counts the versions of its learner's code. Searches that are alike in any sweep share a `search`."""

    learner: str
    number: int
    values: Values
    origin: Origin
    revision: int = 0
    sampler: str | None = None  # of those whose origin is a model
    search: str = ""


@dataclass(frozen=True)
class Dropped:
    """Racing gave up on a config. Only format 1 wrote this down."""

    learner: str
    config: int
    reason: Literal["worse", "diverged"]


@dataclass(frozen=True)
class OutOfTime:
    """A time limit of `seconds_allowed` has set the budget of a learner's search. A later entry revises it."""

    learner: str
    configs: int
    seconds_allowed: float
    seeds: int | None = None  # None means all of the spec's, as before format 3


@dataclass(frozen=True)
class SeedRun:
    """A run that has no `result` failed, and `error` says why. Runs with the same `key` compute the same."""

    job: Job
    result: Result | None
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    finished_at: float = 0.0
    node: str = ""
    device: str = "cpu"
    resumed_at_step: int = 0
    error: str = ""
    key: str = ""
    reused_from: str = ""  # the sweep that computed it

    @property
    def status(self) -> Literal["ok", "diverged", "failed"]:
        return self.result.status if self.result else "failed"

    @property
    def was_lost(self) -> bool:
        """It failed with its worker, which says nothing of its config."""
        return self.error.startswith(WORKER_DIED)


Entry = Config | Dropped | OutOfTime | SeedRun
_KINDS: dict[str, type[Config | Dropped | OutOfTime]] = {"config": Config, "dropped": Dropped, "out_of_time": OutOfTime}


@dataclass
class Records:
    """In memory. A seed's later run replaces its earlier one, which happens only after a failure."""

    entries: list[Entry] = field(default_factory=list)
    configs: dict[str, list[Config]] = field(default_factory=lambda: defaultdict(list))
    runs: dict[Job, SeedRun] = field(default_factory=dict)
    dropped: dict[tuple[str, int], Dropped] = field(default_factory=dict)
    out_of_time: dict[str, OutOfTime] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Config):
            self.configs[entry.learner].append(entry)
        elif isinstance(entry, Dropped):
            self.dropped[entry.learner, entry.config] = entry
        elif isinstance(entry, OutOfTime):
            self.out_of_time[entry.learner] = entry
        else:
            self.runs[entry.job] = entry
        self.entries.append(entry)

    def copy(self) -> "Records":
        """One that stays in memory."""
        records = Records()
        for entry in self.entries:
            records.add(entry)
        return records

    def config_of(self, job: Job) -> Config:
        return self.configs[job.learner][job.config]


def lineage(learner: str, revision: int) -> str:
    return f"{learner} (revision {revision})" if revision else learner


class RecordsFile(Records):
    """The whole lines of a file that may still be growing. A config gets those of `added_values` that it lacks."""

    def __init__(self, path: Path, added_values: Mapping[str, Values] | None = None) -> None:
        super().__init__()
        self._added_values = added_values or {}
        self._path, self._size, self._lines, self._format = path, 0, 0, 0
        self.catch_up()

    def catch_up(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            file.seek(self._size)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                self._read(line)
                self._size, self._lines = self._size + len(line), self._lines + 1

    def _read(self, line: bytes) -> None:
        try:
            data: dict[str, Any] = json.loads(line) if line.strip() else {"format": self._format}
            if "values" in data:
                data["values"] = (
                    self._added_values.get(lineage(data["learner"], data.get("revision", 0)), {}) | data["values"]
                )
            entry = None if "format" in data else decode(data)
            problem = self._out_of_order(entry)
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._path}:{self._lines + 1}: this record is damaged. Restore the file from a copy, or, if the "
                "line is a run's, delete it and that seed will run again."
            ) from None
        if problem:
            raise InputError(
                f"{self._path}:{self._lines + 1}: {problem}. Restore the file from a copy, or delete this line and "
                "that learner's later ones, and their seeds will run again."
            )
        if entry:
            super().add(entry)
        self._format = data.get("format", self._format)
        if self._format > FORMAT_VERSION:
            raise InputError(f"{self._path} has format {data['format']}, too new to read. Upgrade tacl-sweeps.")

    def _out_of_order(self, entry: Entry | None) -> str | None:
        """Runs name their config by its place, so one line too few or too many would give them another's values."""
        if isinstance(entry, Config):
            learner, number, most = entry.learner, entry.number, len(self.configs[entry.learner])
            if number < most:
                return f"config {number} of {learner} has a line before this one too"
        elif isinstance(entry, SeedRun):
            learner, number, most = entry.job.learner, entry.job.config, len(self.configs[entry.job.learner]) - 1
        else:
            return None
        missing = f"the line of config {len(self.configs[learner])} of {learner} is missing before this one"
        return missing if number > most else None


class Journal(RecordsFile):
    """Records that reach the disk before they count. Only the holder of the sweep's lock may open one."""

    def __init__(self, path: Path, added_values: Mapping[str, Values] | None = None) -> None:
        super().__init__(path, added_values)
        if self._format < FORMAT_VERSION:
            self._append({"format": FORMAT_VERSION})

    def add(self, entry: Entry) -> None:
        self._append(_encode(entry))
        super().add(entry)

    def _append(self, data: dict[str, Any]) -> None:
        line = json.dumps(data, separators=(",", ":"), allow_nan=False).encode() + b"\n"
        with self._path.open("ab") as file:
            file.truncate(self._size)  # a crash or a full disk may have left half a line
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
        self._size += len(line)


def _encode(entry: Entry) -> dict[str, Any]:
    if isinstance(entry, SeedRun):
        details = {key: value for key, value in vars(entry).items() if key not in ("job", "result")}
        return {"kind": "run", **entry.job._asdict(), **details, "result": entry.result and entry.result.to_json()}
    return {"kind": next(name for name, kind in _KINDS.items() if isinstance(entry, kind)), **vars(entry)}


def decode(data: dict[str, Any]) -> Entry:
    kind = data.pop("kind")
    if kind == "run":
        job, result = Job(*(data.pop(key) for key in Job._fields)), data.pop("result")
        return SeedRun(job, result and Result.from_json(result), **data)
    return _KINDS[kind](**data)

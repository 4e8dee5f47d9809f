"""A sweep's folder: where its files lie, what it was started with, and who is running it."""

from __future__ import annotations

import hashlib
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

import filelock

from sweeps.host import locks
from sweeps.spec import document
from sweeps.spec.resolved import FORMAT_VERSION, Spec
from sweeps.state.provenance import Provenance
from sweeps.state.records import Job, RecordsFile
from tacl.core import InputError, Metric, default_metric, write_atomically


def file_name(label: str) -> str:
    """A name for `label` that stays inside its folder, and differs from any other label's in more than case."""
    safe = re.sub(r"[^a-z0-9_+-]+", "_", label.lower())[:60]
    return safe if safe == label else f"{safe}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"


@dataclass(frozen=True)
class SweepFolder:
    path: Path

    @property
    def spec(self) -> Path:
        return self.path / "spec.yaml"

    @property
    def records(self) -> Path:
        return self.path / "records.jsonl"

    @property
    def report(self) -> Path:
        return self.path / "report"

    @property
    def snapshots(self) -> Path:
        return self.path / "snapshots"

    @property
    def faults(self) -> Path:
        return self.path / "faults.log"

    @property
    def _lock(self) -> Path:
        return self.path / ".lock"

    def saved_learner(self, job: Job) -> Path:
        name = f"{job.stage}-config{job.config}-seed{job.seed}.safetensors"
        return self.path / "learners" / file_name(job.learner) / name

    def write_spec(self, spec: Spec, provenance: Provenance) -> None:
        write_atomically(self.spec, document.dump(spec.to_plain() | {"provenance": asdict(provenance)}).encode())

    def open(self) -> Sweep:
        if not self.spec.is_file():
            inside = sorted(str(path.parent) for path in self.path.glob("*/spec.yaml"))
            mend = f"Name one of: {', '.join(inside)}." if inside else "Name a folder such as results/sine-quick."
            raise InputError(f"{self.path} is not a sweep's folder: it has no spec.yaml. {mend}")
        plain = document.read(self.spec).plain()
        try:
            if plain["format"] > FORMAT_VERSION:
                raise InputError(f"{self.spec} has format {plain['format']}, too new to read. Upgrade tacl-sweeps.")
            provenance = Provenance(**plain["provenance"])
            return Sweep(self, Spec.from_plain(plain), provenance, RecordsFile(self.records, provenance.added_values))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{self.spec} is not as the sweep wrote it ({error!r}). Restore it from a copy.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = locks.acquire(self._lock, timeout=1)  # `status` holds it for an instant
        except filelock.Timeout:
            mend = "Wait for it or stop it, or choose another --output."
            if (marker := locks.marker(self._lock)).exists():
                mend += f" This file system has no flock to tell if that process has ended. If so, delete {marker}."
            raise InputError(f"{self.path} is being run by {self.owner()}. {mend}") from None
        with held:
            started = time.strftime("%Y-%m-%d %H:%M:%S")
            owner = f"process {os.getpid()} on {socket.gethostname()}, since {started}"
            write_atomically(self.path / ".owner", owner.encode())
            yield

    def owner(self) -> str | None:
        """Who is running this sweep now, if anyone."""
        try:
            with locks.acquire(self._lock, timeout=0):
                return None
        except filelock.Timeout:
            owner = self.path / ".owner"
            return owner.read_text() if owner.exists() else "another process"
        except OSError:  # a folder that we may only read
            return None


@dataclass(frozen=True)
class Sweep:
    """All that is known of a sweep. `spec` holds every learner that has run in it."""

    folder: SweepFolder
    spec: Spec
    provenance: Provenance
    records: RecordsFile

    @property
    def metric(self) -> Metric:
        return default_metric(self.provenance.loss, self.provenance.trivial_score)

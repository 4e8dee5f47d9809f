"""A sweep's folder: where its files are, how it is opened, and the lock that lets one process at a time run it."""

from __future__ import annotations

import hashlib
import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import filelock

from sweeps.host import locks
from sweeps.spec import LearnerSpec, document
from sweeps.spec.resolved import FORMAT_VERSION, Spec, without_stored_secrets
from sweeps.store import migrations
from sweeps.store.generated_files import GeneratedFiles, written_together
from sweeps.store.identity import RunIdentity
from sweeps.store.provenance import Environment, Provenance
from sweeps.store.records import Job, Records, RunRecord
from sweeps.store.records_file import RecordsFile
from tacl.catalog.saved_code import CodeVersion, SavedCode, learner_entry
from tacl.core import InputError, Metric, Traits, write_atomically
from tacl.core.files import partial_files

# The files of a sweep's folder that are rebuilt from its records, besides the report.
EXPORTS = ("runs.parquet", "scores.parquet", "curves.parquet", "matrix.parquet", "best.yaml")
COMPARED_SWEEPS = "tables/sweeps.csv"  # The table in a comparison's folder that has the ids of its sweeps.
FIGURES_OF_ROWS = ("predictions",)  # The report's figures that plot rows of the data.
# The report's page as it is uploaded. It links to no other file, and shows nothing of the rows of a user's data.
PAGE_FOR_MLFLOW = ".index-for-mlflow.html"


def file_name(label: str) -> str:
    """Return a safe file name for `label`. Different labels get names that differ by more than their case."""
    safe = re.sub(r"[^a-z0-9_+-]+", "_", label.lower())[:60]
    return safe if safe == label else f"{safe}-{hashlib.sha256(label.encode()).hexdigest()[:6]}"


def saved_code_path(code: CodeVersion, file: str) -> str:
    """Return where a sweep keeps one file of a version of user code, relative to its folder."""
    return f"code/{code.digest}/{file}"


@dataclass(frozen=True)
class SweepFolder:
    """The folder of one sweep, which need not exist yet."""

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
    def checkpoints(self) -> Path:
        return self.path / "snapshots"

    @property
    def faults(self) -> Path:
        return self.path / "faults.log"

    @property
    def generated(self) -> GeneratedFiles:
        """The files directly in the folder that a sweep writes again and again: spec.yaml and the exports."""
        return GeneratedFiles(self.path, _files_of_earlier_release)

    @property
    def _lock(self) -> Path:
        return self.path / ".lock"

    def saved_learner(self, job: Job) -> Path:
        return self._file_of_run("learners", job, ".safetensors")

    def log(self, job: Job) -> Path:
        """Return the file with what a run has printed, which exists only if it has printed something."""
        return self._file_of_run("logs", job, ".log")

    def write_spec(self, spec: Spec, provenance: Provenance) -> list[str]:
        """Write spec.yaml. Return a warning if the user had edited it, which says where their version now is."""
        spec = self.with_traits_and_saved_code(spec, provenance)
        plain = spec.to_plain(self.path) | {"provenance": asdict(provenance)}
        return self.generated.update({self.spec.name: document.dump(plain).encode()})

    def save_code(self, code: CodeVersion) -> None:
        """Keep a copy of a version of user code. One that is there stays, even if comments have changed since."""
        for file, content in code.files.items():
            path = self.path / saved_code_path(code, file)
            if not path.exists():
                write_atomically(path, content)

    def open(self) -> Sweep:
        """Read the spec and the records, in any released format. No user code is imported."""
        if not self.spec.is_file():
            inside = sorted(str(path.parent) for path in self.path.glob("*/spec.yaml"))
            hint = f"Name one of: {', '.join(inside)}." if inside else "Name a folder such as results/sine-quick."
            raise InputError(f"{self.path} is not a sweep's folder: it has no spec.yaml. {hint}")
        plain = document.read(self.spec).plain()
        try:
            if plain["format"] > FORMAT_VERSION:
                raise InputError(f"{self.spec} has format {plain['format']}, too new to read. Upgrade tacl-sweeps.")
            plain = without_stored_secrets(plain)
            spec = Spec.from_plain(plain, self.path)
            provenance = Provenance.from_plain(
                migrations.upgrade_provenance(plain["provenance"], plain["format"], spec)
            )
            spec = self.with_traits_and_saved_code(spec, provenance)
        except (KeyError, IndexError, TypeError, AttributeError) as error:
            raise InputError(f"{self.spec} is not as the sweep wrote it ({error!r}). Restore it from a copy.") from None
        records = RecordsFile(self.records, provenance.added_values)
        if plain["format"] < 3:
            provenance = migrations.with_affected_runs_stale(provenance, spec, records, self.path.parent)
        return Sweep(self, spec, provenance, records)

    def with_traits_and_saved_code(self, spec: Spec, provenance: Provenance) -> Spec:
        """Return `spec` with what the provenance knows of its code: each learner's traits, and the saved copies."""
        learners = {}
        paths = dict(provenance.benchmark_saved_code)
        for label, learner in spec.learners.items():
            revision = provenance.present_revision(label)
            learners[label] = replace(learner, traits=Traits(**revision.traits))
            for reference, path in revision.saved_code.items():
                # Learners that share a class have different versions of it if only some have run since an edit.
                if paths.setdefault(reference, path) != path:
                    paths[learner_entry(reference, label)] = path
        entries = {key: self.path / path for key, path in paths.items()}
        return replace(spec, learners=learners, saved_code=SavedCode(entries))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for this process, or raise an InputError that says who has it."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = locks.acquire(self._lock, timeout=1)  # `status` holds it for an instant.
        except filelock.Timeout:
            hint = "Wait for it or stop it, or choose another --output."
            if (marker := locks.marker(self._lock)).exists():
                hint += f" This file system has no flock to tell if that process has ended. If so, delete {marker}."
            raise InputError(f"{self.path} is being run by {self.owner()}. {hint}") from None
        with held:
            self._remove_partial_files()
            started = time.strftime("%Y-%m-%d %H:%M:%S")
            owner = f"process {os.getpid()} on {socket.gethostname()}, since {started}"
            write_atomically(self.path / ".owner", owner.encode())
            yield

    def owner(self) -> str | None:
        """Return the process that is running this sweep now, if there is one."""
        try:
            with locks.acquire(self._lock, timeout=0):
                return None
        except filelock.Timeout:
            owner = self.path / ".owner"
            return owner.read_text() if owner.exists() else "another process"
        except OSError:  # The folder may be read-only.
            return None

    def _file_of_run(self, folder: str, job: Job, suffix: str) -> Path:
        return self.path / folder / file_name(job.learner) / f"{job.stage}-config{job.config}-seed{job.seed}{suffix}"

    def _remove_partial_files(self) -> None:
        """Delete what a killed invocation left half written. Only the holder of the lock may call this."""
        with self.generated.locked():  # `report` writes the exports without the sweep's lock.
            subfolders = [*self.path.glob("learners/**"), *self.path.glob("logs/**"), *self.path.glob("code/**")]
            for folder in [self.path, *filter(Path.is_dir, subfolders)]:
                for path in partial_files(folder):
                    path.unlink(missing_ok=True)


def _files_of_earlier_release(folder: Path) -> list[str]:
    """Return the generated files in a sweep's folder that an earlier release wrote, which kept no list of them."""
    has_exports = (folder / "runs.parquet").exists()
    return ["spec.yaml", *(written_together(folder, EXPORTS) if has_exports else [])]


@dataclass(frozen=True)
class Sweep:
    """All that is stored of a sweep. `spec` holds every learner that has run in it."""

    folder: SweepFolder
    spec: Spec
    provenance: Provenance
    records: Records

    @property
    def metric(self) -> Metric:
        return self.provenance.metric

    def learner_identity(self, label: str) -> RunIdentity:
        """Return the identity that a learner's runs had in the last invocation."""
        return RunIdentity.of_learner(self.spec, self.provenance, label)

    def recorded_identity(self, run: RunRecord) -> RunIdentity:
        """Return the identity that a run was computed with, but for its values and seed."""
        revision = self.provenance.revisions[run.job.learner][self.records.config_of(run.job).revision]
        # A run may have resumed from a checkpoint that another sweep wrote to a shared `storage_path`.
        unknown = Environment("unknown", {}, run.device, self.spec.resources.threads)
        environment = self.provenance.environments.get(run.environment, unknown)
        return RunIdentity.of(self.spec, self.provenance, revision, replace(environment, device=run.device))

    def outdated_because(self, learner: LearnerSpec) -> list[str]:
        """Return the reasons why this release would not repeat the runs of the learner's present revision."""
        return self.provenance.present_revision(learner.label).outdated_because(self.spec, learner)

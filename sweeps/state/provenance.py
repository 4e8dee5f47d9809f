"""What a sweep's scores depend on besides its spec."""

import platform
import subprocess
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from tacl.core import LossName, Values

_PACKAGES = ["tacl-sweeps", "torch", "llvmlite", "numpy", "ray", "optuna", "mlflow", "pyarrow"]


@dataclass(frozen=True)
class Provenance:
    sweep_id: str
    profile: str
    loss: LossName
    trivial_score: float
    steps: int
    data: str  # a digest, or empty where the benchmark loads nothing
    data_notes: list[str]
    benchmark_code: list[str]  # digests of users' code
    learner_code: dict[str, list[str]]
    results_version: int
    versions: dict[str, str]
    commit: str | None  # as for a package's version, several are joined by "and"
    validation_data: str = ""  # a digest, which format 1 lacks
    # Settings that a later release added, with the defaults that the runs before it are read as having had.
    added_values: dict[str, Values] = field(default_factory=dict)  # by learner
    added_benchmark_values: Values = field(default_factory=dict)
    # For each learner, all that it has been in this folder, and which of those it is now.
    revisions: dict[str, list[Values]] = field(default_factory=dict)
    revision: dict[str, int] = field(default_factory=dict)


def package_versions() -> dict[str, str]:
    def version(package: str) -> str:
        try:
            return metadata.version(package)
        except metadata.PackageNotFoundError:
            return "not installed"

    return {"python": platform.python_version()} | {package: version(package) for package in _PACKAGES}


def commit_of(folder: Path) -> str | None:
    """The commit of the repository that holds `folder`, marked where files have changed since."""
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip() or None
    except (OSError, subprocess.TimeoutExpired):
        return None

"""What a sweep's scores depend on besides its spec: data, code and library versions. It is stored in spec.yaml."""

import platform
import subprocess
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any, Self

from sweeps.spec import LearnerSpec, Spec
from tacl.core import LossName, Metric, Values, default_metric
from tacl.core.metrics import METRICS, CustomMetric, default_metric_name

BENCHMARKS_NETWORK = "the benchmark's"  # A revision's `network`, where the learner names none.
# Formats 1 and 2 digested the bytes of user code, comments and all. This prefix marks such a digest.
BYTE_DIGEST = "bytes:"
_PACKAGES = ["tacl-sweeps", "torch", "llvmlite", "numpy", "ray", "optuna", "mlflow", "pyarrow"]

# By the text of a setting, the digest of the file or folder that it names, or None if it names none.
FileDigests = dict[str, str | None]


@dataclass(frozen=True)
class Revision:
    """One version of a learner. Only the runs of a learner's present revision count, and the others are stale.

    Attributes:
        method: The method's name, without the folders of any user code.
        network: The name of its network, likewise.
        code: A digest of each part that is user code.
        version: The last results version that changed what this learner computes.
        traits: The fields of the learner's `Traits`, so that a report needs no user code.
        files: The files that its settings name.
        opened_files: The other files of the user's that its runs have read or imported.
        saved_code: For each part that is user code, the path of its copy within the sweep's folder.
        superseded: Why this revision is stale even if its other fields still match, such as a changed data reader.
            It is empty otherwise.
        format: The format of the spec.yaml that first listed it.
    """

    method: str
    network: str
    code: list[str]
    version: int
    traits: Values
    format: int
    files: FileDigests = field(default_factory=dict)
    opened_files: FileDigests = field(default_factory=dict)
    saved_code: dict[str, str] = field(default_factory=dict)
    superseded: str = ""

    def outdated_because(self, spec: Spec, learner: LearnerSpec) -> list[str]:
        """Return the reasons why this release would not repeat the runs of this revision of `learner`."""
        reasons = [self.superseded] if self.superseded else []
        return reasons + [change.reason for change in spec.breaking_changes(learner, since=self.version)]


@dataclass(frozen=True)
class Environment:
    """The software and the kind of machine that a run was computed with.

    Attributes:
        tacl_code: A digest of the source of `tacl`, which researchers may edit in a checkout.
        packages: The versions of torch, NumPy, llvmlite and the packages that user code imports.
        device: "cpu" or "cuda".
        threads: How many threads torch used.
        raw_form: A digest of the names and units that a saved learner carries, if known.
    """

    tacl_code: str
    packages: dict[str, str]
    device: str
    threads: int
    raw_form: str | None = None


@dataclass(frozen=True)
class StoredMetric:
    """The metric that a search-space file names, described so that a report needs no user code.

    Attributes:
        key: Its name in the file, without the folders of any user code.
        name: Its name within a sentence.
        higher_is_better: Its direction.
        baseline: Its score for a predictor that has learned nothing.
        code: The digest of a custom metric, or nothing.
    """

    key: str
    name: str
    higher_is_better: bool
    baseline: float
    code: list[str]

    def as_metric(self) -> Metric:
        if self.code:
            return CustomMetric(self.baseline, self.name, self.higher_is_better)
        return METRICS[self.key](self.baseline)


@dataclass(frozen=True)
class SearchStream:
    """What is known of the stream that the search's runs get.

    Attributes:
        steps: The length of a run, with any pretraining.
        tasks: The number of tasks of the benchmark, also those beyond `first_tasks`. It is 0 for data with no tasks.
        baseline: The metric's baseline score there. That of the test runs would tell the search about their data.
        code: The digest of a custom benchmark that `tune_on` names, or nothing.
    """

    steps: int
    tasks: int
    baseline: float
    code: list[str]


@dataclass(frozen=True)
class Provenance:
    """All that a sweep notes about itself.

    Attributes:
        sweep_id: Finds the sweep's runs in MLflow.
        profile: The profile of the search-space file.
        loss: The benchmark's loss.
        trivial_score: The baseline score: chance, or that of a constant prediction.
        steps: The number of steps of a test run, without any pretraining.
        data: A digest of the arrays that test runs get, or "" if the benchmark loads none.
        validation_data: The same for the search's runs.
        data_notes: How the data was read.
        benchmark_code: The digest of a custom benchmark, or nothing.
        benchmark_files: The files that a custom benchmark's settings name, besides the data that it loads.
        benchmark_saved_code: The paths in the sweep's folder of the copies of a custom benchmark and metric.
        results_version: The results version of the release that last ran the sweep.
        versions: The version of each package. If invocations differed, they are joined by "and".
        commit: The git commit of the user's project, joined likewise.
        revisions: For each learner, all the revisions that it has had in this folder.
        revision: For each learner, the index of its present revision.
        environments: All the environments that runs were computed in, by id.
        environment: For each learner, the id of the environment of the last invocation.
        written_files: The named files that changed while the sweep ran. They are outputs, such as logs.
        added_values: For each revision, the settings that a later release added, with their defaults. Earlier configs
            are read as having had those.
        added_benchmark_values: The same for the benchmark.
        no_change_score: For a stream with no tasks, the score of predicting that each row has the target of the row
            before it. It is None until a sweep from an earlier release is resumed.
        chosen_metric: The metric that the file names, if it names one.
        majority_accuracy: If the classes are imbalanced, the accuracy of predicting each task's largest class.
        search_stream: The stream of the search. It is None if nothing is searched, and until a sweep from an earlier
            release is resumed.
    """

    sweep_id: str
    profile: str
    loss: LossName
    trivial_score: float
    steps: int
    data: str
    validation_data: str
    data_notes: list[str]
    benchmark_code: list[str]
    results_version: int
    versions: dict[str, str]
    commit: str | None
    revisions: dict[str, list[Revision]]
    revision: dict[str, int]
    environments: dict[str, Environment]
    environment: dict[str, str]
    benchmark_files: FileDigests = field(default_factory=dict)
    benchmark_saved_code: dict[str, str] = field(default_factory=dict)
    written_files: list[str] = field(default_factory=list)
    added_values: dict[str, Values] = field(default_factory=dict)
    added_benchmark_values: Values = field(default_factory=dict)
    no_change_score: float | None = None
    chosen_metric: StoredMetric | None = None
    majority_accuracy: float | None = None
    search_stream: SearchStream | None = None

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        """Invert `dataclasses.asdict`."""
        fields = dict(plain)
        fields["revisions"] = {
            label: [Revision(**revision) for revision in revisions] for label, revisions in plain["revisions"].items()
        }
        fields["environments"] = {name: Environment(**values) for name, values in plain["environments"].items()}
        if plain.get("chosen_metric"):
            fields["chosen_metric"] = StoredMetric(**plain["chosen_metric"])
        if plain.get("search_stream"):
            fields["search_stream"] = SearchStream(**plain["search_stream"])
        return cls(**fields)

    @property
    def metric(self) -> Metric:
        return self.chosen_metric.as_metric() if self.chosen_metric else default_metric(self.loss, self.trivial_score)

    @property
    def search_metric(self) -> Metric:
        """The metric with the baseline of the search's own stream."""
        return replace(self.metric, baseline=self.search_stream.baseline) if self.search_stream else self.metric

    @property
    def metric_key(self) -> str:
        """The metric as a search-space file names it, also where it is the default."""
        return self.chosen_metric.key if self.chosen_metric else default_metric_name(self.loss)

    def present_revision(self, label: str) -> Revision:
        return self.revisions[label][self.revision[label]]

    def present_environment(self, label: str) -> Environment:
        return self.environments[self.environment[label]]

    def added_values_of(self, label: str, revision: int) -> Values:
        return self.added_values.get(revision_name(label, revision), {})


def revision_name(label: str, revision: int) -> str:
    """Return the key of a learner's revision in `added_values`."""
    return f"{label} (revision {revision})" if revision else label


def package_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that a report lists."""
    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            versions[package] = "not installed"
    return versions


def commit_of(folder: Path) -> str | None:
    """Return the commit of the git repository that holds `folder`, with "-dirty" if files have changed since."""
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=10).stdout.strip() or None
    except (OSError, subprocess.TimeoutExpired):
        return None

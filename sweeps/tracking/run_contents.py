"""Describes the MLflow runs that hold a sweep's records, without calling MLflow.

There is a parent run for each config in each stage, a child of it for each seed, and one run for the report. Their
names, keys, versions, tags, params and metrics are stored, so changing one affects old sweeps.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal, NamedTuple

from sweeps.report.protocol import tuning_name
from sweeps.results import Results
from sweeps.results.diagnostics import diagnostic_curves
from sweeps.search.group import RunGroup
from sweeps.spec import Stage, split_of
from sweeps.store import Job, RunRecord, file_name
from sweeps.store.folder import EXPORTS
from sweeps.tracking.search_axes import config_params, search_scores
from tacl.experiment import Result

CurvePoint = tuple[str, int, float]  # The curve's name, the step and the value.

REPORT_KEY = "report"
ERROR_TAG = "error"
DIAGNOSTICS_PREFIX = "diagnostics/"  # It keeps a user's names apart from those of our metrics.
_MAX_ERROR_LENGTH = 4000
# A recovery from a blow-up would count as a large gain in these summaries.
_SUMMARIES_OF_CHANGE = ("forgetting", "backward_transfer", "forward_transfer")


class GroupKey(NamedTuple):
    """Names one config in one stage: a `Job` without its seed."""

    learner: str
    stage: Stage
    config: int

    @classmethod
    def of_job(cls, job: Job) -> GroupKey:
        return cls(job.learner, job.stage, job.config)

    @classmethod
    def of_group(cls, group: RunGroup) -> GroupKey:
        return cls(group.config.learner, group.stage, group.config.number)


@dataclass(frozen=True)
class RunContent:
    """What one MLflow run should hold.

    Attributes:
        key: Identifies the run within the sweep, so that it is found again after a crash.
        version: Changes when the curves or the artifacts do. A run with another version gets those again.
        name: The run's name in the UI.
        tags: The tags that are set once.
        started_at: When it started, as a Unix time.
        finished_at: When it ended, as a Unix time.
        status_tags: The tags that later runs or a changed spec can alter.
        params: Its params. MLflow never lets one change.
        metrics: Its metrics that are single numbers.
        curves: The points of its other metrics, each curve's in order.
        artifacts: The files and folders to upload.
        parent_key: The key of its parent run, if it has one.
        status: Its status in MLflow.
    """

    key: str
    version: str
    name: str
    tags: dict[str, str]
    started_at: float
    finished_at: float
    status_tags: dict[str, str] = field(default_factory=dict)
    params: dict[str, object] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    curves: list[CurvePoint] = field(default_factory=list)
    artifacts: list[Path] = field(default_factory=list)
    parent_key: str | None = None
    status: Literal["FINISHED", "FAILED"] = "FINISHED"


def milliseconds(seconds: float) -> int:
    """Return a Unix time in MLflow's unit."""
    return int(seconds * 1000)


class StatusTags:
    """The tags that say which runs count, for the sweep as it is at construction.

    `current` is "false" for a stale run, and otherwise "true". `winner` is only on the parent runs of the final stage:
    "current" for the learner's winner, and "earlier" for a config that was the winner before.
    """

    def __init__(self, results: Results) -> None:
        jobs = results.current()
        self._current = {run_key(GroupKey.of_job(job), seed) for job in jobs for seed in (None, job.seed)}
        self._finals = {run_key(GroupKey.of_job(job)) for job in results.records.runs if job.stage == "final"}

    def of(self, key: str) -> dict[str, str]:
        """Return the tags of the run with this `run_key`."""
        tags = {"current": _boolean_tag(key in self._current)}
        if key in self._finals:
            tags["winner"] = "current" if key in self._current else "earlier"
        return tags

    def added_to(self, content: RunContent) -> RunContent:
        return replace(content, status_tags=content.status_tags | self.of(content.key))


def run_key(key: GroupKey, seed: int | None = None) -> str:
    """Return the `RunContent.key` of a config's parent run or, given a seed, of that child run."""
    parent_key = f"{file_name(key.learner)}/{key.stage}/{key.config}"
    return parent_key if seed is None else f"{parent_key}/{seed}"


def config_content(results: Results, group: RunGroup, runs: Sequence[RunRecord]) -> RunContent:
    """Return the parent run of one config in one stage. `runs` are its recorded runs, failed ones included."""
    config = group.config
    name = f"{results.spec.learners[config.learner].title} #{config.number}"
    tags = _group_tags(results, group) | {"kind": "config", "origin": config.origin}
    if group.stage != "reference":
        tags["search_number"] = str(config.search_number)
    if not group.is_test:
        # A search's view selects by this tag, and the searches' scores are of different seeds.
        tags["search"] = file_name(config.learner) + (f"/{config.search_number}" if config.search_number else "")
    else:
        name += f" {group.stage}"
    ok_results = list(group.ok_results.values()) if group.complete else []
    return RunContent(
        key=run_key(GroupKey.of_group(group)),
        version=f"{group.state} {len(group.results)}/{len(group.seeds)}",
        name=name,
        tags=tags,
        status_tags={"state": group.state},
        started_at=min(run.started_at for run in runs),
        finished_at=max(run.finished_at for run in runs),
        params=config_params(results, config),
        metrics=search_scores(results, group) | _config_metrics(results, group),
        curves=[*_mean_curve_points(ok_results), *(median_diagnostics(group) if group.complete else ())],
        artifacts=_config_artifacts(results, group),
    )


def seed_content(results: Results, group: RunGroup, run: RunRecord) -> RunContent:
    """Return the child run of one seed."""
    metrics = {"seconds": run.seconds}
    if run.result:
        if run.status == "ok":  # A diverged run's record has the baseline score, which it did not measure.
            metrics["score"] = run.result.score
        costs = {"seconds_per_step": run.result.seconds_per_step, "state_bytes": run.result.state_bytes}
        metrics |= run.result.summaries | {name: cost for name, cost in costs.items() if cost is not None}
    tags = _group_tags(results, group) | {"kind": "seed"} | _file_tags(results, run.job)
    tags["search_number"] = str(results.spec.seeds.search_of(run.job.seed))
    if run.result and run.result.step_path:
        tags["step_path"] = run.result.step_path
    if run.result and run.result.divergence:
        tags["divergence"] = str(run.result.divergence)
    if run.error:
        tags[ERROR_TAG] = run.error[-_MAX_ERROR_LENGTH:]
    return RunContent(
        key=run_key(GroupKey.of_job(run.job), run.job.seed),
        version=run.status,
        name=f"seed {run.job.seed}",
        tags=tags,
        status_tags={"state": run.status, "node": run.node},
        started_at=run.started_at,
        finished_at=run.finished_at,
        params=config_params(results, group.config) | {"seed": run.job.seed},
        metrics=metrics,
        curves=[*_curve_points(run.result), *_diagnostic_points(run.result)] if run.result else [],
        parent_key=run_key(GroupKey.of_job(run.job)),
        status="FINISHED" if run.result else "FAILED",
    )


def report_content(results: Results) -> RunContent:
    """Return the run whose artifacts are the report, the spec and the tables. The report must have been written."""
    folder = results.folder
    paths = [folder.report, folder.spec, *(folder.path / name for name in EXPORTS)]
    written_at = (folder.report / "index.html").stat().st_mtime
    # The data's path is left out, because the data may move and a param can never change.
    settings = results.spec.settings_without_paths(has_data=True)
    return RunContent(
        key=REPORT_KEY,
        version=str(written_at),
        name="report",
        tags=sweep_tags(results) | {"kind": "report", "benchmark": results.spec.benchmark},
        started_at=written_at,
        finished_at=written_at,
        params={f"benchmark.{name}": value for name, value in settings.items()},
        artifacts=[path for path in paths if path.exists()],
    )


def _config_metrics(results: Results, group: RunGroup) -> dict[str, float]:
    """Return a config's statistics over its finished seeds."""
    scores = group.scores
    metrics = {}
    if scores and group.complete:
        if group.metric.compares_by_ratio:
            metrics["score_geo_mean"] = group.metric.average(scores)
        metrics["score_mean"] = fmean(scores)
        if len(scores) > 1:
            metrics["score_sd"] = stdev(scores)
        summaries = [result.summaries for result in group.ok_results.values()]
        left_out = _SUMMARIES_OF_CHANGE if group.blow_ups(results.spec.options.score == "adapted") else ()
        for name in summaries[0]:
            if name not in left_out and all(name in summary for summary in summaries):
                metrics[name] = fmean(summary[name] for summary in summaries)
    elif scores and group.dropped:
        # A mean over only some of the seeds is not comparable with `score_mean`, so it has another name.
        metrics["score_when_dropped"] = fmean(scores)
    return metrics | {"n": len(scores), "diverged": group.diverged}


def _config_artifacts(results: Results, group: RunGroup) -> list[Path]:
    """Return the first saved learner of a winner whose test runs are complete, and nothing for any other config."""
    if group.stage != "final" or not group.complete:
        return []
    paths = [results.folder.saved_learner(group.job(seed)) for seed in group.results]
    return [path for path in paths if path.exists()][:1]


def sweep_tags(results: Results) -> dict[str, str]:
    """Return the tags that all of a sweep's runs have."""
    provenance = results.provenance
    return {"sweep": results.folder.path.name, "sweep_id": provenance.sweep_id, "profile": provenance.profile}


def _group_tags(results: Results, group: RunGroup) -> dict[str, str]:
    """Return the tags that a config's parent run shares with its children."""
    tuning = {} if group.stage == "reference" else {"tune_on": tuning_name(results)}
    return (
        sweep_tags(results)
        | tuning
        | {
            "learner": group.config.learner,
            "stage": group.stage,
            "config": str(group.config.number),
            "split": split_of(group.stage),
            "score": results.spec.options.score,
            "metric": results.metric.name,
            "oracle": _boolean_tag(results.spec.learners[group.config.learner].traits.is_bound),
        }
    )


def _file_tags(results: Results, job: Job) -> dict[str, str]:
    """Return where a run's output and its saved learner are, starting from the folder that holds the sweep's."""
    folder = results.folder
    paths = {"log": folder.log(job), "saved_learner": folder.saved_learner(job)}
    return {name: path.relative_to(folder.path.parent).as_posix() for name, path in paths.items() if path.exists()}


def _boolean_tag(value: bool) -> str:
    return "true" if value else "false"


def _curve_points(result: Result) -> Iterator[CurvePoint]:
    """Yield the points of one run's curves. Missing values are left out."""
    curves = {
        "online_curve": zip(result.online_steps, result.online, strict=True),
        "replay_curve": enumerate(result.replay),
        "task_when_learned": enumerate(result.task_scores("learned")),
        "task_at_end": enumerate(result.task_scores("end")),
    }
    for name, curve in curves.items():
        for step, value in curve:
            if value is not None:
                yield name, step, value


def _diagnostic_points(result: Result) -> Iterator[CurvePoint]:
    for name in result.diagnostics:
        for step, value in result.diagnostic_points(name):
            if value is not None:
                yield DIAGNOSTICS_PREFIX + name, step, value


def median_diagnostics(group: RunGroup) -> Iterator[CurvePoint]:
    """Yield the points of the median of each diagnostic over a config's seeds."""
    for name, curve in diagnostic_curves(group).items():
        for step, median in zip(curve.steps, curve.medians, strict=True):
            yield DIAGNOSTICS_PREFIX + name, step, median


def _mean_curve_points(run_results: Sequence[Result]) -> Iterator[CurvePoint]:
    """Yield the mean over the runs of each point that all of them have.

    A run lacks a point whose value was not finite, and a mean over only the others would be too good.
    """
    curves = [{(name, step): value for name, step, value in _curve_points(result)} for result in run_results]
    for name, step in curves[0] if curves else []:
        if all((name, step) in curve for curve in curves):
            yield name, step, fmean(curve[name, step] for curve in curves)

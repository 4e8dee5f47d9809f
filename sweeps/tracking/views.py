"""What each MLflow run shows: a parent for each config, a child for each seed, and one run for the report."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, stdev

from sweeps.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import Range, Stage, split_of
from sweeps.store import Config, Job, RunRecord, Sweep, file_name
from tacl.experiment import Result

GroupKey = tuple[str, Stage, int]  # learner, stage, config
Point = tuple[str, int, float]  # metric, step, value


@dataclass(frozen=True)
class RunView:
    """`key` finds the run again after a crash, and `version` tells whether it is up to date."""

    key: str
    version: str
    name: str
    tags: dict[str, str]
    started_at: float
    finished_at: float
    params: dict[str, object] = field(default_factory=dict)
    points: list[Point] = field(default_factory=list)
    artifacts: list[Path] = field(default_factory=list)
    failed: bool = False


def config_view(sweep: Sweep, group: RunGroup, runs: Sequence[RunRecord]) -> RunView:
    config, results = group.config, list(group.results.values())
    points: list[Point] = []  # MLflow's comparison starts with the first of these
    if group.complete:  # a mean over some of the seeds would look like the others, and not be comparable
        points += [("score_mean", 0, group.mean), *_mean_curves(results)]
        points += [("score_sd", 0, stdev(group.scores))] if len(results) > 1 else []
    elif group.dropped and results:
        points.append(("score_when_dropped", 0, group.mean))
    points += [("n", 0, len(results)), ("diverged", 0, group.diverged)]
    saved = [sweep.folder.saved_learner(group.job(seed)) for seed in group.results] if group.stage == "final" else []
    tags = _tags(sweep, group) | {"kind": "config", "state": group.state, "origin": config.origin}
    return RunView(
        key=run_key(group.job(0)[:3]),
        version=f"{group.state} {len(results)}/{len(group.seeds)}",
        name=f"{_title(sweep, group)} #{config.number}" + ("" if group.stage == "search" else f" {group.stage}"),
        tags=tags,
        started_at=min(run.finished_at - run.seconds for run in runs),
        finished_at=max(run.finished_at for run in runs),
        params=_params(sweep, config),
        points=points,
        artifacts=[path for path in saved if path.exists()][:1] if group.complete else [],
    )


def seed_view(sweep: Sweep, group: RunGroup, run: RunRecord) -> RunView:
    points: list[Point] = [("seconds", 0, run.seconds)]
    if run.result:
        points += [("score", 0, run.result.score), *_curves(run.result)]
    tags = _tags(sweep, group) | {"kind": "seed", "state": run.status, "node": run.node}
    return RunView(
        key=run_key(run.job[:3], run.job.seed),
        version=run.status,
        name=f"seed {run.job.seed}",
        tags=tags | {"error": run.error[-4000:]} if run.error else tags,
        started_at=run.finished_at - run.seconds,
        finished_at=run.finished_at,
        params=_params(sweep, group.config) | {"seed": run.job.seed},
        points=points,
        failed=not run.result,
    )


def report_view(sweep: Sweep) -> RunView:
    folder = sweep.folder
    files = [folder.report, folder.spec, folder.path / "best.yaml", *sorted(folder.path.glob("*.parquet"))]
    written_at = (folder.report / "index.html").stat().st_mtime
    # A param can never change, and the data may move.
    params = {f"benchmark.{key}": value for key, value in sweep.spec.settings_besides_path(True).items()}
    tags = _sweep_tags(sweep) | {"kind": "report", "benchmark": sweep.spec.benchmark}
    return RunView(
        "report", str(written_at), "report", tags, written_at, written_at, params, [], [f for f in files if f.exists()]
    )


def standing(standings: Results) -> Callable[[GroupKey, int | None], dict[str, str]]:
    """For each run, the tags that later runs or another spec can change. A config's run has no seed."""
    current = standings.current()
    groups = {job[:3] for job in current}
    learners = standings.spec.learners.values()
    shown = {(g.config.learner, g.stage, g.config.number) for e in learners if (g := standings.final(e))}

    def tags(key: GroupKey, seed: int | None) -> dict[str, str]:
        found = {"current": str(key in groups if seed is None else Job(*key, seed) in current).lower()}
        return (
            found | {"winner": "current" if key in shown else "earlier"} if (key[1], seed) == ("final", None) else found
        )

    return tags


def _params(sweep: Sweep, config: Config) -> dict[str, object]:
    """Parallel coordinates have no log axis."""
    space = sweep.spec.learners[config.learner].space
    logs = (key for key, dimension in space.items() if isinstance(dimension, Range) and dimension.log)
    values = {key: value for key in logs if type(value := config.values.get(key)) in (int, float) and value}
    return config.values | {f"log10_{key}": round(math.log10(abs(value)), 4) for key, value in values.items()}


def run_key(key: GroupKey, seed: int | None = None) -> str:
    return f"{file_name(key[0])}/{key[1]}/{key[2]}" + f"/{seed}" * (seed is not None)


def _title(sweep: Sweep, group: RunGroup) -> str:
    return sweep.spec.learners[group.config.learner].title


def _sweep_tags(sweep: Sweep) -> dict[str, str]:
    provenance = sweep.provenance
    return {"sweep": sweep.folder.path.name, "sweep_id": provenance.sweep_id, "profile": provenance.profile}


def _tags(sweep: Sweep, group: RunGroup) -> dict[str, str]:
    return _sweep_tags(sweep) | {
        "learner": group.config.learner,
        "stage": group.stage,
        "config": str(group.config.number),
        "split": split_of(group.stage),
        "score": sweep.spec.options.score,
        "metric": sweep.metric.name,
        "oracle": str(sweep.spec.learners[group.config.learner].traits.is_bound).lower(),
    }


def _curves(result: Result) -> Iterator[Point]:
    curves = {
        "online_curve": zip(result.online_steps, result.online, strict=True),
        "replay_curve": enumerate(result.replay),
        "task_when_learned": enumerate(result.task_scores("learned")),
        "task_at_end": enumerate(result.task_scores("end")),
        **{name: [(0, value)] for name, value in result.summaries.items()},
    }
    yield from ((name, step, value) for name, curve in curves.items() for step, value in curve if value is not None)


def _mean_curves(results: Sequence[Result]) -> Iterator[Point]:
    """Only the points that every seed has, so that no mean is one over survivors."""
    curves = [{(name, step): value for name, step, value in _curves(result)} for result in results]
    for name, step in curves[0]:
        if all((name, step) in curve for curve in curves):
            yield name, step, fmean(curve[name, step] for curve in curves)

"""The MLflow runs of the kind "result": one for each learner, with its row of the main table and its median curves.

MLflow can't remove a metric or change a param. So a result whose numbers change gets a new run, and the earlier run
becomes stale.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sweeps.report import cells
from sweeps.report.line_styles import line_styles
from sweeps.report.main_table import NO_CHANGE_NAME
from sweeps.report.names import describe_values, entry_name, main_values
from sweeps.report.protocol import tuning_name
from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.results.entry import BUFFER_SETTINGS, Curve, Entry
from sweeps.store import file_name
from sweeps.store.identity import digest
from sweeps.tracking.run_contents import CurvePoint, RunContent, median_diagnostics, sweep_tags
from tacl.core import Metric, rounded
from tacl.experiment import Result

KEY_PREFIX = "result:"  # No learner's `file_name` has a colon.
_DIGITS = 4  # The UI's table shows every digit that it is given.
_DIGEST_LENGTH = 12


class _MedianCurve(NamedTuple):
    """How to get a curve's steps and its scores from a run's result."""

    steps: Callable[[Result], Sequence[int]]
    scores: Curve


# By the names of their metrics.
CURVES = {
    "online_median": _MedianCurve(lambda result: result.online_steps, lambda result: result.online),
    "relearning_median": _MedianCurve(lambda result: range(len(result.replay)), lambda result: result.replay),
}


def spread_metric(metric: Metric) -> str:
    """Return the name of the metric that holds the spread of the test seeds."""
    return "test_geo_sd" if metric.compares_by_ratio else "test_sd"


def result_contents(comparison: Comparison, with_unfinished: bool) -> Iterator[RunContent]:
    """Yield each learner's run, and one for the no-change baseline if the stream has that.

    Args:
        comparison: The sweep's entries.
        with_unfinished: Whether to include results that further runs would replace, such as the reference config of a
            learner whose search has not ended.
    """
    results = comparison.results
    includes_all = with_unfinished or results.complete
    for entry in _shown(comparison):
        if includes_all or (entry.is_main and results.is_complete(entry.learner)):
            yield _content(comparison, entry)
    if results.provenance.no_change_score is not None:
        yield _no_change_content(results, results.provenance.no_change_score)


def _shown(comparison: Comparison) -> list[Entry]:
    """Return one entry for each learner, and also a reference config if it beats them all."""
    return [entry for entry in comparison.by_rank if entry.is_main or entry is comparison.best]


def _no_change_content(results: Results, score: float) -> RunContent:
    written_at = results.folder.spec.stat().st_mtime
    return RunContent(
        key=f"{KEY_PREFIX}no change",
        version="1",
        name=NO_CHANGE_NAME,
        tags=sweep_tags(results) | {"kind": "result", "metric": results.metric.name},
        status_tags=_status_tags(results) | {"rank": "none", "verdict": "baseline"},
        started_at=written_at,
        finished_at=written_at,
        metrics={"test_score": float(rounded(score, _DIGITS))},
    )


def _status_tags(results: Results) -> dict[str, str]:
    """Return the tags that put a run into the views, under the name that the sweep's folder has now."""
    return {"current": "true", "sweep": results.folder.path.name}


def _content(comparison: Comparison, entry: Entry) -> RunContent:
    results, learner, group = comparison.results, entry.learner, entry.group
    metrics, curves = _metrics(comparison, entry), [*_median_curves(entry), *median_diagnostics(group)]
    values = main_values(entry) | {key: size for key, size in group.config.values.items() if key in BUFFER_SETTINGS}
    tags = sweep_tags(results) | {
        "kind": "result",
        "learner": learner.label,
        "metric": results.metric.name,
        "values": ("search 0: " if len(entry.parts) > 1 else "") + describe_values(values),
        "config_run": ", ".join(f"{learner.title} #{part.config.number} {part.stage}" for part in entry.parts),
        "tune_on": _tuned_on(results, entry),
        "mlflow.runColor": line_styles(results.spec.learners)[learner.label].color,
    }
    version = digest([tags["config_run"], tags["values"], metrics, curves])[:_DIGEST_LENGTH]
    finished_at = max(results.records.runs[part.job(seed)].finished_at for part in entry.parts for seed in part.costs)
    return RunContent(
        key=f"{KEY_PREFIX}{file_name(learner.label)}/{version}",
        version=version,
        name=entry_name(entry).proper,
        tags=tags,
        status_tags=_status_tags(results) | {"rank": _rank(comparison, entry), "verdict": _verdict(comparison, entry)},
        started_at=finished_at,
        finished_at=finished_at,
        params=dict(group.config.values),
        metrics=metrics,
        curves=curves,
    )


def _tuned_on(results: Results, entry: Entry) -> str:
    if entry.kind == "tuned":
        return tuning_name(results)
    streams = dict.fromkeys(search.stream.removeprefix("the ") for search in entry.learner.earlier_searches)
    return ", ".join(streams) or "not tuned"


def _metrics(comparison: Comparison, entry: Entry) -> dict[str, float]:
    metric, group = comparison.metric, entry.group
    measures = {}
    if group.average is not None:
        measures["test_score"] = group.average
    if interval := entry.interval():
        measures[spread_metric(metric)] = metric.spread(group.scores)
        measures["test_95_low"], measures["test_95_high"] = interval
    if comparison.context_reveals_task:
        for name, adapted in (("with_context", True), ("no_context", False)):
            if (mean := entry.mean_at_end(adapted)) is not None:
                measures[name] = mean
    if entry.seconds_per_step is not None:
        measures["seconds_per_step"] = entry.seconds_per_step
    counts: dict[str, float] = {"n": len(group.scores), "diverged": group.diverged}
    if entry.state_bytes is not None:
        counts["state_bytes"] = entry.state_bytes
    if comparison.units.are_searches:
        counts["searches"] = len(entry.unit_costs)
    return {name: float(rounded(value, _DIGITS)) for name, value in measures.items()} | counts


def _median_curves(entry: Entry) -> Iterator[CurvePoint]:
    for name, curve in CURVES.items():
        if entry.curves(curve.scores).size:
            _, medians, _ = entry.quartiles(curve.scores).tolist()
            for step, median in zip(curve.steps(entry.ok_runs[0]), medians, strict=True):
                if math.isfinite(median):
                    yield name, step, median


def _rank(comparison: Comparison, entry: Entry) -> str:
    """Return the rank among the learners as a tag, which sorts as text. "none" comes after all numbers."""
    shown = [other for other in _shown(comparison) if other in comparison.ranked]
    rank = comparison.rank(entry, among=shown)
    return "none" if rank is None else str(rank).zfill(len(str(len(shown))))


def _verdict(comparison: Comparison, entry: Entry) -> str:
    """Return a text such as "significantly worse (p = 0.008)"."""
    verdict, p = comparison.verdict(entry), comparison.p_against_best(entry)
    return verdict if p is None else f"{verdict} ({cells.describe_p(p)})"

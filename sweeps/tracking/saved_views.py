"""The views that a sweep's experiment offers in MLflow's UI, each with its filter, its columns and its charts.

MLflow has no API for them. Its UI stores a view as an experiment tag, in a format of its own, so a browser tests each.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sweeps.results import Results
from sweeps.spec import LearnerSpec
from sweeps.store import file_name
from sweeps.tracking import links
from sweeps.tracking.result_runs import CURVES, spread_metric
from sweeps.tracking.run_contents import DIAGNOSTICS_PREFIX
from sweeps.tracking.search_axes import axis_param, search_score_axis

_CURRENT_RESULTS = "tags.kind = 'result' and tags.current = 'true'"
_CHART_HEIGHT = 440  # in pixels
_MAX_DIAGNOSTIC_CHARTS = 24  # A view must fit into one experiment tag.
_SECTION = "sweep"
# The UI adds a chart of every other metric to the section with this name.
_OTHER_CHARTS = {"uuid": "others", "name": "Model metrics", "display": False, "isReordered": True}


@dataclass(frozen=True)
class SavedView:
    """One saved view.

    Attributes:
        id: Names the view in links.
        name: Its name in the UI's Views menu.
        filter: The search filter that selects its runs.
        order_by: The column that its runs are sorted by.
        columns: The columns of its table, from left to right, each with its width in pixels.
        charts: Its charts, in the UI's format. A view with charts opens on them.
        ascending: Whether the lowest value of `order_by` comes first.
    """

    id: str
    name: str
    filter: str
    order_by: str
    columns: dict[str, int]
    charts: list[dict[str, Any]] = field(default_factory=list)
    ascending: bool = True

    def link(self, experiment_id: str) -> str:
        return links.view_link(experiment_id, self.id, shows_charts=bool(self.charts))

    def state(self) -> str:
        """Return the view in the UI's format."""
        state: dict[str, Any] = {
            "searchFilter": self.filter,
            "orderByKey": self.order_by,
            "orderByAsc": self.ascending,
            "selectedColumns": list(self.columns),
            "columnOrder": list(self.columns),
            "columnWidths": self.columns,
            "runsHiddenMode": "SHOW_ALL",
        }
        if self.charts:
            section = {"uuid": _SECTION, "name": self.name, "display": True, "columns": 1, "cardHeight": _CHART_HEIGHT}
            state["compareRunSections"] = [section, _OTHER_CHARTS]
            state["compareRunCharts"] = [
                chart | {"uuid": f"chart-{index}", "metricSectionId": _SECTION}
                for index, chart in enumerate(self.charts)
            ]
            state["isAccordionReordered"] = True  # Otherwise the UI sorts the sections by name.
            state["runListHidden"] = True
        return json.dumps(state)


def saved_views(results: Results) -> list[SavedView]:
    """Return a sweep's views. The first is the main one."""
    searches = [search_view(results, learner) for learner in results.spec.learners.values() if learner.space]
    views = [results_view(results), curves_view(results), diagnostics_view(results), *searches, _sweeps_view()]
    return [view for view in views if view]


def results_view(results: Results) -> SavedView:
    return SavedView(links.RESULTS_VIEW, "Results", _CURRENT_RESULTS, _tag("rank"), _result_columns(results))


def curves_view(results: Results) -> SavedView:
    charts = [_line_chart(name, is_log=results.metric.compares_by_ratio) for name in CURVES]
    return SavedView(links.CURVES_VIEW, "Curves", _CURRENT_RESULTS, _tag("rank"), _result_columns(results), charts)


def diagnostics_view(results: Results) -> SavedView | None:
    """Return the view with a chart for each diagnostic of the test runs, if they have any."""
    measured = [run.result for run in results.current_runs() if run.job.is_test and run.result]
    names = dict.fromkeys(name for result in measured for name in result.diagnostics)
    charts = [_line_chart(DIAGNOSTICS_PREFIX + name, is_log=False) for name in list(names)[:_MAX_DIAGNOSTIC_CHARTS]]
    if not charts:
        return None
    return SavedView("diagnostics", "Diagnostics", _CURRENT_RESULTS, _tag("rank"), _result_columns(results), charts)


def search_view(results: Results, learner: LearnerSpec) -> SavedView:
    search = file_name(learner.label)  # A label may hold any quote, which a filter can't escape.
    chart = {
        "type": "PARALLEL",
        "selectedParams": [axis_param(name, dimension) for name, dimension in learner.space.items()],
        "selectedMetrics": [search_score_axis(results.metric)],
        "showAllRuns": True,
    }
    columns = {_metric("search_score"): 130, _metric("n"): 70, _tag("state"): 150}
    return SavedView(
        f"search-{search.replace('+', '.')}",  # The name of a tag can't have a plus sign.
        f"Search: {learner.proper_title}",
        f"tags.search = '{search}' and tags.current = 'true'",
        _metric("search_score"),
        columns | _params(learner.space),
        [chart],
        ascending=not results.metric.higher_is_better,
    )


def _sweeps_view() -> SavedView:
    # The sweeps may have different metrics. MLflow leaves out a column that no run has.
    columns = {_tag("sweep"): 260, _tag("metric"): 90, _metric("test_score"): 105}
    columns |= {_metric("test_sd"): 90, _metric("test_geo_sd"): 115, _tag("verdict"): 240, _tag("values"): 400}
    columns |= {_tag("tune_on"): 140, _metric("n"): 55, _metric("diverged"): 95}
    return SavedView(links.SWEEPS_VIEW, "Across sweeps", _CURRENT_RESULTS, _tag("learner"), columns)


def _result_columns(results: Results) -> dict[str, int]:
    """Return the columns of a learner's result. Those that matter most come first, since a laptop shows only five."""
    columns = {_metric("test_score"): 105, _metric(spread_metric(results.metric)): 115}
    columns |= {_tag("verdict"): 240, _tag("values"): 340}
    if results.provenance.loss == "cross_entropy" and not results.is_in_row_order:
        others = {"adapted": "with_context", "unadapted": "no_context"}
        columns |= {_metric(name): 120 for score, name in others.items() if score != results.spec.options.score}
    if results.spec.options.searches > 1:
        columns |= {_metric("test_95_low"): 115, _metric("test_95_high"): 115, _metric("searches"): 95}
    columns |= {_tag("tune_on"): 140, _metric("n"): 55, _metric("diverged"): 95}
    return columns | {_metric("seconds_per_step"): 150, _metric("state_bytes"): 120}


def _line_chart(metric: str, is_log: bool) -> dict[str, Any]:
    return {
        "type": "LINE",
        "metricKey": metric,
        "selectedMetricKeys": [metric],
        "xAxisKey": "step",
        "scaleType": "log" if is_log else "linear",
        "lineSmoothness": 0,
        "displayPoints": False,
    }


def _params(names: Iterable[str]) -> dict[str, int]:
    return {f"params.`{name}`": 130 for name in names}


def _metric(name: str) -> str:
    return f"metrics.`{name}`"


def _tag(name: str) -> str:
    return f"tags.`{name}`"

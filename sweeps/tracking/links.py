"""Builds the links into MLflow's UI. Each starts with "#", and follows the address of a server."""

import json
from collections.abc import Sequence
from urllib.parse import quote, urlencode

# The ids of the saved views that every sweep's experiment has. Links that users keep contain them.
RESULTS_VIEW = "results"
CURVES_VIEW = "curves"
SWEEPS_VIEW = "sweeps"

# The experiment tag that holds a saved view has this prefix before the view's id.
VIEW_TAG_PREFIX = "mlflow.sharedViewState."

# Without this, the UI opens in its mode for generative models.
_TRAINING_MODE = {"workflowType": "machine_learning"}


def view_link(experiment_id: str, view_id: str | None, shows_charts: bool = False) -> str:
    """Return the link to an experiment's runs, in a saved view or, with None, in MLflow's default one."""
    query = dict(_TRAINING_MODE)
    if view_id:
        query["viewStateShareKey"] = view_id
    if shows_charts:
        query["compareRunsMode"] = "CHART"
    return f"#/experiments/{experiment_id}/runs?{urlencode(query)}"


def sweeps_link(experiment_ids: Sequence[str]) -> str:
    """Return the link to the results of several experiments in one table."""
    query = {"experiments": json.dumps(experiment_ids, separators=(",", ":")), "viewStateShareKey": SWEEPS_VIEW}
    return f"#/compare-experiments/s?{urlencode(query | _TRAINING_MODE, quote_via=quote)}"


def artifact_link(experiment_id: str, run_id: str, path: str) -> str:
    """Return the link that shows one of a run's artifacts."""
    return f"#/experiments/{experiment_id}/runs/{run_id}/artifacts/{path}?{urlencode(_TRAINING_MODE)}"

"""Finds or creates the MLflow experiment of a sweep.

A team's server can hold many sweeps of the same name, so an experiment is identified by its tag `sweep_id`.
"""

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, RunTag, ViewType

from sweeps.results import Results
from sweeps.store import file_name
from sweeps.tracking.mlflow_store import MlflowStore

_RUNS_PER_PAGE = 1000


class ExperimentDeleted(Exception):
    """Somebody has deleted the sweep's experiment in MLflow. The message is the experiment's name."""


def sweep_filter(results: Results) -> str:
    """Return the MLflow search filter for the experiment or the runs of a sweep."""
    return f"tags.sweep_id = '{results.provenance.sweep_id}'"


def all_runs(client: MlflowClient, experiment: Experiment, search_filter: str) -> list[Run]:
    """Return all of an experiment's runs that match a filter, deleted ones included."""
    runs: list[Run] = []
    page_token = None
    while True:
        page = client.search_runs(
            [experiment.experiment_id], search_filter, ViewType.ALL, _RUNS_PER_PAGE, page_token=page_token
        )
        runs += page
        if not (page_token := page.token):
            return runs


def get_or_create_experiment(results: Results, client: MlflowClient, store: MlflowStore) -> Experiment:
    """Return the sweep's experiment, and create it if there is none.

    It is named after the sweep's folder. If another sweep has that name, one of the two gets its id appended: on a
    server the new one, and in an output folder's own store the earlier one, whose folder has been deleted or renamed.

    Raises:
        ExperimentDeleted: If it has been deleted. It is neither restored nor replaced.
    """
    name = results.folder.path.name
    if tagged := client.search_experiments(ViewType.ALL, filter_string=sweep_filter(results)):
        experiment: Experiment = tagged[0]
    elif (same_name := client.get_experiment_by_name(name)) is None:
        experiment = _create_experiment(name, results, client, store)
    elif client.search_runs([same_name.experiment_id], sweep_filter(results), ViewType.ALL, max_results=1):
        experiment = same_name  # Earlier releases did not always tag the experiment, but only its runs.
    elif store.server or same_name.lifecycle_stage == "deleted":
        experiment = _create_experiment(f"{name} ({results.provenance.sweep_id})", results, client, store)
    else:
        new_name = f"{name} ({same_name.tags.get('sweep_id', same_name.experiment_id)})"
        _retire_runs(client, same_name, "tags.winner = 'current'", {"winner": "earlier"})
        _retire_runs(client, same_name, "tags.kind = 'result'", {"sweep": new_name})
        client.rename_experiment(same_name.experiment_id, new_name)
        experiment = _create_experiment(name, results, client, store)
    if experiment.lifecycle_stage == "deleted":
        raise ExperimentDeleted(experiment.name)
    if not tagged:
        client.set_experiment_tag(experiment.experiment_id, "sweep_id", results.provenance.sweep_id)

    # Earlier releases let all the sweeps that had the same folder share an experiment.
    of_other_sweeps = f"tags.sweep_id != '{results.provenance.sweep_id}'"
    _retire_runs(client, experiment, f"{of_other_sweeps} and tags.winner = 'current'", {"winner": "earlier"})
    _retire_runs(client, experiment, f"{of_other_sweeps} and tags.current = 'true'", {"current": "false"})
    return experiment


def _retire_runs(client: MlflowClient, experiment: Experiment, search_filter: str, tags: dict[str, str]) -> None:
    """Set the tags that mark the runs of an earlier sweep."""
    for run in all_runs(client, experiment, search_filter):
        if run.info.lifecycle_stage != "deleted":
            client.log_batch(run.info.run_id, tags=[RunTag(name, value) for name, value in tags.items()])


def _create_experiment(name: str, results: Results, client: MlflowClient, store: MlflowStore) -> Experiment:
    artifact_location = (store.artifacts / file_name(name)).as_uri() if store.uses_own_artifacts else None
    # The second tag opens the experiment in the training view, not in the one for generative models.
    tags = {"sweep_id": results.provenance.sweep_id, "mlflow.experimentKind": "custom_model_development"}
    return client.get_experiment(client.create_experiment(name, artifact_location, tags))

"""Finds or creates the MLflow experiment of a sweep.

A team's server can hold many sweeps of the same name, so an experiment is identified by its tag `sweep_id`.
"""

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType

from sweeps.results import Results
from sweeps.store import file_name
from sweeps.tracking.mlflow_store import MlflowStore


class ExperimentDeleted(Exception):
    """Somebody has deleted the sweep's experiment in MLflow. The message is the experiment's name."""


def sweep_filter(results: Results) -> str:
    """Return the MLflow search filter for the experiment or the runs of a sweep."""
    return f"tags.sweep_id = '{results.provenance.sweep_id}'"


def get_or_create_experiment(results: Results, client: MlflowClient, store: MlflowStore) -> Experiment:
    """Return the sweep's experiment, and create it if there is none.

    It is named after the sweep's folder. If another sweep has that name, the sweep's id is appended.

    Raises:
        ExperimentDeleted: If it has been deleted. It is neither restored nor replaced.
    """
    name = results.folder.path.name
    if tagged := client.search_experiments(ViewType.ALL, filter_string=sweep_filter(results)):
        experiment: Experiment = tagged[0]
    elif (same_name := client.get_experiment_by_name(name)) is None:
        experiment = _create_experiment(name, results, client, store)
    elif _belongs_to_sweep(same_name, results, client, store):
        experiment = same_name
    else:
        experiment = _create_experiment(f"{name} ({results.provenance.sweep_id})", results, client, store)
    if experiment.lifecycle_stage == "deleted":
        raise ExperimentDeleted(experiment.name)
    return experiment


def _belongs_to_sweep(experiment: Experiment, results: Results, client: MlflowClient, store: MlflowStore) -> bool:
    """Return whether an experiment that has the sweep's name, but not its tag, is the sweep's all the same."""
    if not store.server and experiment.lifecycle_stage != "deleted":
        return True  # In an output folder's own store, only one sweep can have that name.
    # The first release tagged only the runs.
    return bool(client.search_runs([experiment.experiment_id], sweep_filter(results), ViewType.ALL, max_results=1))


def _create_experiment(name: str, results: Results, client: MlflowClient, store: MlflowStore) -> Experiment:
    artifact_location = (store.artifacts / file_name(name)).as_uri() if store.uses_own_artifacts else None
    # The second tag opens the experiment in the training view, not in the one for generative models.
    tags = {"sweep_id": results.provenance.sweep_id, "mlflow.experimentKind": "custom_model_development"}
    return client.get_experiment(client.create_experiment(name, artifact_location, tags))

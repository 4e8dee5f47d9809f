"""A sweep's experiment. A team's server holds many sweeps of one name, and what somebody has deleted stays deleted."""

from mlflow import MlflowClient
from mlflow.entities import Experiment, ViewType

from sweeps.store import Sweep, file_name
from sweeps.tracking.mlflow_store import MlflowStore


class ExperimentDeleted(Exception):
    """With its name."""


def experiment_of(sweep: Sweep, client: MlflowClient, store: MlflowStore) -> Experiment:
    sweep_id, name = sweep.provenance.sweep_id, sweep.folder.path.name
    ours = f"tags.sweep_id = '{sweep_id}'"
    found = next(iter(client.search_experiments(ViewType.ALL, filter_string=ours)), None)
    if not found and (namesake := client.get_experiment_by_name(name)):
        # In an output folder's own store a name is one folder's. The first release tagged runs, and no experiment.
        is_free = not store.server and namesake.lifecycle_stage != "deleted"
        if is_free or client.search_runs([namesake.experiment_id], ours, ViewType.ALL, max_results=1):
            found = namesake
        name = f"{name} ({sweep_id})"
    if not found:
        location = (store.artifacts / file_name(name)).as_uri() if store.uses_own_artifacts else None
        # The second tag opens the experiment in the training view, not in the one for generative models.
        tags = {"sweep_id": sweep_id, "mlflow.experimentKind": "custom_model_development"}
        found = client.get_experiment(client.create_experiment(name, location, tags))
    if found.lifecycle_stage == "deleted":
        raise ExperimentDeleted(found.name)
    return found

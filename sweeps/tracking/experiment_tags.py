"""Writes an experiment's description and saved views, but never over one that a user has edited in the UI.

Each text carries a digest of the rest of itself. If the two no longer match, the text is the user's.
"""

import json
import re
from collections.abc import Sequence

from mlflow import MlflowClient

from sweeps.store.identity import digest
from sweeps.tracking.links import VIEW_TAG_PREFIX
from sweeps.tracking.saved_views import SavedView

_DESCRIPTION_TAG = "mlflow.note.content"
_DIGEST_LENGTH = 12
_PLACEHOLDER = "0" * _DIGEST_LENGTH
_SIGNATURE = re.compile(rf"(?<=tacl-sweeps:)[0-9a-f]{{{_DIGEST_LENGTH}}}(?=\W*$)")


def write_experiment_tags(
    client: MlflowClient, experiment_id: str, description: str, views: Sequence[SavedView]
) -> None:
    """Bring the description and the views up to date, and remove the views that the sweep no longer has."""
    experiment = client.get_experiment(experiment_id)
    signature = f"tacl-sweeps:{_PLACEHOLDER}"
    texts = {_DESCRIPTION_TAG: f"{description}\n\n[//]: # ({signature})"}  # Markdown does not show a link's definition.
    for index, view in enumerate(views):
        created_at = (experiment.creation_time or 0) - index  # The UI lists the newest view first.
        envelope = {"name": view.name, "createdAt": created_at, "state": view.state(), "writtenBy": signature}
        texts[VIEW_TAG_PREFIX + view.id] = json.dumps(envelope)

    for name, text in texts.items():
        stored = experiment.tags.get(name)
        if stored != _signed(text) and (not stored or _is_unedited(stored)):
            client.set_experiment_tag(experiment_id, name, _signed(text))
    for name, stored in experiment.tags.items():
        if name not in texts and _is_unedited(stored):
            client.delete_experiment_tag(experiment_id, name)


def _signed(text: str) -> str:
    """Return a text with the right digest in its signature."""
    return _SIGNATURE.sub(digest(_SIGNATURE.sub(_PLACEHOLDER, text))[:_DIGEST_LENGTH], text)


def _is_unedited(text: str) -> bool:
    return bool(_SIGNATURE.search(text)) and _signed(text) == text

"""Adds many runs to the local SQLite store at once.

MLflow's client takes several transactions for each run, and builds an object for each point of a curve. It has no
call for more than one run, so this writes the rows itself. A test compares them with those that the client writes.
"""

import sqlite3
import uuid
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from mlflow.entities import Experiment
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH, MAX_TAG_VAL_LENGTH

from sweeps.tracking.run_contents import RunContent, milliseconds

_LOCK_TIMEOUT_SECONDS = 20  # as in MLflow


@dataclass(frozen=True)
class NewRun:
    """A run to insert: its content, all the tags that it is to have, and its id."""

    content: RunContent
    tags: dict[str, str]
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex)


def insert_runs(database: Path, experiment: Experiment, runs: Sequence[NewRun]) -> None:
    """Insert finished runs, without their artifacts. After a kill, the store has either all of them or none."""
    with closing(sqlite3.connect(database, timeout=_LOCK_TIMEOUT_SECONDS)) as connection, connection:
        for run in runs:
            _insert_run(connection, experiment, run)


def _insert_run(connection: sqlite3.Connection, experiment: Experiment, run: NewRun) -> None:
    content, run_id = run.content, run.run_id
    finished_at = milliseconds(content.finished_at)
    connection.execute(
        "INSERT INTO runs (run_uuid, name, status, start_time, end_time, artifact_uri, experiment_id, lifecycle_stage, "
        "user_id, source_type, source_name, entry_point_name, source_version) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, 'active', 'unknown', 'UNKNOWN', '', '', '')",
        (
            run_id,
            content.name,
            content.status,
            milliseconds(content.started_at),
            finished_at,
            f"{experiment.artifact_location}/{run_id}/artifacts",
            experiment.experiment_id,
        ),
    )
    tags = run.tags | {"mlflow.runName": content.name}
    connection.executemany(
        "INSERT INTO tags (run_uuid, key, value) VALUES (?, ?, ?)",
        [(run_id, name, value[:MAX_TAG_VAL_LENGTH]) for name, value in tags.items()],
    )
    connection.executemany(
        "INSERT INTO params (run_uuid, key, value) VALUES (?, ?, ?)",
        [(run_id, name, str(value)[:MAX_PARAM_VAL_LENGTH]) for name, value in content.params.items()],
    )
    points = [*((name, 0, value) for name, value in content.metrics.items()), *content.curves]
    last_points = {name: (name, step, value) for name, step, value in points}  # A curve's steps are in order.
    for table, rows in (("metrics", points), ("latest_metrics", last_points.values())):
        connection.executemany(
            f"INSERT INTO {table} (run_uuid, timestamp, is_nan, key, step, value) VALUES (?, ?, 0, ?, ?, ?)",
            [(run_id, finished_at, *point) for point in rows],
        )

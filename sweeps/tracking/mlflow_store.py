"""The MLflow store: a team's server, or the SQLite file that all sweeps of an output folder share."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sweeps.host import locks
from tacl.core import InputError

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # by default one call to a dead server takes four minutes
}
_ARTIFACTS = "mlartifacts"
_SECONDS_TO_CREATE = 100
_SECRETS = re.compile(r"://[^/:]*:(.*)@|[?&;](?:password|pwd|token)=([^&;]*)", re.IGNORECASE)


@dataclass(frozen=True)
class MlflowStore:
    output: Path
    server: str | None = None

    def __post_init__(self) -> None:
        if self.server and not re.match(r"(?!file:)[a-z][a-z0-9+]*://|databricks$", self.server):
            raise InputError("--tracking-uri must be a server or a database, such as http://mlflow.example:5000.")

    def __repr__(self) -> str:
        return self.redacted(self.server or str(self.database))

    @property
    def database(self) -> Path:
        return self.output / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.output / _ARTIFACTS

    @property
    def uses_own_artifacts(self) -> bool:
        """A server decides for itself where artifacts go."""
        return not (self.server or "").startswith(("http", "databricks"))

    def redacted(self, text: str) -> str:
        for secret in (found for match in _SECRETS.findall(self.server or "") for found in match if found):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text

    def prepared_uri(self) -> str:
        """The URI for a client, once the local database exists and knows where its artifacts now are."""
        if self.server:
            return self.server
        self.output.mkdir(parents=True, exist_ok=True)
        with locks.acquire(self.output / ".mlflow.lock", _SECONDS_TO_CREATE):
            if not self.database.exists():
                self._create()
        self._follow_move()
        return _sqlite_uri(self.database)

    def _create(self) -> None:
        """MLflow's migrations survive neither a second process nor a kill, so they run on a file of their own."""
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        for leftover in self.output.glob(".mlflow.partial*"):
            leftover.unlink()
        partial = self.output / ".mlflow.partial"
        SqlAlchemyStore(_sqlite_uri(partial), self.artifacts.as_uri()).engine.dispose()
        partial.replace(self.database)

    def _follow_move(self) -> None:
        """MLflow stores where artifacts are as absolute paths. Taking the write lock also tests that it is free."""
        with closing(sqlite3.connect(self.database, timeout=5, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            for experiment, old in connection.execute(
                "SELECT experiment_id, artifact_location FROM experiments"
            ).fetchall():
                _, ours, name = old.rpartition(f"/{_ARTIFACTS}/")
                if ours and old.startswith("file:") and old != (new := f"{self.artifacts.as_uri()}/{name}"):
                    connection.execute(
                        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new, experiment)
                    )
                    connection.execute(
                        "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) WHERE experiment_id = ?",
                        (new, len(old) + 1, experiment),
                    )
            connection.execute("COMMIT")


def _sqlite_uri(path: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()

"""Says where MLflow keeps its data: on a team's server, or in the SQLite file that an output folder's sweeps share."""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from sweeps.host import locks
from tacl.core import InputError
from tacl.core.uri_secrets import has_secret, redacted, redacted_uri

# Environment variables that keep MLflow from contacting other hosts, printing, and retrying for long.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",  # By default, one call to a dead server takes four minutes.
}
UI_HOST = "127.0.0.1"
DEFAULT_PORT = 5000

_MAX_ERROR_LENGTH = 200
_ARTIFACTS_FOLDER = "mlartifacts"
_PARTIAL_DATABASE = ".mlflow.partial"
_SQLITE_SUFFIXES = ("", "-journal", "-wal", "-shm")
_CREATE_TIMEOUT_SECONDS = 100  # How long to wait for another process that is creating the database.

# Any scheme but file:, or the word that MLflow takes for a Databricks workspace.
_SERVER_URI = re.compile(r"(?!file:)[a-z][a-z0-9+]*://|databricks$")


@dataclass(frozen=True)
class MlflowStore:
    """An MLflow tracking store. It prints as its location, with any secret hidden.

    Attributes:
        output: The output folder, which holds the sweeps' folders.
        server: The URI of an MLflow server or a database, or None for the SQLite file in `output`.
    """

    output: Path
    server: str | None = None

    def __post_init__(self) -> None:
        if self.server and not _SERVER_URI.match(self.server):
            raise InputError("--tracking-uri must be a server or a database, such as http://mlflow.example:5000.")
        if has_secret(str(self.output)):
            raise InputError("--output must be a folder, not a URI. For a server, use --tracking-uri.")

    def __repr__(self) -> str:
        return redacted_uri(self.server) if self.server else str(self.database)

    @property
    def database(self) -> Path:
        return self.output / "mlflow.db"

    @property
    def artifacts(self) -> Path:
        return self.output / _ARTIFACTS_FOLDER

    @property
    def uses_own_artifacts(self) -> bool:
        """Whether artifacts go to the output folder. An MLflow server, unlike a database, chooses a place itself."""
        return not (self.server or "").startswith(("http", "databricks"))

    def redacted(self, text: str) -> str:
        """Return `text` with asterisks in place of the secrets of the server's URI, and of any other."""
        return redacted(text, self.server or "")

    def describe_error(self, error: Exception) -> str:
        """Return an error of the store as one short line with no secret."""
        return " ".join(self.redacted(f"{type(error).__name__}: {error}").split())[:_MAX_ERROR_LENGTH]

    def ui_address(self, port: int = DEFAULT_PORT) -> str | None:
        """Return where a browser finds the store's UI, without any secret, or None if that is not known.

        For the local store, that is where `python -m sweeps ui` serves it.
        """
        if not self.server:
            return f"http://{UI_HOST}:{port}/"
        parts = urlsplit(self.server)
        if parts.scheme not in ("http", "https") or "@" in parts.path + parts.query + parts.fragment:
            return None
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}/"

    def prepared_uri(self) -> str:
        """Return the URI for an MLflow client.

        A local database is first created if it is missing, and updated if the output folder has moved.
        """
        if self.server:
            return self.server
        self.output.mkdir(parents=True, exist_ok=True)
        with locks.acquire(self.output / ".mlflow.lock", _CREATE_TIMEOUT_SECONDS):
            for suffix in _SQLITE_SUFFIXES:  # A killed process may have left these.
                (self.output / f"{_PARTIAL_DATABASE}{suffix}").unlink(missing_ok=True)
            if not self.database.exists():
                self._create_database()
        self._update_artifact_paths()
        return _sqlite_uri(self.database)

    def _create_database(self) -> None:
        """Create the database under a temporary name, and then rename it.

        MLflow's migrations leave a broken file if they are killed, or if a second process opens it meanwhile.
        """
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        partial = self.output / _PARTIAL_DATABASE
        SqlAlchemyStore(_sqlite_uri(partial), self.artifacts.as_uri()).engine.dispose()
        partial.replace(self.database)

    def _update_artifact_paths(self) -> None:
        """Point the artifact paths in the database, which are absolute, to where the output folder is.

        This takes the write lock even if nothing has moved, so a locked database raises `sqlite3.Error` here.
        """
        with closing(sqlite3.connect(self.database, timeout=5, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            experiments = connection.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall()
            for experiment_id, old_uri in experiments:
                _, separator, name = old_uri.rpartition(f"/{_ARTIFACTS_FOLDER}/")
                is_in_an_output_folder = bool(separator) and old_uri.startswith("file:")
                new_uri = f"{self.artifacts.as_uri()}/{name}"
                if is_in_an_output_folder and old_uri != new_uri:
                    connection.execute(
                        "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", (new_uri, experiment_id)
                    )
                    connection.execute(
                        "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) WHERE experiment_id = ?",
                        (new_uri, len(old_uri) + 1, experiment_id),
                    )
            connection.execute("COMMIT")


def _sqlite_uri(path: Path) -> str:
    """Return the URI of an SQLite file, with any special characters in its path escaped."""
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(path)).render_as_string()

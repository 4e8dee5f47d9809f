"""Decides what of a sweep may go to MLflow, which may be a team's server.

Everything that the mirror writes passes through here. No secret of a URI gets through, and no file that the user has
put into the sweep's folder. If the data is the user's, nothing that holds or may quote one of its rows does either.
What a run prints and the state of a custom learner may hold anything, so they never get through.
"""

import json
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sweeps.results import Results
from sweeps.spec import document
from sweeps.spec.resolved import without_stored_secrets
from sweeps.store import SweepFolder
from sweeps.store.folder import EXPORTS, FIGURES_OF_ROWS, PAGE_FOR_MLFLOW
from sweeps.store.generated_files import GeneratedFiles
from sweeps.tracking.run_contents import RunContent
from tacl.catalog.withheld_rows import withhold_rows
from tacl.core import InputError, saving
from tacl.core.uri_secrets import has_secret, redacted_data

_WITHHELD_ERROR = "The message may quote the data, so it is only in the sweep's records.jsonl."


def shareable_content(results: Results, content: RunContent) -> RunContent:
    """Return a run whose tags and params may be shared. Its artifacts must still pass through `staged`."""
    tags = redacted_data(content.tags)
    if "error" in tags and results.spec.has_user_data:
        tags["error"] = _WITHHELD_ERROR
    return replace(content, tags=tags, params=redacted_data(content.params))


@contextmanager
def staged(results: Results, artifact: Path) -> Iterator[Path]:
    """Yield a folder with what may be shared of one file or folder of a sweep, under its name. It may be empty."""
    staging = staging_folder(results.folder)
    try:
        staging.mkdir(exist_ok=True)
        for name, content in _shareable_files(results, artifact).items():
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).write_bytes(content)
        yield staging
    finally:
        clear_staging_folder(results.folder)


def staging_folder(folder: SweepFolder) -> Path:
    """Return where `staged` puts its files. The mirror's lock lets one process on each host use it."""
    return folder.path / f".upload-{socket.gethostname()}"


def clear_staging_folder(folder: SweepFolder) -> None:
    shutil.rmtree(staging_folder(folder), ignore_errors=True)


def _shareable_files(results: Results, artifact: Path) -> dict[str, bytes]:
    """Return the contents to upload for an artifact, by their paths. An artifact of an unknown kind has none."""
    folder, has_user_data = results.folder, results.spec.has_user_data
    if artifact == folder.report:
        return {f"{artifact.name}/{name}": content for name, content in _report(artifact, has_user_data).items()}
    if artifact == folder.spec:
        return {artifact.name: _spec(artifact, has_user_data)}
    if artifact.name in EXPORTS:
        return {name: content for name, content in folder.generated.unedited().items() if name == artifact.name}
    if artifact.suffix == ".safetensors":
        try:
            return _saved_learner(artifact, has_user_data)
        except InputError:  # Nothing shows what a damaged file holds.
            return {}
    return {}


def _report(folder: Path, has_user_data: bool) -> dict[str, bytes]:
    files = GeneratedFiles(folder).unedited()
    files.pop("index.html", None)
    if PAGE_FOR_MLFLOW in files:
        files["index.html"] = files.pop(PAGE_FOR_MLFLOW)
    if has_user_data:
        files = {name: content for name, content in files.items() if Path(name).stem not in FIGURES_OF_ROWS}
    return files


def _spec(path: Path, has_user_data: bool) -> bytes:
    plain = without_stored_secrets(document.read(path).plain())
    if has_user_data:
        plain["provenance"]["data_notes"] = []
    return document.dump(plain).encode()


def _saved_learner(path: Path, has_user_data: bool) -> dict[str, bytes]:
    content = path.read_bytes()
    header = saving.read_header("learner", content, str(path))
    if saving.is_custom_learner(header):
        return {}
    settings = header["values"]
    # Unpacking imports torch, which takes seconds.
    if not has_user_data and not has_secret(json.dumps(settings, indent=0)):
        return {path.name: content}
    header, tensors = saving.unpack("learner", content, str(path))
    header["values"] = redacted_data(settings)
    if has_user_data:
        header, tensors = withhold_rows(header, tensors)
    return {path.name: saving.pack("learner", header, tensors)}

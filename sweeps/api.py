"""Running a sweep from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeps.console.terminal import Terminal
from sweeps.host import machine
from sweeps.results import Results
from sweeps.spec import Node, Request
from sweeps.store import SweepFolder
from sweeps.tracking.mlflow_store import MlflowStore
from tacl.catalog.class_names import with_classes_named
from tacl.core import pyarrow

if TYPE_CHECKING:
    from sweeps.driver import Invocation

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class SweepResult:
    """`runs` and `scores` are the Parquet tables in `folder`. `best` holds each searched learner's winning values.

    With `vary`, `folder` holds the comparison, the tables have a column `sweep`, and `best` is by "sweep/learner".
    """

    folder: Path
    complete: bool
    runs: pyarrow.Table
    scores: pyarrow.Table
    best: dict[str, dict[str, Any]]


def run_sweep(
    file: StrPath | Mapping[str, Any],
    *,
    profile: str | None = None,
    learners: Sequence[str] = (),
    overrides: Mapping[str, Any] | None = None,
    output: StrPath = "results",
    address: str | None = None,
    tracking_uri: str | None = None,
    data_dir: StrPath | None = None,
    quiet: bool = False,
) -> SweepResult:
    """Do what `python -m sweeps.run` does. `overrides` maps dotted keys to values, as `--set` does.

    `file` may be a mapping with a file's keys, in which a class stands for its name, and a tuple for a + b.
    A Ray that the caller has started is used, and left running. Bad input raises `tacl.InputError`.
    """
    given = with_classes_named({"file": file, "overrides": overrides or {}})
    changes = [Node.of(value, "overrides", key) for key, value in given["overrides"].items()]
    chosen = [learners] if isinstance(learners, str) else learners
    tracking_uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
    source = Node.of(given["file"], "the mapping") if isinstance(file, Mapping) else Path(file)
    invocation = invoke(source, profile, chosen, changes, output, address, tracking_uri, data_dir, quiet)
    complete = invocation.run()
    parts = [_result(folder, complete) for folder in invocation.folders]
    return _joined(invocation.comparison, parts) if invocation.comparison else parts[0]


def _result(folder: SweepFolder, complete: bool) -> SweepResult:
    standings = Results.of(folder.open())
    winners = {label: standings.best(standings.searched(each)) for label, each in standings.spec.learners.items()}
    runs, scores = (pyarrow.parquet.read_table(folder.path / f"{name}.parquet") for name in ("runs", "scores"))
    return SweepResult(
        folder.path, complete, runs, scores, {label: g.config.values for label, g in winners.items() if g}
    )


def _joined(folder: Path, parts: list[SweepResult]) -> SweepResult:
    def stacked(name: str) -> pyarrow.Table:
        tables = [(getattr(part, name), part.folder.name) for part in parts]
        named = [table.append_column("sweep", pyarrow.repeat(sweep, len(table))) for table, sweep in tables]
        return pyarrow.concat_tables(named, promote_options="permissive")

    best = {f"{part.folder.name}/{label}": values for part in parts for label, values in part.best.items()}
    return SweepResult(folder, parts[0].complete, stacked("runs"), stacked("scores"), best)


def invoke(
    source: Path | Node,
    profile: str | None,
    learners: Sequence[str],
    changes: Sequence[Node],
    output: StrPath,
    address: str | None,
    tracking_uri: str | None,
    data_dir: StrPath | None,
    quiet: bool,
) -> Invocation:
    address = None if address == "local" else address or machine.cluster_address()
    request = Request.read(source, profile, changes, learners, on_cluster=bool(address) or machine.caller_has_cluster())
    store = MlflowStore(Path(output).expanduser().resolve(), tracking_uri or None)
    (terminal := Terminal(quiet)).say(request.heading)
    from sweeps.driver import Invocation  # Ray and Optuna are slow to import, so a mistake in the file comes first

    return Invocation(request, store, address, Path(data_dir).expanduser() if data_dir else None, terminal)

"""Running a sweep from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeps.console.terminal import Terminal
from sweeps.host import machine
from sweeps.search.standings import Standings
from sweeps.spec import Node, Request
from sweeps.tracking.store import Store
from tacl.core import pyarrow

if TYPE_CHECKING:
    from sweeps.driver import Driver

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class SweepResult:
    """`runs` and `scores` are the Parquet tables in `folder`. `best` holds each searched learner's winning values."""

    folder: Path
    complete: bool
    runs: pyarrow.Table
    scores: pyarrow.Table
    best: dict[str, dict[str, Any]]


def run_sweep(
    file: StrPath,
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

    A Ray that the caller has started is used, and left running. Bad input raises `tacl.InputError`.
    """
    changes = [Node.of(value, "overrides", key) for key, value in (overrides or {}).items()]
    chosen = [learners] if isinstance(learners, str) else learners
    tracking_uri = tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")
    driver = make_driver(file, profile, chosen, changes, output, address, tracking_uri, data_dir, quiet)
    complete, folder = driver.run(), driver.folder
    standings = Standings.of(folder.open())
    winners = {label: standings.best(standings.searched(each)) for label, each in standings.spec.learners.items()}
    runs, scores = (pyarrow.parquet.read_table(folder.path / f"{name}.parquet") for name in ("runs", "scores"))
    return SweepResult(
        folder.path, complete, runs, scores, {label: g.config.values for label, g in winners.items() if g}
    )


def make_driver(
    file: StrPath,
    profile: str | None,
    learners: Sequence[str],
    changes: Sequence[Node],
    output: StrPath,
    address: str | None,
    tracking_uri: str | None,
    data_dir: StrPath | None,
    quiet: bool,
) -> Driver:
    address = None if address == "local" else address or machine.cluster_address()
    request = Request.read(
        Path(file), profile, changes, learners, on_cluster=bool(address) or machine.caller_has_cluster()
    )
    store = Store(Path(output).expanduser().resolve(), tracking_uri or None)
    (terminal := Terminal(quiet)).say(request.heading)
    from sweeps.driver import Driver  # Ray and Optuna take seconds to import, so a mistake in the file comes first

    return Driver(request, store, address, Path(data_dir).expanduser() if data_dir else None, terminal)

"""The Python interface: `run_sweep` and `load_sweep`, and the `SweepResult` that they return."""

from __future__ import annotations

import csv
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sweeps.console.terminal import Terminal
from sweeps.host import machine
from sweeps.results import Results
from sweeps.spec import Node, Request, overlays
from sweeps.store import SweepFolder
from sweeps.store.folder import COMPARED_SWEEPS
from sweeps.tracking.mlflow_store import MlflowStore
from tacl.catalog.class_names import with_classes_named
from tacl.core import InputError, pyarrow, unknown

if TYPE_CHECKING:
    import optuna

    from sweeps.driver import Invocation

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class SweepResult:
    """The results of a sweep, as `run_sweep` and `load_sweep` return them.

    With `vary`, one result covers all the sweeps: both tables have a further column `sweep` with the name of each
    sweep's folder, and the keys of `best` have the form "sweep/learner".

    Attributes:
        folder: The sweep's folder, with its report and its Parquet files. With `vary`, the folder of the comparison.
        complete: Whether everything that was planned has finished. If not, the same call resumes the sweep.
        runs: The table in runs.parquet, with one row for each run: `learner`, `stage` ("search", "final" or
            "reference"), `config`, `seed`, `search`, `status`, `score`, each hyperparameter, and more. `score` is
            null for a run that diverged or failed. `runs.to_pandas()` gives a DataFrame.
        scores: The table in scores.parquet, with one row for each evaluation of a task in a run.
        best: The hyperparameters of the best config, both searched and fixed, by the learner's label. The best has
            the fewest diverged validation seeds, and then the best mean on the others, which for MSE is the geometric
            mean. A learner with nothing to search, or with no complete config that finished a seed, is left out.
            With `searches`, it is the winner of the first.
    """

    folder: Path
    complete: bool
    runs: pyarrow.Table
    scores: pyarrow.Table
    best: dict[str, dict[str, Any]]
    # The folder and the label of each learner that has a search, by a key like those of `best`.
    _searches: dict[str, tuple[SweepFolder, str]] = field(default_factory=dict, repr=False, compare=False)

    def study(self, label: str, search: int = 0) -> optuna.Study:
        """Return a learner's search as an Optuna study in memory, for Optuna's plots and importances.

        Each config that has a run and is not stale is one trial. Its value is its mean validation score, which for MSE
        is the geometric mean, and `best_trial` is the winner. A config that can't win, as one that racing has dropped,
        is an infeasible trial. One with no finished seed is a failed trial. A trial's `user_attrs` have its `config`,
        its `config_state`, its number `n` of finished seeds, and how many `diverged`.

        Args:
            label: The learner's label. With `vary` it has the form "sweep/learner".
            search: With `searches`, which of them, counting from 0.

        Raises:
            tacl.InputError: If the sweep has no such learner or search, or the learner has nothing to search.
        """
        from sweeps.results.study import study_of_search  # Optuna is slow to import.

        key = overlays.matching_label(label, self._searches)
        if key is None:
            raise InputError(f"A study needs a learner with a search: {unknown('learner', label, self._searches)}")
        folder, label = self._searches[key]
        results = Results.of(folder.open())
        if search not in results.spec.searches:
            raise InputError(f"There is no search {search!r}. Choose one from 0 to {results.spec.searches[-1]}.")
        return study_of_search(results, results.spec.learners[label], search)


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
    """Search each learner's hyperparameters, evaluate the winners on test seeds, and write a report.

    This does what `python -m sweeps.run` does. Calling it again with the same arguments resumes the sweep, and
    repeats no finished run. If you have started Ray yourself, the sweep uses it and leaves it running.

    Args:
        file: The path of a search-space file, or a mapping with the same keys. In a mapping, a class may replace its
            name, and a tuple such as `(MetaSGD, "bgd")` may replace a method "a+b". A mapping is named "sweep" unless
            it has a `name`, and its paths are relative to the current folder.
        profile: The profile of the file to run. The default is "quick" if the file has that profile and there is no
            GPU or cluster, and otherwise "full", which is the top level of the file.
        learners: The labels of the learners to run, in place of the file's `only`. By default the file decides.
        overrides: Values by dotted key, such as `{"benchmark.tasks": 3}`. Like `--set`, they apply after the profile.
        output: The folder for sweeps and their MLflow store. This sweep's folder in it is named NAME-PROFILE.
        address: The HOST:PORT of a running Ray cluster, or "local" to run on this machine. The default is the cluster
            in RAY_ADDRESS or the one that `ray up` made this machine the head of, and otherwise this machine.
        tracking_uri: The MLflow server to log to. The default is MLFLOW_TRACKING_URI, and otherwise an SQLite store
            in `output`.
        data_dir: The folder for public data sets such as MNIST. The default is TACL_DATA_DIR, and otherwise your
            cache folder.
        quiet: Don't print the plan, the progress or the results.

    Returns:
        The sweep's folder, its tables of runs and scores, and each learner's best hyperparameters.

    Raises:
        tacl.InputError: If the file, an argument or the data is invalid. The message names the cause and the fix.

    Examples:
        With nothing to search and one test seed, a sweep is a single run. To search the learning rate instead, give it
        a range such as `{"low": 1e-4, "high": 0.1, "log": True}`, and read the winner from `result.best["adam"]`.

        >>> import tempfile
        >>> from sweeps import run_sweep
        >>> sweep = {
        ...     "benchmark": {"name": "sine", "tasks": 2, "iterations": 3},
        ...     "learners": {"adam": {"lr": 0.01}},
        ...     "final_seeds": 1,
        ... }
        >>> with tempfile.TemporaryDirectory() as output:
        ...     result = run_sweep(sweep, output=output, address="local", quiet=True)
        >>> result.complete, result.folder.name
        (True, 'sweep-full')
        >>> result.runs.select(["learner", "lr", "status"]).to_pylist()
        [{'learner': 'adam', 'lr': 0.01, 'status': 'ok'}]
    """
    # One call for both arguments, so that different classes with the same name get different names.
    named = with_classes_named({"file": file, "overrides": overrides or {}})
    invocation = prepare_invocation(
        Node.of(named["file"], "the mapping") if isinstance(file, Mapping) else Path(file),
        profile=profile,
        learners=[learners] if isinstance(learners, str) else learners,
        assignments=[Node.of(value, "overrides", key) for key, value in named["overrides"].items()],
        output=output,
        address=address,
        tracking_uri=tracking_uri or os.environ.get("MLFLOW_TRACKING_URI"),
        data_dir=data_dir,
        quiet=quiet,
    )
    complete = invocation.run()
    results = [_read_result(folder, complete) for folder in invocation.folders]
    return _combine_results(invocation.comparison, results) if invocation.comparison else results[0]


def load_sweep(folder: StrPath) -> SweepResult:
    """Open a stored sweep, even one that is still running. This runs nothing, writes nothing and imports no user code.

    Args:
        folder: The sweep's folder, such as "results/sine-quick". The folder of a comparison gives one result for all
            its sweeps, as `run_sweep` does with `vary`. Those must be in folders beside it.

    Returns:
        The sweep's tables of runs and scores as its records now stand, and each learner's best hyperparameters.

    Raises:
        tacl.InputError: If the folder holds no sweep, or one from a newer release.
    """
    path = Path(folder).expanduser().resolve()
    if not (path / COMPARED_SWEEPS).is_file():
        return _read_result(SweepFolder(path))
    with (path / COMPARED_SWEEPS).open(encoding="utf-8-sig", newline="") as file:
        # The CSV file has an apostrophe before a name that a spreadsheet would take for a formula.
        names = [row["folder"].removeprefix("'") for row in csv.DictReader(file)]
    return _combine_results(path, [_read_result(SweepFolder(path.parent / name)) for name in names])


def prepare_invocation(
    source: Path | Node,
    *,
    profile: str | None,
    learners: Sequence[str],
    assignments: Sequence[Node],
    output: StrPath,
    address: str | None,
    tracking_uri: str | None,
    data_dir: StrPath | None,
    quiet: bool,
) -> Invocation:
    """Validate the arguments of `run_sweep` or of the command line, and return the sweeps, ready to run."""
    if address == "local":
        address = None
    elif not address:
        address = machine.cluster_address()
    on_cluster = bool(address) or machine.caller_has_cluster()
    request = Request.read(source, profile, assignments, learners, on_cluster)
    store = MlflowStore(Path(output).expanduser().resolve(), tracking_uri or None)
    terminal = Terminal(quiet)
    terminal.say(request.heading)

    # Ray and Optuna are slow to import, so any mistake in the file is reported first.
    from sweeps.driver import Invocation

    return Invocation(request, store, address, Path(data_dir).expanduser() if data_dir else None, terminal)


def _read_result(folder: SweepFolder, complete: bool | None = None) -> SweepResult:
    """Return a stored sweep. By default it is complete if every learner that has ever run in its folder is."""
    from sweeps.report.exports import Tables  # pyarrow is slow to import.

    results = Results.of(folder.open())
    best, searches = {}, {}
    for label, learner in results.spec.learners.items():
        if learner.space:
            searches[label] = folder, label
        if winner := results.best(results.searched(learner)):
            best[label] = winner.config.values
    tables = Tables(results)
    complete = results.complete if complete is None else complete
    return SweepResult(folder.path, complete, tables.runs(), tables.scores(), best, searches)


def _combine_results(comparison_folder: Path, results: list[SweepResult]) -> SweepResult:
    """Return one result for all the sweeps of a comparison."""
    from sweeps.report.exports import concatenate  # pyarrow is slow to import.

    runs = concatenate({result.folder.name: result.runs for result in results})
    scores = concatenate({result.folder.name: result.scores for result in results})
    best = {f"{result.folder.name}/{label}": values for result in results for label, values in result.best.items()}
    searches = {f"{result.folder.name}/{key}": value for result in results for key, value in result._searches.items()}
    complete = all(result.complete for result in results)
    return SweepResult(comparison_folder, complete, runs, scores, best, searches)

"""Exports a sweep for other tools: its records as Parquet tables, and its winners as a search-space file.

docs/formats.md describes the columns.
"""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sweeps.report.prose import finished_and_diverged
from sweeps.report.protocol import tuning_stream
from sweeps.results import Results
from sweeps.spec import EarlierSearch, LearnerSpec, TuneOn, document, split_of
from sweeps.spec.learner_spec import without_folders
from sweeps.store import Job
from tacl.core import Values
from tacl.experiment import Result

FORMAT_VERSION = 3

_JOB_COLUMNS = {"learner": pa.string(), "stage": pa.string(), "config": pa.int64(), "seed": pa.int64()}
_FLAG_COLUMNS = {"oracle": pa.bool_(), "current": pa.bool_(), "search": pa.int64()}
_RUN_COLUMNS = {
    **_JOB_COLUMNS,
    "status": pa.string(),
    "score": pa.float64(),
    "seconds": pa.float64(),
    "current": pa.bool_(),
    "config_state": pa.string(),
    "oracle": pa.bool_(),
    "search": pa.int64(),
}
_DETAIL_COLUMNS = {
    "seconds_per_step": pa.float64(),
    "step_path": pa.string(),
    "state_bytes": pa.int64(),
    "diverged_at_step": pa.int64(),
    "diverged_in": pa.string(),
    "last_finite_loss": pa.float64(),
}
_SCORE_COLUMNS = {
    **_JOB_COLUMNS,
    "task": pa.int64(),
    "moment": pa.string(),
    "split": pa.string(),
    "adapted": pa.bool_(),
    "score": pa.float64(),
    **_FLAG_COLUMNS,
}
_CURVE_COLUMNS = {**_JOB_COLUMNS, "curve": pa.string(), "step": pa.int64(), "score": pa.float64(), **_FLAG_COLUMNS}
_MATRIX_COLUMNS = {
    **_JOB_COLUMNS,
    "tasks_learned": pa.int64(),
    "task": pa.int64(),
    "score": pa.float64(),
    **_FLAG_COLUMNS,
}
_MAX_NAME_PREFIX = 40  # The characters of the folder's name that go into the name in best.yaml.


def write_exports(results: Results) -> list[str]:
    """Write the four Parquet files and best.yaml. Return a warning for each user's file that was renamed."""
    tables = Tables(results)
    builders = {"runs": tables.runs, "scores": tables.scores, "curves": tables.curves, "matrix": tables.matrix}
    files = {"best.yaml": best_file(results)}
    for name, build in builders.items():
        buffer = pa.BufferOutputStream()
        pq.write_table(build(), buffer)
        files[f"{name}.parquet"] = buffer.getvalue().to_pybytes()
    return results.folder.generated.update(files)


class Tables:
    """Builds the Parquet tables of a sweep from its records."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._runs = [run for job, run in sorted(results.records.runs.items()) if job.learner in results.spec.learners]
        self._results_by_job = {run.job: run.result for run in self._runs if run.result}
        self._states = {job: group.state for job, group in results.current().items()}
        self._metadata = {"tacl_format": str(FORMAT_VERSION), "metric": results.metric.name}

    def runs(self) -> pa.Table:
        """Return a row for each run, with a further column for each summary statistic and each hyperparameter."""
        rows = []
        for run in self._runs:
            # A diverged run's record has the baseline score, which a mean of this column must not take in.
            score = run.result.score if run.result and run.status == "ok" else None
            is_oracle, is_current, search = self._flags(run.job)
            outcome = (run.status, score, run.seconds, is_current, self._states.get(run.job), is_oracle, search)
            rows.append((*run.job, *outcome, *_details(run.result)))
        table = _table(_RUN_COLUMNS | _DETAIL_COLUMNS, rows)
        table = _with_columns(table, [run.result.summaries if run.result else {} for run in self._runs])
        table = _with_columns(table, [self._results.records.config_of(run.job).values for run in self._runs])
        return table.replace_schema_metadata(self._metadata)

    def scores(self) -> pa.Table:
        """Return a row for each score of a single task."""
        rows = [
            (*job, task, moment, split_of(job.stage), adapted, score, *self._flags(job))
            for job, result in self._results_by_job.items()
            for task, moment, adapted, score in result.scores
        ]
        return _table(_SCORE_COLUMNS, rows).replace_schema_metadata(self._metadata)

    def curves(self) -> pa.Table:
        """Return a row for each point of each curve. They are many, so it is built run by run."""
        tables = [_table(_CURVE_COLUMNS, [])]
        for job, result in self._results_by_job.items():
            points = [("online", step, score) for step, score in zip(result.online_steps, result.online, strict=True)]
            points += [("replay", step, score) for step, score in enumerate(result.replay)]
            for name in result.diagnostics:
                points += [(name, step, value) for step, value in result.diagnostic_points(name)]
            flags = self._flags(job)
            tables.append(_table(_CURVE_COLUMNS, [(*job, *point, *flags) for point in points]))
        return pa.concat_tables(tables).replace_schema_metadata(self._metadata)

    def matrix(self) -> pa.Table:
        """Return a row for each cell of each run's matrix of task scores."""
        rows = [
            (*job, tasks_learned, task, score, *self._flags(job))
            for job, result in self._results_by_job.items()
            for tasks_learned, scores in enumerate(result.matrix)
            for task, score in enumerate(scores)
        ]
        return _table(_MATRIX_COLUMNS, rows).replace_schema_metadata(self._metadata)

    def _flags(self, job: Job) -> tuple[bool, bool, int]:
        """Return the values of `_FLAG_COLUMNS`. `oracle` is true for every kind of upper bound."""
        spec = self._results.spec
        return spec.learners[job.learner].traits.is_bound, job in self._states, spec.seeds.search_of(job.seed)


def concatenate(tables_by_sweep: dict[str, pa.Table]) -> pa.Table:
    """Return the rows of all the tables, with a column `sweep` that says which one each row is from."""
    tables = [table.append_column("sweep", pa.repeat(name, len(table))) for name, table in tables_by_sweep.items()]
    types = defaultdict(set)
    for table in tables:
        for column in table.schema:
            types[column.name].add(column.type)
    # Learners may use one name for hyperparameters of different types.
    mixed = [name for name in types if len(types[name]) > 1]
    uniform = [table.select([name for name in table.column_names if name not in mixed]) for table in tables]
    joined = pa.concat_tables(uniform, promote_options="default")
    for name in mixed:
        parts = [table[name].to_pylist() if name in table.column_names else [None] * len(table) for table in tables]
        joined = joined.append_column(name, _column([value for part in parts for value in part]))
    return joined


def _details(result: Result | None) -> tuple[Any, ...]:
    """Return the values of `_DETAIL_COLUMNS`."""
    costs = (result.seconds_per_step, result.step_path, result.state_bytes) if result else (None, None, None)
    if result and (divergence := result.divergence):
        return *costs, divergence.step, divergence.tensor, divergence.last_finite_loss
    return *costs, None, None, None


def _table(types: dict[str, pa.DataType], rows: list[tuple[Any, ...]]) -> pa.Table:
    """Return a table whose columns have the given names and types, even if there are no rows."""
    columns = list(zip(*rows, strict=True)) if rows else [()] * len(types)
    return pa.table({name: pa.array(column, types[name]) for name, column in zip(types, columns, strict=True)})


def _with_columns(table: pa.Table, values_by_row: list[Values]) -> pa.Table:
    """Append a column for each key that any row has. A name that is taken gets the prefix "param_"."""
    for key in dict.fromkeys(key for values in values_by_row for key in values):
        name = f"param_{key}" if key in table.column_names else key
        table = table.append_column(name, _column([values.get(key) for values in values_by_row]))
    return table


def _column(values: list[Any]) -> pa.Array:
    """Return a column of the inferred type, or of JSON text if learners use one name for values of different types."""
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else json.dumps(value) for value in values])


def best_file(results: Results) -> bytes | None:
    """Return best.yaml, in which each learner is fixed to its best config. A search with no winner is left out.

    Of several searches it takes the first. They have different validation seeds, and to choose among them by their
    test scores would be tuning on test data.
    """
    folder = results.folder.path
    learners = {}
    comments = [f"# The best config of each learner in {folder.name}. Run it like any other file."]
    if results.spec.options.searches > 1:
        comments.append(f"# These are the winners of the first of {results.spec.options.searches} searches.")
    for label, learner in results.spec.learners.items():
        if best := results.best(results.searched(learner)):
            tuned_on = _origins(results, learner, best.config.values)
            learners[label] = replace(learner, fixed=best.config.values, space={}, reference=None, tuned_on=tuned_on)
            score = f"{results.metric.mean_name} validation {results.metric.name} {best.average:.4g}"
            comment = f"# {learner.title}: config {best.config.number}, {score} ({finished_and_diverged(best)})"
            comments.append(comment if results.is_complete(learner) else f"{comment}, best so far")
        elif not learner.space:
            learners[label] = learner

    if not learners:
        return None
    name, options = f"{folder.name[:_MAX_NAME_PREFIX]}-best", replace(results.spec.options, searches=1)
    spec = replace(results.spec, name=name, learners=learners, tune_on=TuneOn(), options=options)
    return "\n".join([*comments, document.dump(spec.to_plain(folder))]).encode()


def _origins(results: Results, learner: LearnerSpec, values: Values) -> tuple[EarlierSearch, ...]:
    """Describe the search that has chosen `values`, after the earlier ones that chose others of them."""
    origins = []
    for earlier in learner.tuned_on:
        if kept := {key: value for key, value in earlier.values.items() if key not in learner.space}:
            origins.append(replace(earlier, values=kept))
    if results.is_tuned(learner):
        configs = [config for config in results.configs_proposed(learner) if config.search_number == 0]
        tried = results.configs_run(learner, "search") & {config.number for config in configs}
        method, chosen = without_folders(learner.method), {key: values[key] for key in learner.space}
        origins.append(EarlierSearch(method, tuning_stream(results), results.folder.path.name, len(tried), chosen))
    return tuple(origins)

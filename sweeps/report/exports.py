"""The records as Parquet tables, and the winners as a search-space file."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from sweeps.results import Results
from sweeps.spec import document, split_of
from sweeps.store import Job, RunRecord, Sweep
from tacl.core import write_atomically

FORMAT_VERSION = 1

_WHO = {"learner": pa.string(), "stage": pa.string(), "config": pa.int64(), "seed": pa.int64()}
_RUNS = _WHO | {"status": pa.string(), "score": pa.float64(), "seconds": pa.float64()}
_RUNS |= {"current": pa.bool_(), "config_state": pa.string(), "oracle": pa.bool_()}
_SCORES = _WHO | {"task": pa.int64(), "moment": pa.string(), "split": pa.string(), "adapted": pa.bool_()}
_SCORES |= {"score": pa.float64(), "oracle": pa.bool_()}
_CURVES = _WHO | {"curve": pa.string(), "step": pa.int64(), "score": pa.float64(), "oracle": pa.bool_()}
_MATRIX = _WHO | {"tasks_learned": pa.int64(), "task": pa.int64(), "score": pa.float64(), "oracle": pa.bool_()}


def write_tables(sweep: Sweep) -> None:
    runs = [run for job, run in sorted(sweep.records.runs.items()) if job.learner in sweep.spec.learners]
    for name, build in {"runs": _runs, "scores": _scores, "curves": _curves, "matrix": _matrix}.items():
        metadata = {"tacl_format": str(FORMAT_VERSION), "metric": sweep.metric.name}
        pq.write_table(build(sweep, runs).replace_schema_metadata(metadata), sink := pa.BufferOutputStream())
        write_atomically(sweep.folder.path / f"{name}.parquet", sink.getvalue().to_pybytes())
    _write_best(sweep)


def _runs(sweep: Sweep, runs: list[RunRecord]) -> pa.Table:
    states = {job: group.state for job, group in Results.of(sweep).current().items()}
    rows = [
        (
            *run.job,
            run.status,
            run.result and run.result.score,
            run.seconds,
            run.job in states,
            states.get(run.job),
            _oracle(sweep, run.job),
        )
        for run in runs
    ]
    table = _table(_RUNS, rows)
    summaries = [run.result.summaries if run.result else {} for run in runs]
    for per_run in (summaries, [sweep.records.config_of(run.job).values for run in runs]):
        for key in dict.fromkeys(key for values in per_run for key in values):
            name = f"param_{key}" if key in table.column_names else key
            table = table.append_column(name, _column([values.get(key) for values in per_run]))
    return table


def _scores(sweep: Sweep, runs: list[RunRecord]) -> pa.Table:
    rows = [
        (*job, task, moment, split_of(job.stage), adapted, score, _oracle(sweep, job))
        for job, result in ((run.job, run.result) for run in runs if run.result)
        for task, moment, adapted, score in result.scores
    ]
    return _table(_SCORES, rows)


def _curves(sweep: Sweep, runs: list[RunRecord]) -> pa.Table:
    tables = [_table(_CURVES, [])]
    for job, result in ((run.job, run.result) for run in runs if run.result):
        points = [("online", *point) for point in zip(result.online_steps, result.online, strict=True)]
        points += [("replay", *point) for point in enumerate(result.replay)]
        tables.append(_table(_CURVES, [(*job, *point, _oracle(sweep, job)) for point in points]))
    return pa.concat_tables(tables)


def _matrix(sweep: Sweep, runs: list[RunRecord]) -> pa.Table:
    rows = [
        (*run.job, after, task, score, _oracle(sweep, run.job))
        for run in runs
        for after, scores in enumerate(run.result.matrix if run.result else [])
        for task, score in enumerate(scores)
    ]
    return _table(_MATRIX, rows)


def _oracle(sweep: Sweep, job: Job) -> bool:
    return sweep.spec.learners[job.learner].traits.is_bound


def _table(columns: dict[str, pa.DataType], rows: list[tuple[Any, ...]]) -> pa.Table:
    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    return pa.table(
        {name: pa.array(column, kind) for (name, kind), column in zip(columns.items(), values, strict=True)}
    )


def _column(values: list[Any]) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # learners use this name for values of different types
        return pa.array([None if value is None else json.dumps(value) for value in values])


def _write_best(sweep: Sweep) -> None:
    standings, path = Results.of(sweep), sweep.folder.path / "best.yaml"
    winners, notes = {}, [f"# The best config of each learner in {sweep.folder.path.name}. Run it like any other file."]
    for label, learner in sweep.spec.learners.items():
        if best := standings.best(standings.searched(learner)):
            winners[label] = replace(learner, fixed=best.config.values, space={}, reference=None)
            so_far = "" if standings.is_complete(learner) else ", best so far"
            notes.append(
                f"# {learner.title}: config {best.config.number}, "
                f"validation {standings.metric.name} {best.mean:.4g}{so_far}"
            )
        elif not learner.space:
            winners[label] = learner
    if not winners:
        path.unlink(missing_ok=True)
        return
    best_spec = replace(sweep.spec, name=f"{sweep.folder.path.name[:40]}-best", learners=winners)
    write_atomically(path, "\n".join([*notes, document.dump(best_spec.to_plain(sweep.folder.path))]).encode())

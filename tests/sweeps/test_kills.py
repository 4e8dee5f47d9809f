"""Two racing sweeps that share their runs, killed at seeded points: nothing is lost, and nothing counts twice."""

import random
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from sweeps.results import Results
from sweeps.search.racing import planned_runs
from sweeps.store import SweepFolder
from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import ETA, cli, finish, finished, mlflow_runs, new_run, seed_runs, start, stop, write_spec

SEEDS, FINAL_SEEDS = 3, 2
LONGEST_DELAY = {"start": 6, "record": 0.3, "mlflow": 0.3, "tables": 1}  # seconds after each event


def changed_at(path):
    return path.exists() and path.stat().st_mtime_ns


def tracked_count(output):
    with closing(sqlite3.connect(output / "mlflow.db", timeout=60)) as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


def killed_after(event, delay, file, output):
    """Says whether it was still running by then."""
    folder = output / f"{file.stem}-full"
    state = {
        "start": lambda: changed_at(folder / ".owner"),
        "record": lambda: len(seed_runs(folder)),
        "mlflow": lambda: tracked_count(output),
        "tables": lambda: changed_at(folder / "runs.parquet"),
    }[event]
    earlier, before, process = seed_runs(folder), state(), start("sweeps.run", file, "--output", output)
    while state() == before and process.poll() is None:
        time.sleep(0.02)
    time.sleep(delay)
    if was_running := process.poll() is None:
        stop(process, signal.SIGKILL)
    else:
        finish(process)
    assert seed_runs(folder)[: len(earlier)] == earlier
    return was_running


def assert_exactly_once(folder, configs):
    sweep, runs = SweepFolder(folder).open(), seed_runs(folder)
    assert Results.of(sweep).complete
    assert len({run.job for run in runs}) == len(runs)
    assert Counter(run.job.stage for run in runs) == {"search": planned_runs(configs, SEEDS), "final": FINAL_SEEDS}
    assert (
        len({each.values["eta"] for each in sweep.records.configs["bgd"]})
        == len(sweep.records.configs["bgd"])
        == configs
    )
    for run in runs:
        split, values = "validation" if run.job.stage == "search" else "test", sweep.records.config_of(run.job).values
        assert run.result.score == finished(new_run("bgd", seed=run.job.seed, split=split, **values)).score
    _, tracked = mlflow_runs(MlflowStore(folder.parent).prepared_uri(), folder.name)
    assert len({run.data.tags["mirror.key"] for run in tracked}) == len(tracked) == len(runs) + configs + 2
    assert {run.info.status for run in tracked} == {"FINISHED"}
    scores = sorted(run.data.metrics["score"] for run in tracked if run.data.tags["kind"] == "seed")
    assert scores == sorted(run.result.score for run in runs)


def kill_in_turns(events, output, rng, configs):
    """The two take turns, each finding what the other has left. Returns how many kills struck."""
    keys = {"learners": {"bgd": {"eta": ETA}}, "configs": configs, "seeds": SEEDS, "racing": True}
    files = [write_spec(output.parent, name, **keys) for name in ("first", "second")]
    struck = sum(
        killed_after(event, rng.uniform(0, LONGEST_DELAY[event]), files[turn % 2], output)
        for turn, event in enumerate(events)
    )
    for file in files:
        cli("sweeps.run", file, "--output", output)
        assert_exactly_once(output / f"{file.stem}-full", configs)
    assert any(run.reused_from for file in files for run in seed_runs(output / f"{file.stem}-full"))
    return struck


@pytest.mark.slow
def test_three_kills(output):
    assert kill_in_turns(["record", "record", "mlflow"], output, random.Random(0), configs=16) == 3


@pytest.mark.long
@pytest.mark.parametrize("seed", range(10))
def test_twenty_kills(output, seed):
    rng = random.Random(seed)
    events = [*rng.sample(["start"] * 6 + ["record"] * 7 + ["mlflow"] * 3, 16), "tables", "mlflow", "tables", "tables"]
    assert kill_in_turns(events, output, rng, configs=60) == 20

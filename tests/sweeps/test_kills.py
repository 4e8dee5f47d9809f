"""Kills two racing sweeps that share their runs at random moments, and checks that no run is lost or counted twice."""

import random
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from sweeps.results import Results
from sweeps.search.racing import Racing
from sweeps.search.scheduler import Budget
from sweeps.store import SweepFolder
from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import ETA, cli, finish, finished, mlflow_runs, new_run, seed_runs, start, stop, write_spec

SEEDS = 3
FINAL_SEEDS = 2
# The events that trigger a kill, and the most seconds that the kill may come after each.
MAX_DELAY = {"start": 6, "record": 0.3, "mlflow": 0.3, "tables": 1}


def modified_at(path):
    return path.exists() and path.stat().st_mtime_ns


def mlflow_run_count(output):
    with closing(sqlite3.connect(output / "mlflow.db", timeout=60)) as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


def kill_after(event, delay, file, output):
    """Start a sweep, and kill it `delay` seconds after `event`. Return whether it was still running by then."""
    folder = output / f"{file.stem}-full"
    observe = {
        "start": lambda: modified_at(folder / ".owner"),
        "record": lambda: len(seed_runs(folder)),
        "mlflow": lambda: mlflow_run_count(output),
        "tables": lambda: modified_at(folder / "runs.parquet"),
    }[event]
    earlier_runs = seed_runs(folder)
    observed_before = observe()
    process = start("sweeps.run", file, "--output", output)
    while observe() == observed_before and process.poll() is None:
        time.sleep(0.02)
    time.sleep(delay)
    was_running = process.poll() is None
    if was_running:
        stop(process, signal.SIGKILL)
    else:
        finish(process)
    assert seed_runs(folder)[: len(earlier_runs)] == earlier_runs
    return was_running


def assert_each_run_counts_once(folder, configs):
    """Check that the records and MLflow have every planned run exactly once, with the score of an undisturbed run."""
    sweep = SweepFolder(folder).open()
    runs = seed_runs(folder)
    assert Results.of(sweep).complete
    assert len({run.job for run in runs}) == len(runs)
    planned_runs = Racing(Budget(configs, SEEDS)).planned_runs
    assert Counter(run.job.stage for run in runs) == {"search": planned_runs, "final": FINAL_SEEDS}
    etas = [config.values["eta"] for config in sweep.records.configs["bgd"]]
    assert len(set(etas)) == len(etas) == configs
    for run in runs:
        split = "validation" if run.job.stage == "search" else "test"
        values = sweep.records.config_of(run.job).values
        assert run.result.score == finished(new_run("bgd", seed=run.job.seed, split=split, **values)).score

    _, tracked = mlflow_runs(MlflowStore(folder.parent).prepared_uri(), folder.name)
    others = ["the winner", "its result", "the report"]
    assert len({run.data.tags["mirror.key"] for run in tracked}) == len(tracked) == len(runs) + configs + len(others)
    assert {run.info.status for run in tracked} == {"FINISHED"}
    scores = sorted(run.data.metrics["score"] for run in tracked if "score" in run.data.metrics)
    assert scores == sorted(run.result.score for run in runs if run.status == "ok")


def kill_in_turns(events, output, rng, configs):
    """Start and kill the two sweeps in turns, once for each event, and then let both finish and check them.

    Return how many of the kills found their sweep still running.
    """
    keys = {"learners": {"bgd": {"eta": ETA}}, "configs": configs, "seeds": SEEDS, "racing": True}
    files = [write_spec(output.parent, name, **keys) for name in ("first", "second")]
    kills = 0
    for turn, event in enumerate(events):
        delay = rng.uniform(0, MAX_DELAY[event])
        if kill_after(event, delay, files[turn % 2], output):
            kills += 1
    for file in files:
        cli("sweeps.run", file, "--output", output)
        assert_each_run_counts_once(output / f"{file.stem}-full", configs)
    assert any(run.reused_from for file in files for run in seed_runs(output / f"{file.stem}-full"))
    return kills


@pytest.mark.slow
def test_no_run_is_lost_or_repeated_after_three_kills(output):
    assert kill_in_turns(["record", "record", "mlflow"], output, random.Random(0), configs=16) == 3


@pytest.mark.long
@pytest.mark.parametrize("seed", range(10))
def test_no_run_is_lost_or_repeated_after_twenty_kills(output, seed):
    rng = random.Random(seed)
    events = [*rng.sample(["start"] * 6 + ["record"] * 7 + ["mlflow"] * 3, 16), "tables", "mlflow", "tables", "tables"]
    assert kill_in_turns(events, output, rng, configs=60) == 20

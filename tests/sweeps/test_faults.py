"""Real processes, really killed."""

import os
import random
import re
import resource
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from sweeps.__main__ import app
from sweeps.state.folder import SweepFolder
from sweeps.tracking.store import Store
from tests.helpers import (
    ETA,
    TINY_SINE,
    cli,
    command_of,
    descendants,
    finish,
    finished,
    free_port,
    is_alive,
    mlflow_runs,
    mlflow_ui,
    new_run,
    seed_runs,
    start,
    wait_until,
    write_spec,
)

TROUBLED = f"{Path(__file__).with_name('troubled.py')}:Troubled"
KNOB = {"low": 0, "high": 0.1}


def stop(process, number):
    """As a terminal does it: to the whole group for Ctrl-C, and otherwise to the driver alone."""
    family = descendants(process)
    agents = [
        member for member in family if re.search(r"^ray::\w+Agent|^\S+ -u \S+(agent|main)\.py", command_of(member))
    ]
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    printed = finish(process, expect=-number if number == signal.SIGKILL else 130, timeout=60)
    if number == signal.SIGKILL:  # Ray's two idle agents take a minute to give up on their parent
        for agent in agents:
            with suppress(psutil.NoSuchProcess):
                agent.kill()
    wait_until(lambda: not any(map(is_alive, family)), seconds=120)
    return printed


def assert_exactly_once(output, configs, seeds):
    runs, sweep = seed_runs(output / "space-full"), SweepFolder(output / "space-full").open()
    assert len({run.job for run in runs}) == len(runs)
    assert Counter(run.job.stage for run in runs) == {"search": configs * seeds, "final": 2}
    assert (
        len({config.values["eta"] for config in sweep.records.configs["bgd"]})
        == len(sweep.records.configs["bgd"])
        == configs
    )
    _, tracked = mlflow_runs(Store(output).prepared_uri(), "space-full")
    assert len({run.data.tags["mirror.key"] for run in tracked}) == len(tracked) == len(runs) + configs + 2
    assert {run.info.status for run in tracked} == {"FINISHED"}
    assert all("score" in run.data.metrics for run in tracked if run.data.tags["kind"] == "seed")


def tracked_count(output):
    if not (output / "mlflow.db").exists():
        return 0
    with closing(sqlite3.connect(output / "mlflow.db", timeout=60)) as connection:
        return connection.execute("SELECT count(*) FROM runs").fetchone()[0]


def kill_at(moments, output, configs):
    """Each moment is an event to wait for, and a delay after it."""
    folder = output / "space-full"
    file = write_spec(output.parent, learners={"bgd": {"eta": ETA}}, configs=configs, seeds=3)
    events = {
        "start": lambda: (folder / ".owner").exists() and (folder / ".owner").stat().st_mtime_ns,
        "record": lambda: len(seed_runs(folder)),
        "mlflow": lambda: tracked_count(output),
        "tables": lambda: (folder / "runs.parquet").exists() and (folder / "runs.parquet").stat().st_mtime_ns,
    }
    for event, delay in moments:
        before, process = events[event](), start("sweeps.run", file, "--output", output)
        wait_until(lambda: events[event]() != before, process)  # noqa: B023
        time.sleep(delay)
        stop(process, signal.SIGKILL)
    cli("sweeps.run", file, "--output", output)
    assert_exactly_once(output, configs, 3)


def test_kill_9(output):
    kill_at([("record", 0.1), ("mlflow", 0), ("tables", 0)], output, configs=12)


@pytest.mark.slow
def test_kill_9_at_twenty_seeded_points(tmp_path):
    rng = random.Random(0)
    starting = [("start", rng.uniform(0, 8)) for _ in range(5)]
    working = [("record", rng.uniform(0, 0.3)) for _ in range(9)]
    ending = [(event, rng.uniform(0, 0.3)) for event in ("mlflow", "mlflow", "tables", "mlflow", "tables", "mlflow")]
    kill_at(starting + working + ending, tmp_path / "out", configs=100)


def test_signals_snapshots_and_a_second_start(tmp_path, output):
    benchmark = TINY_SINE | {"iterations": 2500}
    file = write_spec(
        tmp_path, benchmark=benchmark, learners={"bgd": {"samples": 2}}, final_seeds=1, snapshot_seconds=0.1
    )
    command, folder = ["run", str(file), "--output", str(output)], output / "space-full"
    for number in (signal.SIGINT, signal.SIGTERM):
        since, process = time.time(), start("sweeps", *command)
        wait_until(lambda: (folder / "spec.yaml").exists() and (folder / "spec.yaml").stat().st_mtime > since, process)  # noqa: B023
        second = CliRunner().invoke(app, command)
        assert second.exit_code == 2
        assert f"being run by process {process.pid}" in second.output
        assert "is running" in CliRunner().invoke(app, ["status", str(folder)]).output
        wait_until(lambda: any(p.stat().st_mtime > since for p in folder.glob("snapshots/*") if not p.suffix), process)  # noqa: B023
        printed = stop(process, number)
        assert "run the same command again" in printed
        assert "Traceback" not in printed
    cli("sweeps", *command)
    (run,) = seed_runs(folder)
    assert run.resumed_at_step > 0
    assert run.result == finished(new_run("bgd", benchmark, seed=1000, samples=2))
    assert not (folder / "snapshots").exists()


def test_racing_drops_configs_and_snapshots_go_to_the_storage_path(tmp_path, output):
    store, folder = tmp_path / "elsewhere", output / "space-full"
    file = write_spec(
        tmp_path,
        benchmark=TINY_SINE | {"tasks": 1, "iterations": 80},
        learners={"sgd": {"lr": {"choices": [0.02, 1e-6, 1e-7, 1e6]}}},
        configs=4,
        sampler="random",
        seeds=6,
        racing=True,
        configs_in_flight=1,
        snapshot_seconds=0.01,
        storage_path=str(store),
    )
    process = start("sweeps.run", file, "--output", output)
    wait_until(lambda: any(path.is_file() for path in store.rglob("*")), process)
    finish(process)
    runs = parquet.read_table(folder / "runs.parquet").to_pandas().query("stage == 'search'")
    states = dict(zip(runs["lr"], runs["config_state"], strict=True))
    assert (states[0.02], states[1e6]) == ("complete", "dropped: diverged")
    assert "dropped: worse" in states.values()
    assert len(runs) == 4 + 2 * 5
    _, tracked = mlflow_runs(Store(output).prepared_uri(), "space-full")
    configs = [
        run.data for run in tracked if (run.data.tags["kind"], run.data.tags.get("stage")) == ("config", "search")
    ]
    assert {float(config.params["lr"]): config.tags["state"] for config in configs} == states
    assert not any(path.is_file() for path in store.rglob("*"))


def test_troubled_learners_beside_another_sweep_with_mlflow_locked(tmp_path, output):
    troubles = {
        name: {"method": TROUBLED, "trouble": name, "knob": KNOB} for name in ("raises", "diverges", "dies once")
    }
    troubles["picky"] = {"method": TROUBLED, "trouble": "raises for most", "knob": KNOB}
    troubles["dies once"]["marker"] = str(tmp_path / "died")
    files = write_spec(tmp_path, learners=troubles, configs=6), write_spec(tmp_path, "other", learners={"adam": {}})
    with closing(sqlite3.connect(output / "mlflow.db")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        troubled, other = (start("sweeps.run", file, "--output", output) for file in files)
        printed_by_other = finish(other)
    assert printed_by_other.count("warning: MLflow") == 1
    assert "-m sweeps report" in printed_by_other
    printed = finish(troubled, expect=1)
    assert printed.count("Traceback") == printed.count("RuntimeError: the knob") == 1
    assert re.search(r"picky: \d+ runs failed, with no score. Their configs count as worse", printed)
    assert "every config diverged, so there is no winner" in printed
    assert "died. That seed will run again" in printed
    statuses = Counter((run.job.learner, run.status) for run in seed_runs(output / "space-full"))
    assert 5 <= statuses.pop(("raises", "failed")) <= 12
    assert min(statuses.pop(("picky", "ok")), statuses.pop(("picky", "failed"))) >= 2
    assert statuses == {("diverges", "diverged"): 12, ("dies once", "ok"): 14}
    cli("sweeps", "report", output / "other-full")
    assert len(mlflow_runs(Store(output).prepared_uri(), "other-full")[1]) == 4


def test_a_dead_server_is_filled_in_later_and_its_password_is_kept_secret(tmp_path, output):
    port = free_port()
    uri, env = f"http://ada:s3cret%21@127.0.0.1:{port}", {"no_proxy": "127.0.0.1"}
    file = write_spec(tmp_path, learners={"adam": {}})
    printed = cli("sweeps.run", file, "--output", tmp_path / "sweep", "--tracking-uri", uri, env=env)
    assert printed.count("warning: MLflow") == 1
    with mlflow_ui(output, port), pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        printed += cli("sweeps", "report", tmp_path / "sweep" / "space-full", "--tracking-uri", uri)
        client, runs = mlflow_runs(f"http://127.0.0.1:{port}", "space-full")
        (report,) = (run for run in runs if run.info.run_name == "report")
        assert "report/index.html" in [
            artifact.path for artifact in client.list_artifacts(report.info.run_id, "report")
        ]
    assert len(runs) == 4
    assert "s3cret" not in printed
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


def test_a_full_disk_leaves_readable_records(tmp_path, output):
    """Past the limit on a file's size, a write stops part way and then fails, as it does on a full disk."""
    file, folder = (
        write_spec(tmp_path, learners={"bgd": {"eta": ETA}}, configs=2000, sampler="random"),
        output / "space-full",
    )
    process = start("sweeps.run", file, "--output", output)
    wait_until(lambda: seed_runs(folder), process)
    limit = (folder / "records.jsonl").stat().st_size + 100_000
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
    printed = finish(process, expect=1)
    assert "the disk is full" in printed
    assert "Traceback" not in printed
    assert (folder / "records.jsonl").stat().st_size == limit
    assert f"{len(seed_runs(folder))}/4002" in CliRunner().invoke(app, ["status", str(folder)]).output


def test_resources_that_no_node_has_are_an_error(tmp_path, output):
    file = write_spec(tmp_path, learners={"adam": {}}, resources={"gpu": 1})
    assert "--set resources.gpu=0" in cli("sweeps.run", file, "--output", output, expect=2)

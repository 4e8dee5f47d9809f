"""Each fault is named with its cause, the rest goes on, and the exit status tells the truth."""

import os
import pty
import re
import resource
import select
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import boto3
import psutil
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from sweeps.__main__ import app
from sweeps.tracking.mlflow_store import MlflowStore
from tests.helpers import (
    ETA,
    TINY_SINE,
    TROUBLED,
    cli,
    descendants,
    finish,
    finished,
    is_alive,
    mlflow_runs,
    need,
    new_run,
    seed_runs,
    start,
    status_of,
    stop,
    wait_until,
    write_spec,
)

KNOB = {"low": 0, "high": 0.1}


@pytest.mark.long
def test_signals_snapshots_and_a_second_start(tmp_path, output):
    benchmark = TINY_SINE | {"iterations": 2500}
    file = write_spec(
        tmp_path, benchmark=benchmark, learners={"bgd": {"samples": 2}}, final_seeds=1, snapshot_seconds=0.1
    )
    command, folder = ["run", str(file), "--output", str(output)], output / "space-full"

    def wait_for(pattern, since, process):
        wait_until(
            lambda: any(p.stat().st_mtime > since for p in folder.glob(pattern) if p.suffix != ".partial"), process
        )

    for number in (signal.SIGINT, signal.SIGTERM):
        since, process = time.time(), start("sweeps", *command)
        wait_for("spec.yaml", since, process)
        second = CliRunner().invoke(app, command)
        assert second.exit_code == 2
        assert f"being run by process {process.pid}" in second.output
        assert "is running" in status_of(folder)
        wait_for("snapshots/*", since, process)
        printed = stop(process, number)
        assert "run the same command again" in printed
        assert "Traceback" not in printed
    since, (ssh, terminal) = time.time(), pty.openpty()

    def log_in():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
        os.login_tty(terminal)

    process = subprocess.Popen([sys.executable, "-m", "sweeps", *command], preexec_fn=log_in)
    os.close(terminal)
    while not any(path.stat().st_mtime > since for path in folder.glob("snapshots/*") if not path.suffix):
        if select.select([ssh], [], [], 0.05)[0]:
            os.read(ssh, 1 << 16)
    family = descendants(process)
    os.close(ssh)
    os.killpg(process.pid, signal.SIGHUP)  # as the shell passes it on
    assert process.wait(45) == 130
    wait_until(lambda: not any(map(is_alive, family)), seconds=45)
    cli("sweeps", *command)
    (run,) = seed_runs(folder)
    assert run.resumed_at_step > 0
    assert run.result == finished(new_run("bgd", benchmark, seed=1000, samples=2))
    assert not (folder / "snapshots").exists()


def test_racing_drops_configs_and_snapshots_go_to_the_storage_path_until_it_is_gone(tmp_path, output):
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
    store.rename(tmp_path / "unmounted")
    printed = finish(process)
    for text in (printed, status_of(folder)):
        assert len(re.findall("can't write snapshots: .*No such file or directory", text)) == 1
    runs = parquet.read_table(folder / "runs.parquet").to_pandas().query("stage == 'search'")
    states = dict(zip(runs["lr"], runs["config_state"], strict=True))
    assert (states[0.02], states[1e6]) == ("complete", "dropped: diverged")
    assert "dropped: worse" in states.values()
    assert len(runs) == 4 + 2 * 5
    _, tracked = mlflow_runs(MlflowStore(output).prepared_uri(), "space-full")
    configs = [
        run.data for run in tracked if (run.data.tags["kind"], run.data.tags.get("stage")) == ("config", "search")
    ]
    assert {float(config.params["lr"]): config.tags["state"] for config in configs} == states


@pytest.mark.long
def test_a_seed_goes_on_from_its_snapshot_on_s3(tmp_path, output, aws):
    (s3 := boto3.client("s3", "us-east-1")).create_bucket(Bucket="lab")
    benchmark, place = TINY_SINE | {"iterations": 1000}, f"s3://lab/sweeps?region=us-east-1&endpoint_override={aws}"
    file = write_spec(
        tmp_path,
        benchmark=benchmark,
        learners={"bgd": {"samples": 2}},
        final_seeds=1,
        snapshot_seconds=0.05,
        storage_path=place,
    )

    def checkpoints():
        return [
            each
            for each in s3.list_objects_v2(Bucket="lab").get("Contents", [])
            if re.fullmatch(r"sweeps/\w+", each["Key"])
        ]

    process = start("sweeps.run", file, "--output", output)
    wait_until(checkpoints, process)
    stop(process, signal.SIGKILL)
    assert "warning" not in cli("sweeps.run", file, "--output", output)
    (run,) = seed_runs(output / "space-full")
    assert run.resumed_at_step > 0
    assert run.result == finished(new_run("bgd", benchmark, seed=1000, samples=2))
    assert not checkpoints()


@pytest.mark.long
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
    assert len(mlflow_runs(MlflowStore(output).prepared_uri(), "other-full")[1]) == 4


def test_exits_crashes_and_errors_of_the_gpu_fail_their_own_learner_by_their_cause(tmp_path, output):
    troubles = {name: {"method": TROUBLED, "trouble": name} for name in ("exits", "segfaults", "has no kernel")}
    file, folder = write_spec(tmp_path, learners=troubles | {"adam": {}}, final_seeds=1), output / "space-full"
    printed = cli("sweeps.run", file, "--output", output, expect=1)
    errors = {run.job.learner: run.error for run in seed_runs(folder)}
    assert errors.pop("adam") == ""
    causes = {
        "exits": r"sys\.exit\(\)\s+SystemExit",
        "segfaults": r"Segmentation fault.\n.*troubled.py\", line \d+ in observe",
        "has no kernel": "CUDA error: no kernel image",
    }
    for learner, cause in causes.items():
        assert all(re.search(cause, text, re.DOTALL) for text in (errors[learner], printed, status_of(folder))), printed
    assert "memory" not in printed


@pytest.mark.long
def test_a_seed_that_hangs_is_named_and_ended_and_a_slow_one_is_not(tmp_path, output):
    learners = {
        "hangs": {"method": TROUBLED, "trouble": "hangs", "knob": {"choices": [0, 0.01]}},
        "slow": {"method": TROUBLED, "trouble": "is slow", "seconds": 12},
    }
    benchmark, folder = TINY_SINE | {"tasks": 1}, output / "space-full"
    file = write_spec(tmp_path, benchmark=benchmark, learners=learners, seeds=1, final_seeds=1, stall_seconds=10)
    printed = cli("sweeps.run", file, "--output", output)
    for text in (printed, status_of(folder)):
        assert re.search(r"hangs #\d, seed 0 has been silent for.*in in_a_worker.*It stalled", text, re.DOTALL), text
        assert "slow #" not in text
    statuses = Counter((run.job.learner, run.status) for run in seed_runs(folder))
    assert statuses == {("hangs", "ok"): 2, ("hangs", "failed"): 1, ("slow", "ok"): 1}


@pytest.mark.long
def test_a_seed_that_the_memory_monitor_kills_runs_again(tmp_path, output):
    """The threshold lies 3 GB above what is in use, and the seed takes up to 6 GB."""
    memory = psutil.virtual_memory()
    need(memory.available > 9e9, "9 GB of free memory")
    threshold = {"RAY_memory_usage_threshold": str((memory.total - memory.available + 3e9) / memory.total)}
    learner = {"method": TROUBLED, "trouble": "hoards once", "knob": 60, "marker": str(tmp_path / "hoarded")}
    file = write_spec(tmp_path, learners={"hoards": learner}, final_seeds=1)
    printed = cli("sweeps.run", file, "--output", output, env=threshold)
    assert "That seed will run again. Its node ran out of memory" in printed
    assert "ran out of memory" in status_of(output / "space-full")


@pytest.mark.long
def test_no_seed_runs_where_torch_cannot_use_the_gpu(tmp_path, output):
    file = write_spec(tmp_path, learners={"adam": {}}, resources={"gpu": 1})
    env = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "CUDA_VISIBLE_DEVICES": "99"}
    printed = cli("sweeps.run", file, "--output", output, env=env, expect=1)
    assert all("Check its NVIDIA driver" in text for text in (printed, status_of(output / "space-full")))
    assert "resources.gpu=0" in printed
    assert not seed_runs(output / "space-full")


@pytest.mark.long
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
    assert f"{len(seed_runs(folder))}/4002" in status_of(folder)


@pytest.mark.long
def test_resources_that_no_node_has_are_an_error(tmp_path, output):
    file = write_spec(tmp_path, learners={"adam": {}}, resources={"gpu": 1})
    assert "--set resources.gpu=0" in cli("sweeps.run", file, "--output", output, expect=2)

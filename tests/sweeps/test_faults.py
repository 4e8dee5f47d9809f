"""Real sweeps with faults: each is reported with its cause, the other runs continue, and the exit status is right."""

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


def has_written(folder, pattern, since):
    """Return whether a complete file that matches `pattern` has been written after the time `since`."""
    return any(path.stat().st_mtime > since for path in folder.glob(pattern) if path.suffix != ".partial")


def assert_a_second_start_is_rejected(command, folder, process):
    second = CliRunner().invoke(app, command)
    assert second.exit_code == 2
    assert f"being run by process {process.pid}" in second.output
    assert "is running" in status_of(folder)


def assert_a_signal_stops_it_cleanly(command, folder, signal_number):
    since = time.time()
    process = start("sweeps", *command)
    wait_until(lambda: has_written(folder, "spec.yaml", since), process)
    assert_a_second_start_is_rejected(command, folder, process)
    wait_until(lambda: has_written(folder, "snapshots/*", since), process)
    printed = stop(process, signal_number)
    assert "Run the same command again" in printed
    assert "Traceback" not in printed


def assert_a_dropped_ssh_connection_stops_it_cleanly(command, folder):
    since = time.time()
    ssh, terminal = pty.openpty()

    def log_in():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
        os.login_tty(terminal)

    process = subprocess.Popen([sys.executable, "-m", "sweeps", *command], preexec_fn=log_in)
    os.close(terminal)
    while not has_written(folder, "snapshots/*", since):
        if select.select([ssh], [], [], 0.05)[0]:
            os.read(ssh, 1 << 16)  # A full terminal would block the sweep.
    children = descendants(process)
    os.close(ssh)
    os.killpg(process.pid, signal.SIGHUP)  # As the shell passes it on.
    assert process.wait(45) == 130
    wait_until(lambda: not any(map(is_alive, children)), seconds=45)


@pytest.mark.long
def test_a_run_resumes_from_its_checkpoint_after_each_kind_of_interruption(tmp_path, output):
    benchmark = TINY_SINE | {"iterations": 2500}
    file = write_spec(
        tmp_path, benchmark=benchmark, learners={"bgd": {"samples": 2}}, final_seeds=1, snapshot_seconds=0.1
    )
    command = ["run", str(file), "--output", str(output)]
    folder = output / "space-full"

    assert_a_signal_stops_it_cleanly(command, folder, signal.SIGINT)
    assert_a_signal_stops_it_cleanly(command, folder, signal.SIGTERM)
    assert_a_dropped_ssh_connection_stops_it_cleanly(command, folder)

    cli("sweeps", *command)
    (run,) = seed_runs(folder)
    assert run.resumed_at_step > 0
    assert run.result == finished(new_run("bgd", benchmark, seed=1000, samples=2))
    assert not (folder / "snapshots").exists()


def test_a_racing_sweep_finishes_with_one_warning_when_its_storage_path_disappears(tmp_path, output):
    """This also checks racing from end to end, since another sweep for that would slow the suite."""
    storage = tmp_path / "elsewhere"
    folder = output / "space-full"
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
        storage_path=str(storage),
    )
    process = start("sweeps.run", file, "--output", output)
    wait_until(lambda: any(path.is_file() for path in storage.rglob("*")), process)
    storage.rename(tmp_path / "unmounted")
    printed = finish(process)
    for text in (printed, status_of(folder)):
        assert len(re.findall("can't write checkpoints: .*No such file or directory", text)) == 1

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
def test_a_killed_run_resumes_from_its_checkpoint_on_s3(tmp_path, output, aws):
    s3 = boto3.client("s3", "us-east-1")
    s3.create_bucket(Bucket="lab")
    benchmark = TINY_SINE | {"iterations": 1000}
    file = write_spec(
        tmp_path,
        benchmark=benchmark,
        learners={"bgd": {"samples": 2}},
        final_seeds=1,
        snapshot_seconds=0.05,
        storage_path=f"s3://lab/sweeps?region=us-east-1&endpoint_override={aws}",
    )

    def checkpoints():
        keys = [entry["Key"] for entry in s3.list_objects_v2(Bucket="lab").get("Contents", [])]
        return [key for key in keys if re.fullmatch(r"sweeps/\w+", key)]

    process = start("sweeps.run", file, "--output", output)
    wait_until(checkpoints, process)
    stop(process, signal.SIGKILL)
    assert "warning" not in cli("sweeps.run", file, "--output", output)
    (run,) = seed_runs(output / "space-full")
    assert run.resumed_at_step > 0
    assert run.result == finished(new_run("bgd", benchmark, seed=1000, samples=2))
    assert not checkpoints()


@pytest.mark.long
def test_failing_learners_and_a_locked_mlflow_store_stop_neither_of_two_concurrent_sweeps(tmp_path, output):
    learners = {
        name: {"method": TROUBLED, "trouble": name, "knob": KNOB} for name in ("raises", "diverges", "dies once")
    }
    learners["picky"] = {"method": TROUBLED, "trouble": "raises for most", "knob": KNOB}
    learners["dies once"]["marker"] = str(tmp_path / "died")
    troubled_file = write_spec(tmp_path, learners=learners, configs=6)
    other_file = write_spec(tmp_path, "other", learners={"adam": {}})

    with closing(sqlite3.connect(output / "mlflow.db")) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        troubled = start("sweeps.run", troubled_file, "--output", output)
        other = start("sweeps.run", other_file, "--output", output)
        printed_by_other = finish(other)
    assert printed_by_other.count("warning: MLflow") == 1
    assert "-m sweeps report" in printed_by_other

    printed = finish(troubled, expect=1)
    assert printed.count("Traceback") == printed.count("RuntimeError: the knob") == 1
    assert re.search(r"picky: \d+ runs failed, with no score. Their configs count as worse", printed)
    assert "every config diverged, so there is no winner" in printed
    assert "died. That run will be repeated" in printed
    statuses = Counter((run.job.learner, run.status) for run in seed_runs(output / "space-full"))
    assert 5 <= statuses.pop(("raises", "failed")) <= 12
    assert min(statuses.pop(("picky", "ok")), statuses.pop(("picky", "failed"))) >= 2
    assert statuses == {("diverges", "diverged"): 12, ("dies once", "ok"): 14}

    cli("sweeps", "report", output / "other-full")
    assert len(mlflow_runs(MlflowStore(output).prepared_uri(), "other-full")[1]) == 5


@pytest.mark.slow
def test_an_exit_a_crash_and_a_gpu_error_each_fail_only_their_learner_and_name_their_cause(tmp_path, output):
    learners = {name: {"method": TROUBLED, "trouble": name} for name in ("exits", "segfaults", "has no kernel")}
    file = write_spec(tmp_path, learners=learners | {"adam": {}}, final_seeds=1)
    folder = output / "space-full"
    printed = cli("sweeps.run", file, "--output", output, expect=1)
    errors = {run.job.learner: run.error for run in seed_runs(folder)}
    assert errors.pop("adam") == ""
    failures = {run.job.learner: run.failure for run in seed_runs(folder)}
    assert failures == {"adam": None, "exits": "exception", "segfaults": "worker", "has no kernel": "worker"}
    causes = {
        "exits": r"sys\.exit\(\)\s+SystemExit",
        "segfaults": r"Segmentation fault.\n.*troubled.py\", line \d+ in observe",
        "has no kernel": "CUDA error: no kernel image",
    }
    for learner, cause in causes.items():
        assert all(re.search(cause, text, re.DOTALL) for text in (errors[learner], printed, status_of(folder))), printed
    assert "memory" not in printed


@pytest.mark.long
def test_a_run_that_hangs_is_reported_and_killed_and_a_slow_one_is_not(tmp_path, output):
    learners = {
        "hangs": {"method": TROUBLED, "trouble": "hangs", "knob": {"choices": [0, 0.01]}},
        "slow": {"method": TROUBLED, "trouble": "is slow", "seconds": 12},
    }
    benchmark = TINY_SINE | {"tasks": 1}
    folder = output / "space-full"
    file = write_spec(tmp_path, benchmark=benchmark, learners=learners, seeds=1, final_seeds=1, stall_seconds=10)
    printed = cli("sweeps.run", file, "--output", output)
    warning_then_stall = r"hangs #\d, seed 0 has sent no heartbeat for.*in misbehave_in_worker.*The run stalled"
    for text in (printed, status_of(folder)):
        assert re.search(warning_then_stall, text, re.DOTALL), text
        assert "slow #" not in text
    statuses = Counter((run.job.learner, run.status) for run in seed_runs(folder))
    assert statuses == {("hangs", "ok"): 2, ("hangs", "failed"): 1, ("slow", "ok"): 1}
    assert [run.failure for run in seed_runs(folder) if run.failure] == ["stall"]


@pytest.mark.long
def test_a_run_that_rays_memory_monitor_kills_is_repeated(tmp_path, output):
    """The threshold is 3 GB above the memory in use, and the run takes up to 6 GB."""
    memory = psutil.virtual_memory()
    need(memory.available > 9e9, "9 GB of free memory")
    threshold = {"RAY_memory_usage_threshold": str((memory.total - memory.available + 3e9) / memory.total)}
    learner = {"method": TROUBLED, "trouble": "hoards once", "knob": 60, "marker": str(tmp_path / "hoarded")}
    file = write_spec(tmp_path, learners={"hoards": learner}, final_seeds=1)
    printed = cli("sweeps.run", file, "--output", output, env=threshold)
    assert "That run will be repeated. Its node ran out of memory" in printed
    assert "ran out of memory" in status_of(output / "space-full")


@pytest.mark.long
def test_no_run_starts_where_torch_cannot_use_the_gpu(tmp_path, output):
    file = write_spec(tmp_path, learners={"adam": {}}, resources={"gpu": 1})
    env = {"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "CUDA_VISIBLE_DEVICES": "99"}
    printed = cli("sweeps.run", file, "--output", output, env=env, expect=1)
    assert all("Check its NVIDIA driver" in text for text in (printed, status_of(output / "space-full")))
    assert "resources.gpu=0" in printed
    assert not seed_runs(output / "space-full")


@pytest.mark.long
def test_a_full_disk_leaves_readable_records(tmp_path, output):
    """A limit on file size imitates a full disk: a write stops part way, and then fails."""
    file = write_spec(tmp_path, learners={"bgd": {"eta": ETA}}, configs=2000, sampler="random")
    folder = output / "space-full"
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

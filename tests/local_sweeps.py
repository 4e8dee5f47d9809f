"""Sweeps that compute their runs in the test's own process, so that reuse and edits can be tested without Ray.

The driver, the planner, the store and the learners are the real ones. Only the workers are replaced, and MLflow, the
figures and the time estimate are left out.
"""

from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from sweeps import driver
from sweeps.__main__ import app
from sweeps.execution.messages import RunOutput
from sweeps.host.machine import processor_name
from sweeps.report.exports import write_exports
from sweeps.results import Results
from sweeps.store import RunRecord
from tacl.experiment import Run


def command(*arguments, expect=0):
    """Run a command of `python -m sweeps` in this process, and return what it printed."""
    result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def scores(folder, current=True):
    """Return the scores in runs.parquet by learner, stage, config and seed, of the current runs or the stale ones."""
    rows = parquet.read_table(Path(folder, "runs.parquet")).to_pylist()
    return {(r["learner"], r["stage"], r["config"], r["seed"]): r["score"] for r in rows if r["current"] == current}


@pytest.fixture
def local_sweep(monkeypatch, tmp_path):
    """A function that runs a file from `tmp_path`, and returns what was `printed` and the runs that were `computed`.

    With `stop_at_step`, the first run writes a checkpoint there and the sweep is interrupted.
    """
    state = SimpleNamespace(computed=[], stop_at_step=None)

    def compute(sweep_driver, dispatcher, request, workload):
        while request:
            run = Run(request.experiment, workload.dataset.arrays(request.experiment.split))
            checkpoints = filter(None, map(dispatcher.checkpoints.read, request.checkpoint_names))
            checkpoint = next(checkpoints, None)
            environment = run.restore(checkpoint) if checkpoint else request.environment
            resumed_at_step = run.step
            if state.stop_at_step:
                while run.step < state.stop_at_step:
                    run.advance(0)
                dispatcher.checkpoints.write(request.checkpoint_names[0], run.checkpoint(environment))
                raise KeyboardInterrupt
            run.advance()
            details = {"resumed_at_step": resumed_at_step, "environment": environment}
            record = RunRecord(request.job, run.result(), processor=processor_name("cpu"), **details)
            dispatcher.received(request, RunOutput(record, run.saved_learner(), has_checkpoint=bool(checkpoint)))
            state.computed.append(record)
            request = dispatcher.next_request()

    def run(file, *changes, output="results", stop_at_step=None, expect=0):
        state.computed, state.stop_at_step = [], stop_at_step
        flags = [change if change.startswith("--") else f"--set={change}" for change in changes]
        printed = command("run", file, "--output", output, *flags, expect=130 if stop_at_step else expect)
        return SimpleNamespace(printed=printed, computed=state.computed)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(driver._SweepDriver, "_run_on_ray", compute)
    monkeypatch.setattr(driver, "publish", lambda sweep, *_: write_exports(Results.of(sweep)))
    monkeypatch.setattr(driver, "MirrorProcess", lambda *_: mock.Mock(experiment_id=None))
    monkeypatch.setattr(driver, "Probe", lambda: mock.Mock(seconds_per_run=lambda *_: {}))
    return run

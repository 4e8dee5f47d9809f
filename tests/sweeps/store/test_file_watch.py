"""What happens when a file that a setting names changes while the sweep runs."""

import os
from pathlib import Path

import pytest

from sweeps.execution.dispatcher import Dispatcher
from sweeps.store import SweepFolder
from tests.local_sweeps import command, scores
from tests.sweeps.store.projects import CONSTANT, WITH_NETWORK, edit, write_project

FOLDER = Path("results/sweep-full")
READS_A_FILE = {"mine": CONSTANT | {"extra": "bias.txt"}}


@pytest.fixture
def during_run(monkeypatch):
    """A function that arranges for `action` to happen once, just before the run with that number is received."""

    def arrange(number, action):
        received, runs = Dispatcher.received, []

        def act_and_receive(dispatcher, request, output):
            runs.append(request)
            if len(runs) == number:
                action(dispatcher, request)
            received(dispatcher, request, output)

        monkeypatch.setattr(Dispatcher, "received", act_and_receive)

    return arrange


def edit_the_input(dispatcher, request):
    Path("bias.txt").write_text("2")


def test_a_new_date_alone_leaves_a_file_an_input(local_sweep, during_run):
    during_run(1, lambda *_: os.utime("bias.txt", (1, 1)))
    assert "Output" not in local_sweep(write_project(".", READS_A_FILE)).printed
    Path("bias.txt").write_text("2")
    assert "2 runs now stale" in local_sweep("sweep.yaml").printed


def test_an_edit_of_an_input_stops_the_sweep_before_any_run_with_it_is_recorded(local_sweep, during_run, monkeypatch):
    monkeypatch.setattr("sweeps.store.file_watch._SCAN_SHARE", float("inf"))
    during_run(2, edit_the_input)
    stopped = local_sweep(write_project(".", READS_A_FILE, final_seeds=4), expect=2)
    assert "bias.txt changed while the sweep ran, so the sweep has stopped" in stopped.printed
    assert len(SweepFolder(FOLDER).open().records.runs) == 1

    Path("bias.txt").write_text("0")
    assert len(local_sweep("sweep.yaml").computed) == 3
    local_sweep("sweep.yaml", output="undisturbed")
    assert scores(FOLDER) == scores("undisturbed/sweep-full")


def test_an_input_stays_one_during_the_first_run_of_a_later_invocation(local_sweep, during_run):
    local_sweep(write_project(".", READS_A_FILE))
    during_run(1, edit_the_input)
    assert "the sweep has stopped" in local_sweep("sweep.yaml", "final_seeds=3", expect=2).printed


def test_a_checkpoint_that_may_have_seen_the_edit_is_removed(local_sweep, during_run):
    def edit_and_write_a_checkpoint(dispatcher, request):
        edit_the_input(dispatcher, request)
        dispatcher.checkpoints.write(request.checkpoint_names[0], b"after the edit")

    local_sweep(write_project(".", READS_A_FILE))
    during_run(1, edit_and_write_a_checkpoint)
    local_sweep("sweep.yaml", "final_seeds=3", expect=2)
    assert [file for file in (FOLDER / "snapshots").iterdir() if not file.suffix] == []


@pytest.mark.parametrize("exists", [False, True])
def test_a_log_that_the_learner_writes_makes_nothing_stale(local_sweep, exists):
    if exists:
        Path("log.txt").write_text("from an earlier sweep")
    local_sweep(write_project(".", {"mine": CONSTANT | {"log": "log.txt"}}))
    more = local_sweep("sweep.yaml", "final_seeds=3")
    assert len(more.computed) == 1
    assert "log.txt changed while the sweep ran, and is ignored" in more.printed
    assert "log.txt changed while the sweep ran, and is ignored" in command("rerun", FOLDER, "mine")
    Path("log.txt").unlink()
    assert local_sweep("sweep.yaml", "final_seeds=3").computed == []


def test_a_first_run_that_writes_a_log_resumes_from_its_checkpoint(local_sweep):
    write_project(".", {"net": WITH_NETWORK | {"log": "log.txt"}}, final_seeds=1)
    edit("biased_net.py", 'bias: str = ""', 'bias: str = ""\n    log: str = ""')
    edit("biased_net.py", "return network", "Path(self.log).write_text('built')\n        return network")
    local_sweep("sweep.yaml", stop_at_step=4)
    assert [run.resumed_at_step for run in local_sweep("sweep.yaml").computed] == [4]


def test_a_benchmark_that_caches_each_seed_in_a_folder_resumes(local_sweep):
    benchmark = {"name": "line.py:Line", "path": "bias.txt", "cache_dir": "cache"}
    write_project(".", {"adam": {"lr": {"low": 0.001, "high": 0.1}}}, benchmark=benchmark)
    Path("cache").mkdir()
    edit("line.py", 'path: str = ""', 'path: str = ""\n    cache_dir: str = ""')
    edit("line.py", "y = float", "Path(self.cache_dir, str(seed)).touch()\n        y = float")
    local_sweep("sweep.yaml")
    assert local_sweep("sweep.yaml").computed == []

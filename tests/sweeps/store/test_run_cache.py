"""One sweep reuses what another in the same output folder has computed."""

import shutil
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest

from sweeps import driver
from sweeps.store import RunCache
from tests.helpers import ETA, seed_runs, write_spec
from tests.local_sweeps import scores
from tests.sweeps.store.projects import WITH_NETWORK, write_project

LEARNERS = {"bgd": {"eta": ETA, "samples": 2}, "net": WITH_NETWORK}
RUNS = 2 + 2 + 2


@pytest.fixture
def first(local_sweep):
    assert len(local_sweep(write_project(".", LEARNERS)).computed) == RUNS
    return Path("results/sweep-full")


def test_an_identical_sweep_computes_nothing_and_stands_alone(first, local_sweep):
    second = local_sweep("sweep.yaml", "name=second")
    assert second.computed == []
    assert f"0 to go, {RUNS} reused from sweep-full" in second.printed
    expected = scores(first)
    shutil.rmtree(first)
    assert scores("results/second-full") == expected
    assert len(list(Path("results/second-full/learners").glob("*/*.safetensors"))) == 4
    assert "Kept" not in local_sweep("sweep.yaml", "name=second").printed


def test_only_the_learner_that_differs_is_computed(first, local_sweep):
    Path("bias.txt").write_text("1")
    assert {run.job.learner for run in local_sweep("sweep.yaml", "name=second").computed} == {"net"}


def test_a_reused_run_has_the_score_that_computing_it_gives(first, local_sweep):
    local_sweep("sweep.yaml", "name=more", "final_seeds=3")
    assert len(local_sweep("sweep.yaml", "name=more", "final_seeds=3", output="elsewhere").computed) == RUNS + 2
    assert scores("results/more-full") == scores("elsewhere/more-full")


def test_a_run_whose_saved_learner_is_gone_is_computed_again(first, local_sweep):
    (first / "learners" / "net" / "reference-config0-seed1001.safetensors").unlink()
    assert [run.job for run in local_sweep("sweep.yaml", "name=second").computed] == [("net", "reference", 0, 1001)]


def test_nothing_is_reused_across_a_change_of_tacl(first, local_sweep, monkeypatch):
    monkeypatch.setattr("sweeps.store.workload._tacl_digest", lambda: "edited")
    assert len(local_sweep("sweep.yaml", "name=second").computed) == RUNS


def test_lines_that_are_damaged_or_still_being_written_are_skipped(first):
    *intact, damaged, _cut_short = runs = seed_runs(first)
    lines = (first / "records.jsonl").read_text().splitlines(keepends=True)
    text = "".join(line.replace('"result"', "result") if damaged.key in line else line for line in lines)
    (first / "records.jsonl").write_text(text[:-1])
    cache = RunCache(first.parent)
    assert [run for each in runs for _, run in cache.runs(each.key)] == intact


def test_records_that_change_or_vanish_after_indexing_give_no_wrong_run(first):
    key, records = seed_runs(first)[0].key, first / "records.jsonl"
    cache = RunCache(first.parent)
    records.write_text(records.read_text().partition("\n")[2])
    assert not list(cache.runs(key))
    records.unlink()
    assert not list(cache.runs(key))


def test_the_sweeps_of_vary_share_one_index_and_reuse_each_others_searches(local_sweep, monkeypatch):
    monkeypatch.setattr(driver, "publish_comparison", mock.Mock())
    monkeypatch.setattr(driver, "RunCache", counting := mock.Mock(wraps=RunCache))
    file = write_spec(Path(), learners={"bgd": {"eta": ETA}}, vary={"final_seeds": [1, 2, 3]})
    assert Counter(run.job.stage for run in local_sweep(file).computed) == {"search": 4, "final": 3}
    assert counting.call_count == 1

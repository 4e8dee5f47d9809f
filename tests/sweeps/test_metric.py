"""`metric` serves the search and the report alike, and the plan warns where accuracy would mislead."""

import shutil

import numpy as np
import pytest

from sweeps import load_sweep
from tests.helpers import write_spec
from tests.local_sweeps import command

METRIC = """
class {name}:
    higher_is_better = {higher}

    def score(self, outputs, y):
        return outputs.mean() + {shift}
"""
CONSTANT = """
from dataclasses import dataclass

@dataclass
class Constant:
    value: float = 0.0

    def start(self, network, loss, rng): ...
    def predict(self, x): return x * 0 + self.value
    def observe(self, x, y): ...
"""


def test_the_plan_counts_the_classes_and_warns_until_the_metric_is_balanced(local_sweep, tmp_path):
    labels = np.where(np.arange(400) % 20 == 0, "fault", "fine")
    np.savez("faults.npz", x=np.random.default_rng(0).normal(size=(400, 3)), y=labels, task=np.arange(400) // 200)
    file = write_spec(
        tmp_path, benchmark={"name": "arrays", "path": "faults.npz", "iterations": 3}, learners={"majority": {}}
    )
    printed = local_sweep(file).printed
    assert "Training examples by class: fault: 16; fine: 304." in printed
    assert "largest class has an accuracy of 95%" in printed

    assert (
        "metric was accuracy, is now balanced_accuracy"
        in local_sweep(file, "metric=balanced_accuracy", expect=2).printed
    )
    balanced = local_sweep(file, "metric=balanced_accuracy", "name=balanced")
    assert "imbalanced" not in balanced.printed
    assert [run.result.score for run in balanced.computed] == [0.5, 0.5]  # None is reused.
    assert "is a classification. Use accuracy or balanced_accuracy" in local_sweep(file, "metric=mae", expect=2).printed


@pytest.mark.parametrize(("higher", "winner"), [(True, 3), (False, -2)])
def test_a_custom_metric_picks_the_winner_and_is_kept_with_the_sweep(local_sweep, tmp_path, higher, winner):
    (tmp_path / "level.py").write_text(METRIC.format(name="Level", higher=higher, shift=0))
    (tmp_path / "constant.py").write_text(CONSTANT)
    learners = {"mine": {"method": "constant.py:Constant", "value": {"choices": [1, -2, 3]}}}
    file = write_spec(tmp_path, metric="level.py:Level", sampler="grid", seeds=1, final_seeds=1, learners=learners)
    local_sweep(file)

    (tmp_path / "level.py").write_text(METRIC.format(name="Level", higher=higher, shift=1))
    assert "the metric's code has changed" in local_sweep(file, expect=2).printed
    (tmp_path / "level.py").unlink()
    folder = shutil.move(tmp_path / "results" / "space-full", tmp_path / "moved")
    assert load_sweep(folder).study("mine").best_value == winner
    assert f"Level {winner:.1f}: the same as recorded" in command("rerun", folder, "mine")

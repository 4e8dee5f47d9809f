"""A saved learner without its rows holds none, and answers each call as the whole file does or not at all."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from tacl import InputError, Learner
from tacl.catalog import LEARNERS, Method
from tacl.catalog.withheld_rows import withhold_rows
from tacl.core import saving
from tacl.what_how import WHAT_HOWS
from tests.helpers import ROOT

METHODS = {Method.named(name).name for name in [*LEARNERS, *(f"{name}+sgd" for name in WHAT_HOWS)]}
METHODS = (METHODS | {"metabgd+er", "cmaml+adam+derpp"}) - {"slda"}  # A custom learner is never uploaded.
METHODS = sorted(name for name in METHODS if Method.named(name).can_be_saved)
CALLS = ["predict", "recall", "observe", "save"]
X = torch.randn(6, 4, 5, generator=torch.Generator().manual_seed(0))
Y = X[:, :, :3].argmax(2)


def trained(method, network=None, rows=4, **values):
    network = network or nn.Sequential(nn.Linear(5, 6), nn.Tanh(), nn.Linear(6, 3))
    learner = Learner(network, method, loss="cross_entropy", **values)
    for x, y in zip(X[:3], Y[:3], strict=True):
        learner.observe(x[:rows], y[:rows])
    return learner


def without_rows(path, folder):
    header, tensors = withhold_rows(*saving.unpack("learner", path.read_bytes(), ""))
    (folder / "shared").write_bytes(saving.pack("learner", header, tensors))
    return folder / "shared"


def saved(learner, folder):
    """Return the learner's whole file, and the one without rows."""
    learner.save(folder / "whole")
    return folder / "whole", without_rows(folder / "whole", folder)


def holds_a_row(path):
    return any(row.numpy().tobytes() in path.read_bytes() for row in X.flatten(0, 1))


def answer(learner, call, folder, x=X[4], y=Y[4]):
    if call == "predict":
        return learner.predict(x).tolist()
    if call == "recall":
        return learner.recall(x, y)(x.flip(0)).tolist()
    if call == "observe":
        learner.observe(x, y)
    learner.save(folder / "again")
    return (folder / "again").read_bytes()


def answered_calls(whole, shared, network=None, method=None, **batch):
    """Check that each call gives the whole file's answer or is rejected by name, and return those that answer."""
    answered = []
    for call in CALLS:
        try:
            result = answer(Learner.load(shared, network, method), call, shared.parent, **batch)
        except InputError as error:
            message = str(error)
            assert message.startswith(f"`{call}` needs the ")
            assert "the sweep's learners/ folder" in message
        else:
            assert result == answer(Learner.load(whole, network, method), call, shared.parent, **batch)
            answered.append(call)
    return answered


@pytest.mark.parametrize("method", METHODS)
def test_every_learner_holds_no_row_and_still_predicts(method, tmp_path):
    whole, shared = saved(trained(method), tmp_path)
    assert (holds_a_row(whole), holds_a_row(shared)) == (True, False)
    answered = answered_calls(whole, shared)
    parts = Method.named(method)
    recalls_by_replay = parts.memory and parts.traits.context_steps
    assert ("predict" if recalls_by_replay else "recall") in answered


@pytest.mark.parametrize(
    ("method", "calls"),
    [
        ("adam", ["predict", "recall", "observe"]),
        ("er", ["predict"]),
        ("metabgd", ["recall"]),
        ("cmaml", ["predict", "recall"]),
    ],
)
def test_the_calls_that_need_no_rows_work_with_batch_norm_and_dropout(method, calls, tmp_path):
    network = nn.Sequential(nn.Linear(5, 6), nn.BatchNorm1d(6), nn.Dropout(0.3), nn.Linear(6, 3))
    assert answered_calls(*saved(trained(method, network), tmp_path), network) == calls


def test_a_compiled_step_gives_the_same_bits(tmp_path):
    learner = trained("adam")
    for _ in range(22):
        learner.observe(X[0], Y[0])
    assert learner._online.compiled_batch_sizes == {4}
    assert answered_calls(*saved(learner, tmp_path)) == ["predict", "recall", "observe"]


class KeepsLastRow(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("last", torch.zeros(5))

    def forward(self, x):
        if self.training:
            self.last = x[-1].detach()
        return x


@pytest.mark.parametrize(
    ("layer", "rows", "buffer"),
    [
        (KeepsLastRow(), 4, "last"),
        (nn.BatchNorm1d(5, track_running_stats=False), 2, "running_mean"),
        (nn.BatchNorm1d(5, momentum=1.0), 2, "running_mean"),
    ],
)
def test_a_buffer_that_gives_rows_away_is_withheld(layer, rows, buffer, tmp_path):
    network = nn.Sequential(layer, nn.Linear(5, 3))
    whole, shared = saved(trained("sgd", network, rows), tmp_path)
    assert f"buffers/0.{buffer}" in saving.read_header("learner", shared.read_bytes(), "")["withheld"]
    assert answered_calls(whole, shared, network) == []


def test_a_running_average_over_small_batches_is_kept(tmp_path):
    network = nn.Sequential(nn.BatchNorm1d(5), nn.Linear(5, 3))
    assert "recall" in answered_calls(*saved(trained("sgd", network, rows=2), tmp_path), network)


RULES = """
from dataclasses import dataclass

@dataclass(frozen=True)
class Peeking:
    def init(self, meta):
        return {"weights": meta}

    def step(self, state, objective, rng):
        rate = 0.1 * objective.context.x.std() if objective.context else 0.1
        return state | {"weights": state["weights"] - rate * objective.gradient(state["weights"])}

    def estimate(self, state):
        return state["weights"]

@dataclass(frozen=True)
class Keeping(Peeking):
    def init(self, meta):
        return {"weights": meta, "row": meta.new_zeros(5)}

    def step(self, state, objective, rng):
        return super().step(state, objective, rng) | {"row": objective.batch.x[0]}
"""


@pytest.mark.parametrize(("rule", "calls"), [("Peeking", ["predict"]), ("Keeping", [])])
def test_a_custom_rule_neither_leaks_rows_nor_reads_placeholders(rule, calls, tmp_path):
    (tmp_path / "nosy_rules.py").write_text(RULES)
    method = f"plain+{tmp_path}/nosy_rules.py:{rule}"
    whole, shared = saved(trained(method), tmp_path)
    assert not holds_a_row(shared)
    assert answered_calls(whole, shared, method=method) == calls


def test_buffers_that_format_1_would_compute_from_the_context_are_not_made_up(tmp_path):
    network = nn.Sequential(nn.BatchNorm1d(5), nn.Linear(5, 3))
    whole, _ = saved(trained("sgd", network), tmp_path)
    header, tensors = saving.unpack("learner", whole.read_bytes(), "")
    tensors = {name: tensor for name, tensor in tensors.items() if not name.startswith("buffers/")}
    whole.write_bytes(saving.pack("learner", header, tensors))
    assert answered_calls(whole, without_rows(whole, tmp_path), network) == []


def test_a_released_learner_recalls_from_raw_rows_and_rejects_the_other_raw_calls(tmp_path):
    stored = Path(ROOT, "tests/released/v2/stored")
    rows, y = stored / "new_plants.csv", json.loads((stored / "predictions.json").read_text())["table"]["y"]
    (whole,) = stored.glob("output/plants-full/learners/maml+bgd+er/*")
    raw = Learner.load(without_rows(whole, tmp_path)).raw
    assert np.array_equal(raw.recall(rows, y)(rows), Learner.load(whole).raw.recall(rows, y)(rows))
    with pytest.raises(InputError, match="`predict` needs the last training batch"):
        raw.predict(rows)
    with pytest.raises(InputError, match="`observe` needs the last training batch, the replay memory"):
        raw.observe(rows, y)

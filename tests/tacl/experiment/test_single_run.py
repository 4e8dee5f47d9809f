"""A run as a whole: reproducibility, checkpoints, divergence, and what its result holds."""

import numpy as np
import pytest
import torch

from tacl import Batch, Model, networks
from tacl.catalog.method import Method
from tacl.experiment import Run, evaluation
from tacl.experiment.stream import batches
from tacl.rules import RULES
from tacl.what_how import WHAT_HOWS
from tests.helpers import TINY_SINE, finished, new_run

PAIRS = [
    *(f"{name}+bgd" for name in WHAT_HOWS if name != "cmaml"),
    *(f"maml+{name}" for name in RULES if name != "bgd"),
]


def test_the_same_seed_gives_the_same_result_and_another_seed_does_not():
    result = finished(new_run("metabgd", seed=3))
    assert result == finished(new_run("metabgd", seed=3))
    assert result.score != finished(new_run("metabgd", seed=4)).score


def test_every_learner_sees_the_same_stream():
    first = new_run("metaella").problem
    second = new_run("adam").problem
    assert torch.equal(next(batches(first, 1, 0)).x, next(batches(second, 1, 0)).x)


@pytest.mark.parametrize("learner", ["metacog", "bgd", "bgd_multihead", "leo+online_ewc"])
def test_a_checkpoint_resumes_bit_for_bit(learner):
    interrupted = new_run(learner) if "+" in learner else new_run(learner, samples=2)
    for _ in range(8):
        interrupted.advance(0)
    resumed = Run(interrupted.experiment, {})
    resumed.restore(interrupted.checkpoint())
    assert resumed.step == 8
    assert finished(resumed) == finished(Run(interrupted.experiment, {}))


@pytest.mark.parametrize("learner", ["metabgd", "bgd"])
def test_evaluation_does_not_affect_learning(learner, monkeypatch):
    evaluated = new_run(learner)
    not_evaluated = new_run(learner)
    finished(evaluated)
    monkeypatch.setattr(evaluation.Evaluator, "score", lambda *_: 0)
    not_evaluated.advance()
    torch.testing.assert_close(evaluated.learner.state, not_evaluated.learner.state, rtol=0, atol=0)


def test_a_diverged_run_stops_at_once_and_gets_the_baseline_score():
    result = finished(new_run("metabgd", TINY_SINE | {"iterations": 1000}, lambda_in=1e6))
    assert result.status == "diverged"
    assert result.score == pytest.approx(5.1667, abs=1e-4)
    assert result.steps < 5


def test_a_result_holds_what_the_figures_show():
    result = finished(new_run("metabgd", TINY_SINE | {"tasks": 4}))
    assert len(result.scores) == 4 * 2 * 2
    assert result.score == pytest.approx(np.mean(result.task_scores("end")))
    assert len(result.replay) == 4 * 10
    assert [fit.task for fit in result.fits] == [2, 3]
    assert {"forgetting", "online_score", "recovery_steps", "unadapted_score"} <= result.summaries.keys()


def test_the_oracle_keeps_one_head_for_each_task():
    run = new_run("bgd_multihead", TINY_SINE | {"tasks": 3})
    before = run.learner.state["mean"].clone()
    for _ in range(6):
        run.advance(0)
    moved = run.learner.meta_model.layout.unflatten(run.learner.state["mean"] != before)["2.weight"]
    assert moved.flatten(1).any(1).tolist() == [True, False, False]


@pytest.mark.parametrize("name", PAIRS)
def test_a_step_stays_on_its_device_and_never_reads_a_value(name):
    """Tensors on torch's meta device hold no values, so reading one, or mixing in a CPU tensor, would raise."""
    network = networks.build(networks.cnn((1, 8, 8), [2], 3, [4], 3), "glorot", torch.Generator()).to("meta")
    method = Method.named(name)
    values = method.values({key: 2 for key in ("inner_steps", "samples") if key in method.settings})
    learner = method.start(Model(network, "cross_entropy"), values, seed=0)
    batch = Batch(torch.empty(5, 1, 8, 8, device="meta"), torch.empty(5, dtype=torch.long, device="meta"))
    for _ in range(2):
        learner.learn(batch)
    assert all(tensor.is_meta for tensor in [*learner.state.values(), learner.predict(batch.x)])

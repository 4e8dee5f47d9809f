"""A custom learner is told its shapes, and with `state_dict` it is checkpointed and saved without a pickle."""

import pickle
from collections import Counter, defaultdict, deque
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from tacl import Batch, InputError, Learner
from tacl.contracts import check_learner
from tacl.learners.state_tensors import from_tensors, to_tensors
from tests.helpers import ROOT, TINY_SINE, finished, new_run

LAMAML = f"{ROOT}/examples/lamaml/lamaml.py:LaMAML"
CPU = torch.device("cpu")


@dataclass
class NoisyAdam:
    forgets: str = ""

    def start(self, network, loss, rng, outputs, input_shape):
        self.shapes, self.steps = (input_shape, outputs), 0
        self.network, self.loss, self.rng = network, loss, rng
        self.optimizer = torch.optim.Adam(network.parameters(), lr=0.02)

    def predict(self, x):
        return self.network(x)

    def observe(self, x, y):
        self.optimizer.zero_grad()
        self.steps += 1
        self.last_loss = self.loss(self.network(x + 0.01 * torch.randn(x.shape, generator=self.rng)), y)
        self.last_loss.backward()
        self.optimizer.step()

    def state_dict(self):
        parts = {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict(), "steps": self.steps}
        if self.forgets == "to convert":
            return {"network": self.network}
        return {name: state for name, state in parts.items() if name != self.forgets}

    def load_state_dict(self, state):
        self.steps = state.pop("steps", 0)
        for name, part in state.items():
            getattr(self, name).load_state_dict(part)


def advanced(run, step):
    while run.step < step:
        run.advance(0)
    return run


def test_start_gets_the_shapes_that_it_names(tmp_path):
    np.savez(tmp_path / "data.npz", x=np.random.default_rng(0).normal(size=(70, 2, 5)), y=np.arange(70) % 7)
    run = new_run(f"{__name__}:NoisyAdam", {"name": "arrays", "path": str(tmp_path / "data.npz")})
    assert run.learner.learner.shapes == ((2, 5), 7)


@pytest.mark.parametrize("learner", [f"{__name__}:NoisyAdam", LAMAML])
def test_a_run_resumes_bit_for_bit_and_taking_the_checkpoint_changes_nothing(learner, monkeypatch):
    first, resumed = advanced(new_run(learner), 8), new_run(learner)
    checkpoint = first.checkpoint()
    with monkeypatch.context() as no_pickles:
        no_pickles.setattr(pickle, "loads", pytest.fail)
        resumed.restore(checkpoint)
    assert resumed.step == 8
    assert finished(resumed) == finished(first) == finished(new_run(learner))


@pytest.mark.parametrize(
    ("forgets", "cause"),
    [
        ("optimizer", "is incomplete"),
        ("network", "other values in 'network.0.weight'"),
        ("steps", "other values in 'steps'"),
        ("to convert", r"state_dict()['network'] is a Sequential, which can't be stored without a pickle"),
    ],
)
def test_a_state_dict_that_would_not_resume_exactly_is_not_used(forgets, cause):
    run = advanced(new_run(f"{__name__}:NoisyAdam", forgets=forgets), 8)
    assert run.checkpoint() is None
    assert cause in run.warnings[0]
    assert finished(run) == finished(new_run(f"{__name__}:NoisyAdam"))
    assert run.saved_learner() is None
    with pytest.raises(AssertionError, match="state_dict"):
        check_learner(NoisyAdam(forgets), losses=("mse",))


def test_the_saved_learner_predicts_recalls_and_learns_as_the_run_would(tmp_path):
    run = new_run(f"{__name__}:NoisyAdam")
    run.advance()
    (file := tmp_path / "learner.safetensors").write_bytes(run.saved_learner())
    with pytest.raises(InputError, match="uses your own code"):
        Learner.load(file)
    loaded = Learner.load(file, method=f"{__name__}:NoisyAdam")
    batch = run.problem.tasks[0].train.take(slice(8))

    with run.learner.user_state.preserved():
        recalled = run.learner.recall(batch)(batch.x)
    predict = loaded.recall(*batch)
    assert torch.equal(loaded.predict(batch.x), run.learner.predict(batch.x))
    loaded.observe(*batch)
    run.learner.learn(batch)
    loaded.save(file)
    assert torch.equal(
        Learner.load(file, method=f"{__name__}:NoisyAdam").predict(batch.x), run.learner.predict(batch.x)
    )
    assert torch.equal(predict(batch.x), recalled)


def test_every_kind_of_value_comes_back_as_it_was():
    state = {
        0: [None, True, 2**70, -0.1, float("inf"), "é"],
        ("a", 1): deque([np.float32(0.1), np.int64(3)], maxlen=4),
        "array": np.arange(6, dtype=np.int16).reshape(2, 3).T,
        "tensors": (torch.ones(2, dtype=torch.bfloat16), torch.empty(0, 3), torch.tensor(True)),
        "classes": {3},
        "counts": [Counter([1, 1]), defaultdict(list, a=[1]), Batch(torch.ones(1), torch.zeros(1)), torch.Size([2])],
    }
    assert repr(from_tensors(to_tensors(state, CPU), CPU)) == repr(state)
    with pytest.raises(InputError, match=r"state_dict\(\)\['means'\] is a defaultdict"):
        to_tensors({"means": defaultdict(lambda: 1)}, CPU)


class Accumulating(NoisyAdam):
    """Keeps the graph of its losses, and differentiates their sum after every third batch."""

    def observe(self, x, y):
        self.steps += 1
        self.total = getattr(self, "total", 0) + self.loss(self.network(x), y)
        if self.steps % 3 == 0:
            self.optimizer.zero_grad()
            self.total.backward()
            self.optimizer.step()
            self.total = 0


def test_trying_a_checkpoint_does_not_use_up_a_pending_graph():
    run = advanced(new_run(f"{__name__}:Accumulating"), 8)
    assert run.checkpoint() is None
    assert "'total' holds an autograd graph" in run.warnings[0]
    assert finished(run) == finished(new_run(f"{__name__}:Accumulating"))


def test_the_bytes_of_state_count_what_learning_changes():
    weights = 4 * (8 + 8 + 8 + 1)  # float32, in a 1-8-1 network
    assert finished(new_run("sgd")).state_bytes == weights
    assert finished(new_run("bgd")).state_bytes == 2 * weights
    assert finished(new_run("metabgd")).state_bytes == 2 * weights + 4 * 2 * TINY_SINE["batch_size"]
    assert finished(new_run("er", capacity=50)).state_bytes == pytest.approx(weights + 4 * 2 * 50, abs=8)
    assert finished(new_run(f"{__name__}:NoisyAdam")).state_bytes == pytest.approx(3 * weights, abs=40)
    assert finished(new_run("majority")).state_bytes < 20  # It never changes the network.


def test_la_maml_takes_the_step_that_its_equations_give():
    """With one weight w, the input 1 and the target y, the loss is (w − y)², and its gradient 2(w − y)."""
    network = torch.nn.Linear(1, 1, bias=False)
    network.weight.data.fill_(0)
    learner = Learner(network, LAMAML, loss="mse", initial_rate=0.1, rate_lr=0.01, inner_steps=1, clip=100)
    learner.observe([[1.0]], [[1.0]])
    fast = 0 - 0.1 * -2
    meta_gradient = 2 * (fast - 1)
    rate = 0.1 - 0.01 * meta_gradient * 2  # The fast weight's derivative in the rate is 2.
    assert float(learner.predict([[1.0]])) == pytest.approx(-rate * meta_gradient)


def test_la_maml_passes_the_contract():
    from examples.lamaml.lamaml import LaMAML

    check_learner(LaMAML(initial_rate=0.1, rate_lr=0.01))


@dataclass
class WithSeed(NoisyAdam):
    seed: int = 7


def test_a_saved_learner_may_have_a_hyperparameter_named_seed(tmp_path):
    run = new_run(f"{__name__}:WithSeed")
    finished(run)
    (tmp_path / "saved").write_bytes(run.saved_learner())
    x = torch.ones(2, 1)
    loaded = Learner.load(tmp_path / "saved", method=f"{__name__}:WithSeed")
    assert torch.equal(loaded.predict(x), run.learner.predict(x))


def test_saving_warns_of_an_incomplete_state_dict_and_still_writes_the_file(tmp_path):
    network, x = torch.nn.Linear(1, 1), torch.linspace(-1, 1, 8)[:, None]
    learner = Learner(network, f"{__name__}:NoisyAdam", loss="mse", forgets="optimizer")
    learner.observe(x, 3 * x)
    before = learner.predict(x)
    with pytest.warns(UserWarning, match="will not resume exactly.*incomplete"):
        learner.save(tmp_path / "saved")
    assert torch.equal(learner.predict(x), before)
    assert torch.equal(Learner.load(tmp_path / "saved", network, f"{__name__}:NoisyAdam").predict(x), before)

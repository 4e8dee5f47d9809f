"""Evaluation scores the real learner and leaves it unchanged, wherever user code keeps its state."""

import copy
import functools
import itertools
import pickle
import queue
import random
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from sklearn.linear_model import SGDRegressor
from torch import nn

from tacl import InputError, Learner
from tacl.catalog import BenchmarkChoice, Component, Method
from tacl.experiment import Experiment, Run
from tacl.experiment.stream import context_batch, stream
from tacl.randomness import generator, seeded_globally
from tacl.rules import SGD
from tacl.what_how import Plain
from tests.helpers import finished

STREAM = {"tasks": 3, "iterations": 7, "batch_size": 8, "hidden": [8]}
TARGETS = []
STEPS = 0


@pytest.fixture(autouse=True)
def forget_globals():
    global STEPS
    STEPS = 0
    TARGETS.clear()
    InClass.targets.clear()


def run_of(method, score="adapted", full_evaluation=True):
    experiment = Experiment(BenchmarkChoice.named("sine", STREAM), method, method.values({}), 0, "test", score)
    return Run(experiment, {}, full_evaluation=full_evaluation)


def custom(cls):
    return Method("mine", custom=Component("mine", cls))


@dataclass
class FineTuning:
    def start(self, network, loss, rng):
        self.network, self.loss, self.rng = network, loss, rng
        self.optimizer = torch.optim.SGD(network.parameters(), 0.02, momentum=0.5)
        self.prepare()

    def prepare(self):
        pass

    def predict(self, x):
        return self.network(x)

    def observe(self, x, y):
        self.optimizer.zero_grad()
        self.loss(self.network(x), y).backward()
        self.optimizer.step()


class InClosure(FineTuning):
    def prepare(self):
        step, count = super().observe, 0

        def observe(x, y):
            nonlocal count
            count += 1
            step(x, y / count)

        self.observe = functools.partial(observe)


class WithGradientHooks(FineTuning):
    def prepare(self):
        for parameter in self.network.parameters():
            parameter.register_hook(lambda gradient: gradient.clamp(-0.1, 0.1))


class AddsHooks(FineTuning):
    def observe(self, x, y):
        next(self.network.parameters()).register_hook(lambda gradient: 0.8 * gradient)
        super().observe(x, y)


class AccumulatesGradients(FineTuning):
    def observe(self, x, y):
        self.loss(self.network(x), y).backward()
        self.batches = getattr(self, "batches", 0) + 1
        if self.batches % 3 == 0:
            self.optimizer.step()
            self.optimizer.zero_grad(set_to_none=False)


class KeyedById(FineTuning):
    def prepare(self):
        self.velocity = {id(parameter): 0 for parameter in self.network.parameters()}

    def observe(self, x, y):
        parameters = list(self.network.parameters())
        gradients = torch.autograd.grad(self.loss(self.network(x), y), parameters)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            self.velocity[id(parameter)] = 0.5 * self.velocity[id(parameter)] + gradient
            parameter.data = parameter.data - 0.02 * self.velocity[id(parameter)]


class WithScheduler(FineTuning):
    def prepare(self):
        self.scheduler = torch.optim.lr_scheduler.ExponentialLR(self.optimizer, 0.9)

    def observe(self, x, y):
        super().observe(x, y)
        self.scheduler.step()


class WithOwnLazyLayers(FineTuning):
    def prepare(self):
        self.network = nn.Sequential(nn.LazyLinear(4), nn.Tanh(), nn.LazyLinear(1))
        self.optimizer = torch.optim.SGD(self.network.parameters(), 0.02)

    def predict(self, x):
        with seeded_globally("the lazy layers"):
            return self.network(x)


class WithGenerators(FineTuning):
    def prepare(self):
        self.draws = [np.random.default_rng(0).random, np.random.RandomState(0).rand, random.Random(0).random]

    def observe(self, x, y):
        super().observe(x, y + sum(draw() for draw in self.draws) + torch.rand(1, generator=self.rng))


class WithIterators(FineTuning):
    def prepare(self):
        self.count, self.signs = itertools.count(1), itertools.cycle([1, 1, -1])

    def observe(self, x, y):
        super().observe(x, next(self.signs) * y / next(self.count))


class WithHiddenIterators(FineTuning):
    def prepare(self):
        count = itertools.count(1)
        self.pair = (count, 0.5)
        self.rates = map(lambda step: 1 / step, count)  # noqa: C417
        self.next_step = itertools.count(1).__next__
        self.ended = self.network.parameters()
        list(self.ended)

    def observe(self, x, y):
        super().observe(x, y * (next(self.rates) + 1 / next(self.pair[0]) + 1 / self.next_step()))


class TakesTurns(FineTuning):
    def prepare(self):
        self.turns = itertools.cycle(dict(self.network.named_parameters()).values())

    def observe(self, x, y):
        super().observe(x, y)
        next(self.turns).data *= 0.9


@functools.lru_cache(maxsize=4)
def cached_scale(step):
    return 1 / (1 + step)


class WithCache(FineTuning):
    steps = 0

    def observe(self, x, y):
        self.steps += 1
        super().observe(x, y * cached_scale(self.steps % 6))


class WithDelayedLabels(FineTuning):
    def prepare(self):
        self.waiting = queue.Queue()

    def observe(self, x, y):
        self.waiting.put((x, y))
        if self.waiting.qsize() > 6:
            super().observe(*self.waiting.get())


class GrowsAnArray(FineTuning):
    def prepare(self):
        self.history = np.zeros(1)

    def observe(self, x, y):
        self.history.resize(len(self.history) + 1, refcheck=False)
        super().observe(x, y / len(self.history))


class CountsInASparseTensor(FineTuning):
    def prepare(self):
        self.counts = torch.eye(2).to_sparse()

    def observe(self, x, y):
        self.counts.add_(torch.eye(2).to_sparse())
        super().observe(x, y / self.counts.to_dense()[0, 0])


class KeepsItsPrediction(FineTuning):
    def predict(self, x):
        self.outputs = self.network(x)
        return self.outputs

    def observe(self, x, y):
        self.optimizer.zero_grad()
        self.loss(self.outputs, y).backward()
        self.optimizer.step()


class AdaptsWhilePredicting(FineTuning):
    offset = 0.0

    def predict(self, x):
        outputs = self.network(x - self.offset)
        self.offset = 0.9 * self.offset + 0.1 * float(x.mean())
        return outputs


class AdaptsForAWhile(AdaptsWhilePredicting):
    steps = 0

    def predict(self, x):
        return super().predict(x) if 9 <= self.steps < 12 else self.network(x - self.offset)

    def observe(self, x, y):
        self.steps += 1
        super().observe(x, y)


class AdaptsItsWeightsAtTheEnd(AdaptsForAWhile):
    def predict(self, x):
        outputs = self.network(x)
        if self.steps > 17:
            next(self.network.parameters()).data.mul_(0.9)
        return outputs


@dataclass
class Mean:
    def start(self, network, loss, rng):
        self.targets = deque(maxlen=20)

    def predict(self, x):
        return torch.full_like(x, sum(self.targets) / max(1, len(self.targets)))

    def observe(self, x, y):
        self.targets.append(float(y.mean()))


class InClass(Mean):
    targets = []  # noqa: RUF012

    def start(self, network, loss, rng):
        pass


class InGlobals(Mean):
    def predict(self, x):
        return torch.full_like(x, sum(TARGETS) / max(1, STEPS))

    def observe(self, x, y):
        global STEPS
        STEPS += 1
        TARGETS.append(float(y.mean()))


@dataclass(slots=True)
class InSlotsAndViews:
    total: float = 0.0
    sums: np.ndarray = field(init=False, default=None)
    view: torch.Tensor = field(init=False, default=None)

    def start(self, network, loss, rng):
        self.sums = np.zeros(1, np.float32)
        self.view = torch.from_numpy(self.sums)

    def predict(self, x):
        return (self.view / max(1, self.total)).expand(len(x), 1)

    def observe(self, x, y):
        self.total += 1
        self.sums += float(y.mean())


class WithScikitLearn(Mean):
    def start(self, network, loss, rng):
        self.model = SGDRegressor(random_state=0)

    def predict(self, x):
        return self.model.predict(x.numpy()) if hasattr(self.model, "coef_") else np.zeros(len(x))

    def observe(self, x, y):
        self.model.partial_fit(x.numpy(), y.numpy().ravel())


def score_with_no_evaluation_on_the_way(cls, task):
    """Train a new learner by hand, give it the context of one task at the very end, and return its MSE there."""
    run = run_of(Method.named("sgd"))
    learner = cls()
    learner.start(run.problem.network, lambda out, y: (out - y).square().mean(), generator(0, "learner"))
    training = [batch for _, batch in stream(run.problem, run.schedule, 0)]
    for x, y in training + 5 * [context_batch(run.problem, task, 0, 8)]:
        learner.predict(x)
        learner.observe(x, y)
    x, y = run.problem.tasks[task].held_out
    with torch.no_grad():
        return float((torch.as_tensor(learner.predict(x)).flatten() - y.flatten()).square().mean())


LEARNERS = [
    *(InClosure, WithGradientHooks, AddsHooks, AccumulatesGradients, KeyedById, WithScheduler, WithOwnLazyLayers),
    *(WithGenerators, WithIterators, WithHiddenIterators, TakesTurns, WithCache, WithDelayedLabels, GrowsAnArray),
    *(CountsInASparseTensor, KeepsItsPrediction, AdaptsWhilePredicting, AdaptsForAWhile, AdaptsItsWeightsAtTheEnd),
    *(Mean, InClass, InGlobals, InSlotsAndViews, WithScikitLearn),
]


@pytest.mark.parametrize("cls", LEARNERS)
def test_a_custom_learner_scores_what_it_does_in_a_plain_loop(cls):
    global STEPS
    expected = score_with_no_evaluation_on_the_way(cls, task=2)
    STEPS = 0
    TARGETS.clear()
    InClass.targets.clear()
    # The last task is evaluated after all others, and after the whole matrix.
    assert finished(run_of(custom(cls))).task_scores("end")[2] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("cls", [KeepsItsPrediction, AdaptsWhilePredicting, AdaptsItsWeightsAtTheEnd])
def test_a_search_run_and_a_test_run_train_a_learner_alike(cls):
    search = finished(run_of(custom(cls), "unadapted", full_evaluation=False))
    assert search.score == finished(run_of(custom(cls), "unadapted")).score


def test_a_learner_that_keeps_its_state_in_a_file_is_rejected(tmp_path):
    class InFile(Mean):
        def predict(self, x):
            return torch.full_like(x, float(len(list(tmp_path.iterdir()))))

        def observe(self, x, y):
            (tmp_path / f"{len(list(tmp_path.iterdir()))}.pickle").write_bytes(pickle.dumps(y))

    with pytest.raises(InputError, match=r"predicts differently after an evaluation.* in a file"):
        finished(run_of(custom(InFile)))


def test_a_learner_that_holds_a_generator_is_rejected_by_its_name():
    class Annealing(FineTuning):
        def prepare(self):
            self.rates = (0.9**step for step in itertools.count())

    with pytest.raises(InputError, match=r"holds the generator .*Annealing\.prepare"):
        finished(run_of(custom(Annealing)))


@dataclass
class CountingRule:
    """SGD whose rate decays with a count that is not in its state."""

    def init(self, meta):
        self.steps = 0
        return {"theta": meta}

    def step(self, state, objective, rng):
        self.steps += 1
        return {"theta": state["theta"] - 0.05 / self.steps * objective.gradient(state["theta"])}

    def estimate(self, state):
        return state["theta"]


def with_rule(rule):
    return Method("mine", Component("plain", Plain), Component("mine", rule))


def test_a_rule_that_counts_for_itself_is_unchanged_by_evaluation_and_gets_no_checkpoint():
    run = run_of(with_rule(CountingRule))
    finished(run)
    assert run.learner.rule.steps == 21
    assert run.checkpoint() is None


@dataclass
class Recurrent:
    def build(self, input_shape, outputs):
        class Network(nn.Module):
            def __init__(self):
                super().__init__()
                self.lstm, self.norm, self.head = nn.LSTM(1, 4, batch_first=True), nn.BatchNorm1d(4), nn.Linear(4, 1)

            def forward(self, x):
                return self.head(self.norm(self.lstm(x[:, None])[0][:, 0]))

        return Network()


DRAWS = {
    "python": lambda: random.gauss(0, 1),
    "numpy": lambda: np.random.normal(),  # noqa: NPY002
    "torch": lambda: float(torch.randn(1)),
}


def method_that_draws(part, draw):
    class Jitter(nn.Module):
        def forward(self, x):
            return x + draw() if self.training else x

    @dataclass
    class Network:
        def build(self, input_shape, outputs):
            return nn.Sequential(Jitter(), nn.Linear(1, outputs))

    class Rule(SGD):
        def step(self, state, objective, rng):
            return {name: value + 0.01 * draw() for name, value in super().step(state, objective, rng).items()}

    class WhatHow(Plain):
        def init(self, model, rng):
            return {name: value + draw() for name, value in super().init(model, rng).items()}

        def how(self, model, meta, code):
            predict = super().how(model, meta, code)
            return lambda x: predict(x) + draw()

    return Method(
        "mine",
        Component("what_how", WhatHow if part == "what_how" else Plain),
        Component("rule", Rule if part == "rule" else SGD),
        network=Component("network", Network) if part == "network" else None,
    )


@pytest.mark.parametrize("source", DRAWS)
@pytest.mark.parametrize("part", ["network", "rule", "what_how"])
def test_one_seed_gives_one_result_whichever_global_generator_user_code_draws_from(part, source):
    method = method_that_draws(part, DRAWS[source])
    result = finished(run_of(method))
    assert result.score != finished(run_of(method_that_draws(part, lambda: 0.0))).score

    DRAWS[source]()  # The global generator is now elsewhere.
    interrupted = run_of(method)
    for _ in range(10):
        interrupted.advance(0)
    resumed = run_of(method)
    resumed.restore(interrupted.checkpoint())
    assert finished(resumed) == result


def test_an_ordinary_network_with_state_still_gets_checkpoints():
    method = Method("mine", Component("plain", Plain), Component("sgd", SGD), network=Component("net", Recurrent))
    run = run_of(method)
    for _ in range(10):
        run.advance(0)
    resumed = run_of(method)
    resumed.restore(run.checkpoint())
    assert finished(resumed) == finished(run)


@pytest.mark.parametrize("source", ["python", "numpy"])
def test_a_learner_leaves_the_callers_generators_alone_and_rejects_draws_in_eval_mode(source):
    draw = DRAWS[source]
    network = method_that_draws("network", draw).network.type().build((1,), 1)
    x = torch.linspace(-1, 1, 8)[:, None]
    with seeded_globally("caller"):
        expected = draw()
    with seeded_globally("caller"):
        Learner(network, "metabgd", loss="mse").observe(x, x)
        assert draw() == expected

    always_noisy = copy.deepcopy(network)
    always_noisy[0].register_forward_hook(lambda layer, inputs, output: output + 1e-6 * draw())
    with pytest.raises(InputError, match="draws random numbers in eval mode"):
        Learner(always_noisy, "sgd", loss="mse").predict(x)

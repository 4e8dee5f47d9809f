"""The checks that every component passes, to run on your own. Each raises AssertionError and says what is wrong.

from tacl.contracts import check_rule
check_rule(MyRule(lr=0.05))
"""

from pathlib import Path
from typing import Any

from tacl import networks
from tacl.benchmarks.base import Dataset, Problem, Split
from tacl.benchmarks.datasets.folders import default_data_dir
from tacl.core import LossName, Tensor, detached_copy, example_losses, saving, torch
from tacl.learners import input_checks, network_checks
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.online import OnlineLearner, StreamLearner
from tacl.model import Batch, Model
from tacl.objective import OuterLoss
from tacl.randomness import generator, seeded_globally
from tacl.rules import Adam
from tacl.what_how import Plain

__all__ = ["check_benchmark", "check_learner", "check_pair", "check_rule", "check_what_how"]

_LOSSES: tuple[LossName, ...] = ("mse", "cross_entropy")
_STEPS, _FIRST_STEPS = 200, 4


def check_what_how(what_how: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """Its meta gradient matches finite differences in float64, and with Adam it passes `check_pair`."""
    for loss in losses:
        if not getattr(what_how, "first_order", False):
            _check_gradient(what_how, loss)
    check_pair(what_how, Adam(lr=0.01), losses=losses)


def check_rule(rule: Any) -> None:
    """With the plain network it passes `check_pair`."""
    check_pair(Plain(), rule)


def check_pair(what_how: Any, rule: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """They learn a small problem, repeat, go on bit for bit after saving, and are unchanged by evaluation."""
    for loss in losses:
        first, second, loaded = (
            OnlineLearner(_model(loss), what_how, rule, OuterLoss(clip=5.0), seed=0) for _ in range(3)
        )
        _check_stream(first, second, loss)
        loaded.restore(saving.unpack("learner", saving.pack("learner", {}, first.tensors()), "The learner")[1])
        earlier = first.clone()
        kept = {name: tensor.clone() for name, tensor in earlier.state.items()}
        for learner in (first, loaded):
            learner.learn(_batch(loss, "after loading"))
        _require(
            all(map(torch.equal, kept.values(), earlier.state.values())),
            "`step` wrote into the state that it was given.",
        )
        _require(
            _agree(first, loaded, loss), "It went on differently after saving and loading. Keep all state in tensors."
        )


def check_learner(learner: Any, *, losses: tuple[LossName, ...] = _LOSSES) -> None:
    """A whole learner learns a small problem, repeats, and is unchanged by evaluation."""
    for loss in losses:
        first, second = (CustomLearner(detached_copy(learner), _model(loss), seed=0) for _ in range(2))
        _check_stream(first, second, loss)


def check_benchmark(benchmark: Any, *, data_dir: Path | None = None) -> None:
    """A seed fixes the problem, the network fits the data, and the search gets no test example."""
    data = benchmark.load(data_dir or default_data_dir()) if hasattr(benchmark, "load") else Dataset()

    def build(split: Split) -> Problem:
        with seeded_globally(0, "benchmark"):
            problem: Problem = benchmark.build(0, split, data.arrays(split))
        return problem

    def tensors(problem: Problem) -> list[Tensor]:
        return [*problem.network.parameters(), *(t for task in problem.tasks for t in (*task.train, *task.held_out))]

    search, test = build("validation"), build("test")
    _require(
        all(map(torch.equal, tensors(test), tensors(build("test")))), "The same seed built two different problems."
    )
    for problem in (search, test):
        model = Model(problem.network, problem.loss)
        for x, y in (examples for task in problem.tasks for examples in (task.train, task.held_out)):
            _require(len(x) == len(y) > 0, "Each task needs training and held-out examples, with one y for each x.")
            expected = input_checks.as_targets(model, y[:8], tuple(network_checks.probe(model, x[:8]).shape))
            _require((expected.shape, expected.dtype) == (y[:8].shape, y.dtype), f"y must be like {expected[:2]}.")
    trained = [_rows(task.train) for task in search.tasks]
    searched = {row for rows in (*trained, *(_rows(task.held_out) for task in search.tasks)) for row in rows}
    # Few distinct values repeat by chance, and then do so within the training data too.
    by_chance = max(1 - len(set(rows)) / len(rows) for rows in trained)
    for index, task in list(enumerate(test.tasks))[0 if test.iterations else -1 :]:
        tested = _rows(task.held_out)
        leaked, allowed = sum(row in searched for row in tested), 4 * by_chance * len(tested) + 3 * bool(by_chance)
        _require(
            leaked <= allowed and (leaked < len(tested) or by_chance > 0.5),
            f"{leaked} of the {len(tested)} test examples of task {index} are among those of the validation split.",
        )


def _rows(examples: Any) -> list[int]:
    return [hash((x.tobytes(), y.tobytes())) for x, y in zip(*(part.numpy() for part in examples), strict=True)]


def _check_stream(learner: StreamLearner, evaluated: StreamLearner, loss: LossName) -> None:
    held_out = _batch(loss, "held out", 64)

    def error() -> float:
        return float(example_losses(loss, learner.predict(held_out.x), held_out.y).mean())

    before = error()
    for step in range(_FIRST_STEPS):
        evaluated.recall(held_out)(held_out.x)
        for each in (learner, evaluated):
            each.learn(_batch(loss, step, size=step + 1))
    _require(
        _agree(learner, evaluated, loss),
        "Two runs with one seed differ, of which one was evaluated. Draw only from `rng`, "
        "and change nothing to predict.",
    )
    for step in range(_STEPS):
        learner.learn(_batch(loss, step))
        if step % 10 == 9 and error() < before / 2:
            return
    raise AssertionError(
        f"In {_STEPS} steps on an easy problem its {loss} went from {before:.3g} to {error():.3g}, not to half. "
        "Is its step size large enough?"
    )


def _check_gradient(what_how: Any, loss: LossName) -> None:
    model = Model(_model(loss).network.double(), loss)
    learner, rng = OnlineLearner(model, what_how, Adam(), OuterLoss(), seed=0), generator("gradient check")
    meta_model, meta = learner.meta_model, learner.rule.estimate(learner.state)
    meta = meta + 0.05 * torch.randn(meta.shape, generator=rng, dtype=meta.dtype)
    context, batch = (
        Batch(x.double(), y.double() if loss == "mse" else y) for x, y in (_batch(loss, 0), _batch(loss, 1))
    )
    noise = what_how.noise(model, rng) if hasattr(what_how, "noise") else None
    gradient = meta_model.gradients(meta[None], context, batch, noise)[0]
    for direction in torch.randn(3, len(meta), generator=rng, dtype=meta.dtype):
        up, down = (
            model.batch_loss(meta_model.predictor(meta + h * direction, context, noise), batch) for h in (1e-7, -1e-7)
        )
        expected, found = float(up - down) / 2e-7, float(gradient @ direction)
        _require(
            abs(found - expected) <= 1e-5 * abs(expected) + 1e-7,
            f"The meta gradient gives a slope of {found:.6g}, and finite differences {expected:.6g}. "
            "Is something detached?",
        )


def _model(loss: LossName) -> Model:
    architecture = networks.mlp(2, [12], 1 if loss == "mse" else 3, "tanh")
    return Model(networks.build(architecture, "glorot", generator("contract network")), loss)


def _batch(loss: LossName, purpose: int | str, size: int = 16) -> Batch:
    x = torch.randn(size, 2, generator=generator("contract batch", purpose))
    if loss == "mse":
        return Batch(x, x[:, :1] - 0.5 * x[:, 1:])
    return Batch(x, (x @ torch.tensor([[1.0, -0.5, -0.5], [0.0, 0.9, -0.9]])).argmax(1))


def _agree(first: StreamLearner, second: StreamLearner, loss: LossName) -> bool:
    x = _batch(loss, "probe").x
    return torch.equal(first.predict(x), second.predict(x))


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)

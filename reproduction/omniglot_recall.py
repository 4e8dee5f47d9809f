"""Where an Omniglot alphabet goes when a learner forgets it. One run on validation data, with three alphabets.

    python reproduction/omniglot_recall.py metaella [KEY=VALUE ...]

The stream and the values are those of omniglot_tuning.yaml and its winners. All accuracies are the first alphabet's.
"""

import argparse
import json
from dataclasses import replace
from typing import Any

import torch

from tacl.catalog import BenchmarkChoice, Method
from tacl.core import Params, Predictor, Values, reuse_large_allocations
from tacl.experiment import Experiment, Run
from tacl.experiment.stream import context_batch
from tacl.learners.online import Online

STREAM = {"tasks": 3, "epochs": 20, "batch_size": 48, "channels": [8, 16], "hidden": [100]}
WINNERS: dict[str, Values] = {
    "metaella": {"lambda_in": 0.0049, "sigma_0": 0.0196, "eta": 1712, "mu": 1.3e-4, "dictionary_scale": 3.48},
    "metacog": {"lambda_in": 0.797, "sigma_0": 0.0145, "eta": 1519, "gamma": 1e-7},
    "metabgd": {"lambda_in": 0.15, "sigma_0": 0.05, "eta": 50.9},
}
STEPS_TO_FIT = 100


def meta_parameters(run: Run) -> Params:
    assert isinstance(run.learner, Online)
    return run.learner.meta_model.layout.unflatten(run.learner.state["mean"].clone())


def common_share(change: torch.Tensor) -> float:
    """Of a dictionary's squared change, the share that is the same in every component."""
    return float(len(change) * change.mean(0).square().sum() / change.square().sum())


def findings(run: Run, initial: Params) -> dict[str, float]:
    learner, task, model = run.learner, run.problem.tasks[0], run.learner.model  # type: ignore[attr-defined]
    assert isinstance(learner, Online)
    assert task.outputs
    what_how: Any = learner.what_how
    meta = meta_parameters(run)
    context, (x, y) = context_batch(run.problem, 0, run.seed, run.problem.batch_size), task.held_out.take(slice(None))
    start, inferred = what_how.what(model, meta, None), what_how.what(model, meta, context)

    def accuracy(predict: Predictor, outputs: int | None = None) -> float:
        return float((predict(x)[:, :outputs].argmax(1) == y).float().mean())

    def flat(code: Params) -> torch.Tensor:
        return torch.cat([part.flatten() for part in code.values()])

    fitted = {name: part.clone().requires_grad_() for name, part in inferred.items()}
    optimizer = torch.optim.Adam(fitted.values(), lr=0.01 if len(flat(fitted)) < 100 else 0.1)
    for _ in range(STEPS_TO_FIT):
        optimizer.zero_grad()
        model.batch_loss(what_how.how(model, meta, fitted), task.train.take(slice(None))).backward()
        optimizer.step()
    shrunk = learner.state["sigma"] / run.experiment.values["sigma_0"]
    longer = replace(what_how, inner_steps=10 * what_how.inner_steps).what(model, meta, context)
    found = {
        "just learned": run.result().task_scores("learned")[0] or 0.0,
        "at the end": accuracy(what_how.how(model, meta, inferred)),
        "with 10 times the inner steps": accuracy(what_how.how(model, meta, longer)),
        "with a code fitted to all its training data": accuracy(what_how.how(model, meta, fitted)),
        "among its own 20 outputs": accuracy(what_how.how(model, meta, inferred), len(task.outputs)),
        "the same with no context": accuracy(what_how.how(model, meta, start), len(task.outputs)),
        "the code's largest move": float((flat(inferred) - flat(start)).abs().max()),
        "median σ / σ₀": float(shrunk.median()),
        "share of σ below 0.9 σ₀": float((shrunk < 0.9).float().mean()),
        "all alphabets at the end": run.result().score,
    }
    if "dictionary" in meta:
        found["share of the change common to all components"] = common_share(meta["dictionary"] - initial["dictionary"])
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("learner", choices=WINNERS)
    parser.add_argument("values", nargs="*", metavar="KEY=VALUE", help="Of the learner or the stream.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    reuse_large_allocations()
    given = {
        key: text if text.isalpha() else json.loads(text) for key, text in (v.split("=") for v in arguments.values)
    }
    benchmark = BenchmarkChoice.named("omniglot", {key: given.pop(key, usual) for key, usual in STREAM.items()})
    method = Method.named(arguments.learner)
    values = method.values(WINNERS[arguments.learner] | {"samples": 2, "antithetic": True} | given, "omniglot")
    experiment = Experiment(benchmark, method, values, arguments.seed, "validation")
    run = Run(experiment, benchmark.load(None).validation, thorough=False)
    initial = meta_parameters(run)
    run.advance()
    for name, value in findings(run, initial).items() if not run.diverged else [("diverged at step", run.step)]:
        print(f"{name}: {value:.3g}")


if __name__ == "__main__":
    main()

"""A sweep of a class that the script itself defines."""

from dataclasses import dataclass

import torch

import tacl
from sweeps import run_sweep
from tacl import Batch, Model

LIMIT = 3.0


def clamped(batch: Batch) -> Batch:
    """Outliers count for less."""
    return Batch(batch.x, torch.clamp(batch.y, -LIMIT, LIMIT))


@dataclass(frozen=True)
class OneStep:
    """MAML with one step, on a context whose targets are clamped."""

    lambda_in: float = 0.02

    def init(self, model: Model, rng: torch.Generator):
        assert isinstance(model, tacl.Model)
        return dict(model.initial)

    def what(self, model: Model, meta, context: Batch | None):
        """The task code is the adapted weights."""
        if context is None:
            return meta
        gradient = torch.func.grad(lambda w: model.batch_loss(model.predictor(w), clamped(context)))(meta)
        return {name: w - self.lambda_in * gradient[name] for name, w in meta.items()}

    def how(self, model: Model, meta, code):
        return Model.predictor(model, code)


if __name__ == "__main__":
    result = run_sweep(
        {
            "name": "script",
            "benchmark": {"name": "sine", "tasks": 2, "iterations": 3, "batch_size": 8, "hidden": [4]},
            "configs": 2,
            "seeds": 1,
            "final_seeds": 1,
            "learners": {"mine": {"method": (OneStep, "sgd"), "lambda_in": {"low": 0.01, "high": 0.1, "log": True}}},
        },
        output="output",
    )
    print(result.best, result.complete)

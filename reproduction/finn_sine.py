"""Our MAML in the sine setting of Finn et al. (2017), where tasks are drawn independently.

    python reproduction/finn_sine.py [--iterations 70000]

Amplitudes from 0.1 to 5, a 2×40 ReLU network, 5 shots, one inner step of 0.01, and Adam on 25 tasks at a time.
"""

import argparse
import math
from dataclasses import replace

import torch

from tacl import Batch, Model, networks
from tacl.meta_model import MetaModel
from tacl.model import Layout
from tacl.randomness import generator
from tacl.what_how import MAML

SHOTS, TASKS_PER_STEP, TEST_TASKS, TEST_POINTS = 5, 25, 2000, 100
PUBLISHED = {1: 0.67, 5: 0.38, 10: 0.35}


def draw(tasks: int, queries: int, rng: torch.Generator) -> tuple[Batch, Batch]:
    amplitude = 0.1 + 4.9 * torch.rand(tasks, 1, 1, generator=rng)
    phase = math.pi * torch.rand(tasks, 1, 1, generator=rng)
    x = 10 * torch.rand(tasks, SHOTS + queries, 1, generator=rng) - 5
    y = amplitude * torch.sin(x - phase)
    return Batch(x[:, :SHOTS], y[:, :SHOTS]), Batch(x[:, SHOTS:], y[:, SHOTS:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--iterations", type=int, default=70_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rng = generator(arguments.seed, "training")
    model = Model(networks.build(networks.mlp(1, [40, 40], 1), "truncated_normal", rng), "mse")
    maml, layout = MAML(lambda_in=0.01, inner_steps=1), Layout(model.initial)
    theta = layout.flatten(model.initial).requires_grad_()

    def losses(what_how: MAML, contexts: Batch, queries: Batch) -> torch.Tensor:
        meta_model = MetaModel(model, what_how, layout)
        by_task: torch.Tensor = torch.func.vmap(lambda c, q: model.batch_loss(meta_model.predictor(theta, c), q))(
            contexts, queries
        )
        return by_task

    optimizer = torch.optim.Adam([theta])
    for _ in range(arguments.iterations):
        optimizer.zero_grad()
        losses(maml, *draw(TASKS_PER_STEP, SHOTS, rng)).mean().backward()
        optimizer.step()
    test = draw(TEST_TASKS, TEST_POINTS, generator("test"))
    for steps, published in PUBLISHED.items():
        errors = losses(replace(maml, inner_steps=steps), *test).detach()
        standard_error = errors.std() / math.sqrt(TEST_TASKS)
        print(f"{steps:2} steps: MSE {errors.mean():.3f} ± {standard_error:.3f} (published: {published})")


if __name__ == "__main__":
    main()

"""Check our MAML against the sine results of Finn et al. (2017), where tasks are drawn independently.

    python reproduction/finn_sine.py [--iterations 70000]

The setting is theirs: amplitudes from 0.1 to 5, a 2×40 ReLU network, 5 shots, one inner step of 0.01, and Adam on 25
tasks at a time. It prints the test MSE after 1, 5 and 10 inner steps, next to the published value.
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

SHOTS = 5
TASKS_PER_STEP = 25
TEST_TASKS = 2000
TEST_POINTS = 100
PUBLISHED_MSE = {1: 0.67, 5: 0.38, 10: 0.35}  # by the number of inner steps at test time


def draw_tasks(tasks: int, queries: int, rng: torch.Generator) -> tuple[Batch, Batch]:
    """Draw random sine curves, and return their contexts `[tasks, SHOTS, 1]` and queries `[tasks, queries, 1]`."""
    amplitude = 0.1 + 4.9 * torch.rand(tasks, 1, 1, generator=rng)
    phase = math.pi * torch.rand(tasks, 1, 1, generator=rng)
    x = 10 * torch.rand(tasks, SHOTS + queries, 1, generator=rng) - 5
    y = amplitude * torch.sin(x - phase)
    return Batch(x[:, :SHOTS], y[:, :SHOTS]), Batch(x[:, SHOTS:], y[:, SHOTS:])


def main() -> None:
    """Meta-train MAML, and print its test errors."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--iterations", type=int, default=70_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rng = generator(arguments.seed, "training")
    model = Model(networks.build(networks.mlp(1, [40, 40], 1), "truncated_normal", rng), "mse")
    maml = MAML(lambda_in=0.01, inner_steps=1)
    layout = Layout(model.initial)
    theta = layout.flatten(model.initial).requires_grad_()

    def task_losses(what_how: MAML, contexts: Batch, queries: Batch) -> torch.Tensor:
        """Return each task's loss on its queries, after adapting to its context."""
        meta_model = MetaModel(model, what_how, layout)

        def task_loss(context: Batch, query: Batch) -> torch.Tensor:
            return model.batch_loss(meta_model.predictor(theta, context), query)

        losses: torch.Tensor = torch.func.vmap(task_loss)(contexts, queries)
        return losses

    optimizer = torch.optim.Adam([theta])
    for _ in range(arguments.iterations):
        optimizer.zero_grad()
        contexts, queries = draw_tasks(TASKS_PER_STEP, SHOTS, rng)
        task_losses(maml, contexts, queries).mean().backward()
        optimizer.step()

    contexts, queries = draw_tasks(TEST_TASKS, TEST_POINTS, generator("test"))
    for steps, published in PUBLISHED_MSE.items():
        errors = task_losses(replace(maml, inner_steps=steps), contexts, queries).detach()
        standard_error = errors.std() / math.sqrt(TEST_TASKS)
        print(f"{steps:2} steps: MSE {errors.mean():.3f} ± {standard_error:.3f} (published: {published})")


if __name__ == "__main__":
    main()

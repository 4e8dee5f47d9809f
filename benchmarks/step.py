"""The cost of one learning step through `tacl.Learner.observe`, beside the plain PyTorch loop and JAX.

    python -m benchmarks.step [--in-a-sweep] [--device cuda] [--only sine metabgd]

All sides run in turn in this process on one core, on random batches, and each reports its best time.
"""

import argparse
import copy
import importlib.util
import os
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from benchmarks.plain_loop import PlainLoop
from tacl import Batch, Learner, Model, networks
from tacl.catalog import Method
from tacl.core import LossName, reuse_large_allocations, set_precision

Step = Callable[[], object]


class OwnModule(nn.Module):
    """The sine network as a user would write it."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.bend, self.second = nn.Linear(1, 50), nn.Tanh(), nn.Linear(50, 50)
        self.bend_again, self.last = nn.Tanh(), nn.Linear(50, 1)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.last(self.bend_again(self.second(self.bend(self.first(x)))))
        return output


class Case(NamedTuple):
    benchmark: str
    architecture: networks.Architecture | None
    shape: tuple[int, ...]
    learners: list[str]
    batch_size: int = 128
    samples: int = 10


PAPERS, SINE = ["metabgd", "metacog", "metaella", "bgd"], networks.mlp(1, [50, 50], 1, "tanh")
IMAGE = (1, 28, 28)
CASES = {
    "sine": Case("sine", SINE, (1,), [*PAPERS, "cavia+bgd", "leo+bgd", "cnp+bgd"]),
    "quick": Case("sine", SINE, (1,), PAPERS[:3], batch_size=32, samples=4),
    "module": Case("sine", None, (1,), ["metabgd"]),
    "mnist": Case("mnist", networks.mlp(784, [300, 300], 10), (784,), PAPERS),
    "small-cnn": Case("omniglot", networks.cnn(IMAGE, [8, 16], 5, [100], 200), IMAGE, PAPERS, batch_size=48, samples=2),
    "omniglot": Case("omniglot", networks.cnn(IMAGE, [40, 40], 5, [300], 200), IMAGE, PAPERS),
}


def seconds(step: Step, device: str) -> float:
    start = time.perf_counter()
    step()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def steps_of(case: Case, name: str, device: str) -> dict[str, Step]:
    torch.manual_seed(0)
    loss: LossName = "mse" if case.benchmark == "sine" else "cross_entropy"

    def batch() -> Batch:
        y = torch.rand(case.batch_size, 1) if loss == "mse" else torch.randint(10, (case.batch_size,))
        return Batch(torch.rand(case.batch_size, *case.shape).to(device), y.to(device))

    network = networks.build(case.architecture, "glorot", torch.default_generator) if case.architecture else OwnModule()
    values, context, current = Method.named(name).values({"samples": case.samples}, case.benchmark), batch(), batch()
    ours = Learner(network.to(device), name, loss=loss, **values)
    ours.observe(*context)
    uncompiled = copy.deepcopy(ours)
    ours._online.compiled_batch_sizes = {case.batch_size}  # as after 20 batches of that size, when it compiles
    steps: dict[str, Step] = {"ours": lambda: copy.copy(ours).observe(*current)}  # each from the same state

    def before_compiling() -> None:
        uncompiled._batches_by_size.clear()
        copy.copy(uncompiled).observe(*current)

    if device == "cpu":
        steps["uncompiled"] = before_compiling
    if name in PAPERS:
        loop = PlainLoop(Model(network, loss), name, values)
        steps["loop"] = lambda: loop.step(context, current)
        if importlib.util.find_spec("jax") and device == "cpu" and case.benchmark != "omniglot":
            steps["JAX"] = importlib.import_module("benchmarks.jax_peer").JaxPeer(loop).stepper(context, current)
    return steps


def best_times(steps: Mapping[str, Step], device: str, budget: float) -> dict[str, float]:
    times: dict[str, list[float]] = {side: [] for side in steps}
    while len(times["ours"]) < 3 or sum(map(sum, times.values())) < budget:
        for side, step in steps.items():
            turn = time.perf_counter() + 0.05  # several in a row, as in a stream, so that caches are warm
            times[side].append(seconds(step, device))
            while time.perf_counter() < turn:
                times[side].append(seconds(step, device))
    return {side: min(each) for side, each in times.items()}


def compare(steps: dict[str, Step], device: str, budget: float) -> list[str]:
    cold_start = {side: seconds(step, device) for side, step in steps.items()}["ours"]
    best = best_times(steps, device, budget)
    others = (f"{best[side] / best['ours']:.1f}×" if side in best else "" for side in ("loop", "uncompiled", "JAX"))
    return [f"{best['ours'] * 1e3:.2f}", *others, f"{max(0, cold_start - best['ours']):.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--in-a-sweep", action="store_true", help="with a worker's allocator settings, for all sides")
    parser.add_argument("--seconds", type=float, default=3, help="the least time to spend on each row")
    parser.add_argument("--only", nargs="+", default=[], choices=[*CASES, *CASES["sine"].learners])
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):  # JAX has no switch for its threads
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    set_precision("float32")
    if arguments.in_a_sweep:
        reuse_large_allocations()
    print(f"torch {torch.__version__}, {arguments.device}. A ratio is the other side's time over ours.\n")
    print("| Case | Learner | Ours, ms | Loop | Uncompiled | JAX | Cold start, s |\n" + "|---" * 7 + "|")
    chosen = set(arguments.only) - CASES.keys()
    for title in [title for title in CASES if title in arguments.only] or CASES:
        for name in (name for name in CASES[title].learners if name in chosen or not chosen):
            cells = compare(steps_of(CASES[title], name, arguments.device), arguments.device, arguments.seconds)
            print(f"| {' | '.join([title, name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()

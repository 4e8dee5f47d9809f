"""Times one learning step of `tacl.Learner.observe`, and compares it with other implementations.

    python -m benchmarks.step [--in-a-sweep] [--device cuda] [--precision tf32] [--only sine metabgd]

The others are a plain PyTorch loop, our own step before it is compiled, and JAX if it is installed. All of them take
turns in this process, on one core and on random batches, and each reports its best time.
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
from tacl.learners.online import OnlineLearner

Step = Callable[[], object]

MIN_TIMINGS = 3
# An implementation repeats its step for this long before the next takes over, so its caches are warm, as in a run.
TURN_SECONDS = 0.05


class CustomSineNetwork(nn.Module):
    """The sine network as a custom module, to which the hand-derived gradients don't apply."""

    def __init__(self) -> None:
        super().__init__()
        self.linear1 = nn.Linear(1, 50)
        self.tanh1 = nn.Tanh()
        self.linear2 = nn.Linear(50, 50)
        self.tanh2 = nn.Tanh()
        self.linear3 = nn.Linear(50, 1)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.linear3(self.tanh2(self.linear2(self.tanh1(self.linear1(x)))))
        return output


class Case(NamedTuple):
    """A network and batch size, with the learners to time on it. Each learner gets one row of the table."""

    benchmark: str  # decides the loss and the learners' default hyperparameters
    architecture: networks.Architecture | None  # None means `CustomSineNetwork`
    input_shape: tuple[int, ...]
    learners: list[str]
    batch_size: int = 128
    samples: int = 10


META_LEARNERS = ["metabgd", "metacog", "metaella"]
PAPER_LEARNERS = [*META_LEARNERS, "bgd"]  # the ones that `PlainLoop` implements
SINE = networks.mlp(1, [50, 50], 1, "tanh")
IMAGE = (1, 28, 28)
CASES = {
    "sine": Case("sine", SINE, (1,), [*PAPER_LEARNERS, "cavia+bgd", "leo+bgd", "cnp+bgd"]),
    "quick": Case("sine", SINE, (1,), META_LEARNERS, batch_size=32, samples=4),
    "module": Case("sine", None, (1,), ["metabgd"]),
    "mnist": Case("mnist", networks.mlp(784, [300, 300], 10), (784,), PAPER_LEARNERS),
    "small-cnn": Case(
        "omniglot", networks.cnn(IMAGE, [8, 16], 5, [100], 200), IMAGE, PAPER_LEARNERS, batch_size=48, samples=2
    ),
    "omniglot": Case("omniglot", networks.cnn(IMAGE, [40, 40], 5, [300], 200), IMAGE, PAPER_LEARNERS),
}


def time_step(step: Step, device: str) -> float:
    """Run `step` once, and return how many seconds it took."""
    start = time.perf_counter()
    step()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def make_steps(case: Case, name: str, device: str) -> dict[str, Step]:
    """Return one step of the learner `name` in each implementation that supports this case."""
    torch.manual_seed(0)
    loss: LossName = "mse" if case.benchmark == "sine" else "cross_entropy"

    def random_batch() -> Batch:
        y = torch.rand(case.batch_size, 1) if loss == "mse" else torch.randint(10, (case.batch_size,))
        return Batch(torch.rand(case.batch_size, *case.input_shape).to(device), y.to(device))

    network: nn.Module
    if case.architecture:
        network = networks.build(case.architecture, "glorot", torch.default_generator)
    else:
        network = CustomSineNetwork()
    values = Method.named(name).values({"samples": case.samples}, case.benchmark)
    context = random_batch()
    current = random_batch()
    ours = Learner(network.to(device), name, loss=loss, **values)
    ours.observe(*context)
    uncompiled = copy.deepcopy(ours)
    assert isinstance(ours._online, OnlineLearner)
    ours._online.compiled_batch_sizes = {case.batch_size}  # compile at once, rather than after 20 batches
    # Observing on a shallow copy makes every step start from the same state.
    steps: dict[str, Step] = {"ours": lambda: copy.copy(ours).observe(*current)}

    def uncompiled_step() -> None:
        uncompiled._batches_by_size.clear()  # so that it never counts enough batches to compile
        copy.copy(uncompiled).observe(*current)

    if device == "cpu":
        steps["uncompiled"] = uncompiled_step
    if name in PAPER_LEARNERS:
        loop = PlainLoop(Model(network, loss), name, values)
        steps["loop"] = lambda: loop.step(context, current)
        if importlib.util.find_spec("jax") and device == "cpu" and case.benchmark != "omniglot":
            jax_peer = importlib.import_module("benchmarks.jax_peer")
            steps["JAX"] = jax_peer.JaxPeer(loop).make_step(context, current)
    return steps


def best_times(steps: Mapping[str, Step], device: str, budget: float) -> dict[str, float]:
    """Time `steps` in turns for at least `budget` seconds in total, and return the shortest time of each."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    while len(times["ours"]) < MIN_TIMINGS or sum(map(sum, times.values())) < budget:
        for name, step in steps.items():
            end_of_turn = time.perf_counter() + TURN_SECONDS
            times[name].append(time_step(step, device))
            while time.perf_counter() < end_of_turn:
                times[name].append(time_step(step, device))
    return {name: min(durations) for name, durations in times.items()}


def compare(steps: dict[str, Step], device: str, budget: float) -> list[str]:
    """Return a row's cells: our time, each other implementation's ratio to it, and our first step's extra time."""
    first_times = {name: time_step(step, device) for name, step in steps.items()}  # these include compiling
    best = best_times(steps, device, budget)
    ours = best["ours"]
    ratios = [f"{best[name] / ours:.1f}×" if name in best else "" for name in ("loop", "uncompiled", "JAX")]
    cold_start = max(0, first_times["ours"] - ours)
    return [f"{ours * 1e3:.2f}", *ratios, f"{cold_start:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["float32", "tf32"], default="float32", help="of products on a GPU")
    parser.add_argument("--in-a-sweep", action="store_true", help="use a sweep worker's allocator settings throughout")
    parser.add_argument("--seconds", type=float, default=3, help="the minimum time to spend on each row")
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        choices=[*CASES, *CASES["sine"].learners],
        help="the cases and learners to time",
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    if hasattr(os, "sched_setaffinity"):  # JAX has no setting for its number of threads, so pin to one core
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    set_precision(arguments.precision)
    if arguments.in_a_sweep:
        reuse_large_allocations()
    print(f"torch {torch.__version__}, {arguments.device}. A ratio is the other implementation's time over ours.\n")
    print("| Case | Learner | Ours, ms | Loop | Uncompiled | JAX | Cold start, s |\n" + "|---" * 7 + "|")
    titles = [title for title in CASES if title in arguments.only] or list(CASES)
    only_learners = set(arguments.only) - CASES.keys()
    for title in titles:
        for name in CASES[title].learners:
            if only_learners and name not in only_learners:
                continue
            steps = make_steps(CASES[title], name, arguments.device)
            cells = compare(steps, arguments.device, arguments.seconds)
            print(f"| {' | '.join([title, name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()

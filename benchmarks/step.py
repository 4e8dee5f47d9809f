"""The cost of one learning step at the paper's sizes, beside the plain PyTorch loop.

    python -m benchmarks.step [--device cuda] [--only sine metabgd]

Both sides run in turn in this process with the same threads, on random batches, and each reports its best time.
"""

import argparse
import ctypes
import gc
import platform
import time
from collections.abc import Callable
from pathlib import Path

import psutil
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.plain_loop import PlainLoop
from tacl.catalog import Method
from tacl.core import Batch, LossName, Model, networks, reuse_large_allocations

BATCH = 128
NETWORKS: dict[str, tuple[networks.Architecture, tuple[int, ...], LossName]] = {
    "sine": (networks.mlp(1, [50, 50], 1, "tanh"), (1,), "mse"),
    "mnist": (networks.mlp(784, [300, 300], 10), (784,), "cross_entropy"),
    "omniglot": (networks.cnn((1, 28, 28), [40, 40], 5, [300], 200), (1, 28, 28), "cross_entropy"),
}
LEARNERS = ["metabgd", "metacog", "metaella", "bgd"]


def seconds(step: Callable[[], object], device: str) -> float:
    start = time.perf_counter()
    step()
    if device == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def matmul_peak(device: str) -> float:
    size = 4096 if device == "cuda" else 1024
    matrix = torch.randn(size, size, device=device)
    return 2 * size**3 / min(seconds(lambda: matrix @ matrix, device) for _ in range(10))


def peak_megabytes(step: Callable[[], object], device: str) -> float:
    """Of the whole process on a CPU, torch's own code included."""
    if device == "cuda":
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        step()
        return torch.cuda.max_memory_reserved() / 1e6  # a CUDA graph's memory counts as reserved, not as allocated
    if platform.system() != "Linux":
        step()
        return float(psutil.Process().memory_info().rss / 1e6)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    step()
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1e3


def flops(step: Callable[[], object]) -> int:
    def in_place(total: torch.Size, a: torch.Size, b: torch.Size, **_: object) -> int:
        return 2 * a.numel() * b[-1]

    with FlopCounterMode(display=False, custom_mapping={torch.ops.aten.baddbmm_: in_place}) as counter:
        step()
    return int(counter.get_total_flops())


def compare(benchmark: str, learner: str, device: str, budget: float, peak: float) -> str:
    architecture, shape, loss = NETWORKS[benchmark]
    rng = torch.Generator().manual_seed(0)

    def batch() -> Batch:
        y: Tensor = torch.rand(BATCH, 1, generator=rng) if loss == "mse" else torch.randint(10, (BATCH,), generator=rng)
        return Batch(torch.rand(BATCH, *shape, generator=rng).to(device), y.to(device))

    model = Model(networks.build(architecture, "glorot", rng).to(device), loss)
    method = Method.named(learner)
    values = method.values({}, benchmark)
    context, current = batch(), batch()
    ours, theirs = method.start(model, values, seed=0), PlainLoop(model, learner, values)
    ours.learn(context)

    def our_step() -> None:
        ours.clone().learn(current)  # every timing starts from the same state

    def their_step() -> None:
        theirs.step(context, current)

    warm_up = [seconds(our_step, device) for _ in range(2)]  # a GPU records the second step
    memory = peak_megabytes(our_step, device)
    times: list[tuple[float, float]] = []
    while len(times) < 3 or sum(map(sum, times)) < budget:
        times.append((seconds(their_step, device), seconds(our_step, device)))
    loop, tuned = map(min, zip(*times, strict=True))
    unrecorded = method.start(model, values, seed=0)  # a replay would hide its products from the counter
    unrecorded.learn(context)
    share = flops(lambda: unrecorded.learn(current)) / tuned / peak
    cells = [f"{loop * 1e3:.1f}", f"{tuned * 1e3:.1f}", f"{loop / tuned:.1f}×", f"{share:.0%}", f"{memory:.0f}"]
    return " | ".join(["", benchmark, learner, *cells, f"{max(0, sum(warm_up) - 2 * tuned) * 1e3:.0f}", ""]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=3, help="the least time to spend on each row")
    parser.add_argument("--only", nargs="+", default=[], choices=[*NETWORKS, *LEARNERS])
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    reuse_large_allocations()
    peak = matmul_peak(arguments.device)
    print(
        f"torch {torch.__version__}, {arguments.device}, {arguments.threads} thread(s), peak {peak / 1e9:.0f} GFLOP/s\n"
    )
    print("| Benchmark | Learner | Loop, ms | Ours, ms | Ratio | Of matmul peak | Peak MB | Warm-up, ms |")
    print("|---" * 8 + "|")
    for benchmark in [name for name in NETWORKS if name in arguments.only] or NETWORKS:
        for learner in [name for name in LEARNERS if name in arguments.only] or LEARNERS:
            print(compare(benchmark, learner, arguments.device, arguments.seconds, peak), flush=True)


if __name__ == "__main__":
    main()

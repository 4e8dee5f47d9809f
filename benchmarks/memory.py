"""Peak memory on a CPU: every learner at the paper's sizes, and a stream ten times as long.

    python -m benchmarks.memory

Each figure is a fresh process, torch's own code included. Needs MNIST and Omniglot.
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

from tacl.catalog import BenchmarkChoice, Method
from tacl.core import reuse_large_allocations, torch
from tacl.experiment import Experiment, Run

LEARNERS = ["metabgd", "metacog", "metaella", "cavia+bgd", "leo+bgd", "cnp+bgd", "maml+online_ewc", "bgd_multihead"]


def peaks(benchmark: str, learner: str, steps: list[int]) -> list[int]:
    """Megabytes by each of `steps`, with one evaluation. Networks this large take one sample at a time, so two do."""
    torch.set_num_threads(1)
    reuse_large_allocations()
    choice, method = BenchmarkChoice.named(benchmark, {}), Method.named(learner)
    fewer = {"samples": 2} if benchmark != "sine" and "samples" in method.settings else {}
    run = Run(Experiment(choice, method, method.values(fewer, benchmark), 0, "test"), choice.load().test)
    found = []
    for stop in steps:
        while run.step < stop and not run.finished:
            run.advance(0)
        run.evaluator.score(run.learner, 0, adapted=True)
        found.append(
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (10**6 if sys.platform == "darwin" else 1000)
        )
    return found


def main() -> None:
    cases = [("omniglot", learner, [2]) for learner in LEARNERS]
    cases += [("mnist", "metaella", [5, 50]), ("mnist", "metabgd", [20, 200]), ("sine", "metabgd", [100, 1000])]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for benchmark, learner, steps in cases:
            found = zip(pool.submit(peaks, benchmark, learner, steps).result(), steps, strict=True)
            print(f"{benchmark} {learner}:", ", ".join(f"{size} MB by step {step}" for size, step in found), flush=True)


if __name__ == "__main__":
    main()

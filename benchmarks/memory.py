"""Measures the peak memory of runs on a CPU, at the paper's sizes.

    python -m benchmarks.memory

It measures each kind of learner on Omniglot, and shows on MNIST and sine whether memory grows when a run gets ten
times as long. Each case runs in a new process, whose peak includes torch's own code. It needs MNIST and Omniglot.
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor

from tacl.catalog import BenchmarkChoice, Method
from tacl.core import prepare_process
from tacl.experiment import Experiment, Run

LEARNERS = ["metabgd", "metacog", "metaella", "cavia+bgd", "leo+bgd", "cnp+bgd", "maml+online_ewc", "bgd_multihead"]


def peak_megabytes() -> int:
    """Return this process's peak resident memory so far."""
    units_per_megabyte = 10**6 if sys.platform == "darwin" else 1000  # macOS reports bytes, and Linux kilobytes
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // units_per_megabyte


def measure_peaks(benchmark: str, learner: str, steps: list[int]) -> list[int]:
    """Run `learner` up to each of `steps` in turn and evaluate it there. Return the peak megabytes at each."""
    prepare_process(threads=1, precision="float32")
    choice = BenchmarkChoice.named(benchmark, {})
    method = Method.named(learner)
    # The larger networks process one sample at a time, so two samples are enough to reach the peak.
    overrides = {"samples": 2} if benchmark != "sine" and "samples" in method.settings else {}
    run = Run(Experiment(choice, method, method.values(overrides, benchmark), 0, "test"), choice.load().test)
    peaks = []
    for stop in steps:
        while run.step < stop and not run.finished:
            run.advance(0)
        run.evaluator.score(run.learner, 0, adapted=True)
        peaks.append(peak_megabytes())
    return peaks


def main() -> None:
    cases = [("omniglot", learner, [2]) for learner in LEARNERS]
    cases += [("mnist", "metaella", [5, 50]), ("mnist", "metabgd", [20, 200]), ("sine", "metabgd", [100, 1000])]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for benchmark, learner, steps in cases:
            peaks = pool.submit(measure_peaks, benchmark, learner, steps).result()
            results = [f"{peak} MB by step {step}" for peak, step in zip(peaks, steps, strict=True)]
            print(f"{benchmark} {learner}: {', '.join(results)}", flush=True)


if __name__ == "__main__":
    main()

"""Measures the share of a run's time that sampling the diagnostics takes.

    python -m benchmarks.diagnostics

Each case is a whole run with full evaluation, as on a test seed, which takes the most samples. It runs twice, and the
second run counts, so that imports and compiling are not part of the time. A search run is measured in the same way.
"""

import time
from pathlib import Path
from typing import Any
from unittest import mock

from tacl.catalog import BenchmarkChoice, Method
from tacl.core import Values, prepare_process
from tacl.experiment import Experiment, Run
from tacl.experiment.diagnostics import DiagnosticsLog

EXAMPLES = Path(__file__).parents[1] / "examples"
SHORT_SINE = {"name": "sine", "tasks": 4, "iterations": 75, "batch_size": 32}
SINE = {"name": "sine", "tasks": 2}
SPLIT_MNIST = {"name": "mnist", "scenario": "split_classes", "outputs": "separate", "batch_size": 10, "iterations": 200}

CASES: list[tuple[str, Values, str, Values]] = [
    ("sine, 300 steps", SHORT_SINE, "metabgd", {"samples": 4}),
    ("sine, 300 steps", SHORT_SINE, "adam", {}),
    ("sine, 300 steps", SHORT_SINE, f"{EXAMPLES}/metasgd/metasgd.py:MetaSGD+bgd", {"samples": 4}),
    *(("sine, 2,000 steps", SINE, learner, {}) for learner in ("metabgd", "metacog", "bgd", "cmaml")),
    ("Split MNIST, 1,000 steps", SPLIT_MNIST, "er", {}),
    ("Split MNIST, 1,000 steps", SPLIT_MNIST, "metabgd", {"samples": 2, "lambda_in": 0.01, "inner_steps": 2}),
    ("Split MNIST, 1,000 steps", SPLIT_MNIST, f"{EXAMPLES}/lamaml/lamaml.py:LaMAML", {}),
]


def measure(run: Run) -> str:
    """Finish a run, and return the share of its time that the samples took, and their number."""
    sample = DiagnosticsLog.sample
    sampling_seconds = []

    def timed_sample(*arguments: Any) -> None:
        start = time.perf_counter()
        sample(*arguments)
        sampling_seconds.append(time.perf_counter() - start)

    start = time.perf_counter()
    with mock.patch.object(DiagnosticsLog, "sample", timed_sample):
        run.advance()
    run.result()
    return f"{sum(sampling_seconds) / (time.perf_counter() - start):.1%} ({len(sampling_seconds)})"


def main() -> None:
    prepare_process(1, "float32")
    print("| Stream | Learner | Test run (samples) | Search run (samples) |\n" + "|---" * 4 + "|")
    for title, settings, learner, values in CASES:
        name, *_ = settings.values()
        benchmark = BenchmarkChoice.named(name, {key: value for key, value in settings.items() if key != "name"})
        method = Method.named(learner)
        experiment = Experiment(benchmark, method, method.values(values, name), seed=0, split="validation")
        data = benchmark.load().validation
        _, test, search = (measure(Run(experiment, data, full_evaluation=full)) for full in (True, True, False))
        print(f"| {title} | {learner.rpartition(':')[2]} | {test} | {search} |", flush=True)


if __name__ == "__main__":
    main()

"""The small tuning problems on which `benchmarks.search` compares searchers.

A run takes a tenth of a second, so that thousands of them are affordable.
"""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from sweeps.spec import Node, Spec, Stage
from sweeps.spec.protocol import FIRST_FINAL_SEED
from sweeps.spec.resolve import resolve
from sweeps.store.workload import Workload
from tacl.core import Values
from tacl.experiment import Result, Run

FOLDER = Path("results", "search-benchmark")
LABEL = "it"  # The label of each problem's only learner. It is part of the sampler's seed.
VALIDATION_SEEDS = 10
TEST_SEEDS = 20
MAX_REPEATS = FIRST_FINAL_SEED // VALIDATION_SEEDS  # More would share their validation seeds with the test seeds.


def _log_range(low: float, high: float) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True}


# The ranges are those of the shipped search-space files.
_BGD = {
    "sigma_0": _log_range(0.005, 0.2),
    "eta": _log_range(0.5, 1000),
    "samples": 2,
    "antithetic": True,
    "inner_steps": 3,
}
_SINE = {"name": "sine", "tasks": 3, "iterations": 35, "batch_size": 24, "hidden": [32, 32]}
_DIGITS = {
    "name": "arrays",
    "path": "digits.npz",
    "scenario": "permute_labels",
    "scaling": "overall",
    "hidden": [32],
    "tasks": 3,
    "iterations": 35,
}
# Each problem is a benchmark and a learner.
PROBLEMS = {
    "sine": (_SINE, {"method": "metabgd", "lambda_in": _log_range(0.003, 0.5), **_BGD}),
    "metacog": (
        _SINE,
        {"method": "metacog", "lambda_in": _log_range(0.05, 50), "gamma": _log_range(1e-8, 1e-3), **_BGD},
    ),
    "digits": (_DIGITS, {"method": "metabgd", "lambda_in": _log_range(0.02, 2), **_BGD}),
}


def write_digits() -> None:
    """Write scikit-learn's digits to the file that the problem "digits" reads."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    x, y = load_digits(return_X_y=True)
    np.savez(FOLDER / "digits.npz", x=x, y=y)


def problem_spec(problem: str, **options: object) -> Spec:
    """Return the spec of a problem. `options` are further top-level keys of a search-space file."""
    benchmark, learner = PROBLEMS[problem]
    keys = {"benchmark": benchmark, "learners": {LABEL: learner}, "seeds": VALIDATION_SEEDS, "final_seeds": TEST_SEEDS}
    return resolve(Node.of(keys | options, problem), FOLDER / "search.yaml")


@cache
def _workload(problem: str) -> Workload:
    return Workload(problem_spec(problem), "full", None)


class Objective:
    """The function that a searcher optimizes: it runs a config on one validation seed, and counts its calls.

    Args:
        problem: A key of `PROBLEMS`.
        repeat: Which repeat of the search this is. Each has validation seeds of its own, and all share the test seeds.

    Attributes:
        runs: The validation runs so far.
    """

    def __init__(self, problem: str, repeat: int) -> None:
        self.problem = problem
        self.repeat = repeat
        self.runs = 0
        self.workload = _workload(problem)
        self.learner = self.workload.spec.learners[LABEL]
        self.metric = self.workload.provenance.metric

    def __call__(self, values: Values, seed: int) -> Result:
        self.runs += 1
        return self._run(values, "search", self.repeat * VALIDATION_SEEDS + seed)

    def run_test_seeds(self, values: Values) -> list[Result]:
        """Return a config's results on the test seeds, which don't count as `runs`."""
        return [self._run(values, "final", seed) for seed in self.workload.spec.seeds.all_for_tests]

    def capped_score(self, result: Result) -> float:
        """Return the score that is reported, and that the other searchers are given.

        An MSE is capped at twice the baseline score. A diverged run gets that cap, or an accuracy of 0.
        """
        if self.metric.compares_by_ratio:
            cap = 2 * self.metric.baseline
            return min(cap, result.score) if result.status == "ok" else cap
        return result.score if result.status == "ok" else 0

    def _run(self, values: Values, stage: Stage, seed: int) -> Result:
        experiment = self.workload.experiment(LABEL, stage, self.learner.fixed | values, seed)
        run = Run(experiment, self.workload.dataset.arrays(experiment.split), full_evaluation=False)
        run.advance()
        return run.result()

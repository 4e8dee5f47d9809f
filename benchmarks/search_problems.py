"""Small problems to compare searches on. A run takes a tenth of a second, so that thousands can be afforded."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from sweeps.spec import Node, Spec, Stage
from sweeps.spec.resolve import resolve
from sweeps.store.workload import Workload
from tacl.core import Values
from tacl.experiment import Result, Run

FOLDER = Path("results", "search-benchmark")
SEEDS, FRESH_SEEDS = 10, 20


def _log(low: float, high: float) -> dict[str, Any]:
    return {"low": low, "high": high, "log": True}


# The ranges are those of the shipped files.
_BGD = {"sigma_0": _log(0.005, 0.2), "eta": _log(0.5, 1000), "samples": 2, "antithetic": True, "inner_steps": 3}
_SINE = {"name": "sine", "tasks": 3, "iterations": 35, "batch_size": 24, "hidden": [32, 32]}
_DIGITS = {"name": "arrays", "path": "digits.npz", "scenario": "permute_labels", "scaling": "overall", "hidden": [32]}
PROBLEMS = {
    "sine": (_SINE, {"method": "metabgd", "lambda_in": _log(0.003, 0.5), **_BGD}),
    "metacog": (_SINE, {"method": "metacog", "lambda_in": _log(0.05, 50), "gamma": _log(1e-8, 1e-3), **_BGD}),
    "digits": (_DIGITS | {"tasks": 3, "iterations": 35}, {"method": "metabgd", "lambda_in": _log(0.02, 2), **_BGD}),
}


def write_digits() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    x, y = load_digits(return_X_y=True)
    np.savez(FOLDER / "digits.npz", x=x, y=y)


def spec_of(problem: str, **options: object) -> Spec:
    benchmark, learner = PROBLEMS[problem]
    keys = {"benchmark": benchmark, "learners": {"it": learner}, "seeds": SEEDS, "final_seeds": FRESH_SEEDS, **options}
    return resolve(Node.of(keys, problem), FOLDER / "search.yaml")


@cache
def _workload(problem: str) -> Workload:
    return Workload(spec_of(problem), "full", None)


class Objective:
    """Each repeat searches on seeds of its own, and all winners are tested on the same fresh ones."""

    def __init__(self, problem: str, repeat: int) -> None:
        self.problem, self.repeat, self.workload, self.runs = problem, repeat, _workload(problem), 0
        self.learner, self.metric = self.workload.spec.learners["it"], self.workload.provenance.metric

    def __call__(self, values: Values, seed: int) -> Result:
        self.runs += 1
        return self._run(values, "search", (self.repeat * SEEDS + seed) % 1000)

    def on_fresh_seeds(self, values: Values) -> list[Result]:
        return [self._run(values, "final", seed) for seed in self.workload.spec.seeds("final")]

    def figure(self, result: Result) -> float:
        """What is reported, and what the peers are told: MSE up to twice the trivial one, or accuracy."""
        if self.metric.compares_by_ratio:
            return min(2 * self.metric.baseline, result.score if result.status == "ok" else float("inf"))
        return result.score if result.status == "ok" else 0

    def _run(self, values: Values, stage: Stage, seed: int) -> Result:
        experiment = self.workload.experiment("it", stage, self.learner.fixed | values, seed)
        (run := Run(experiment, self.workload.dataset.arrays(experiment.split), full_evaluation=False)).advance()
        return run.result()

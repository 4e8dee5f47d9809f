"""Checks the intervals and the tests of `searches` by simulation, with the real planner and made-up scores.

    python -m benchmarks.coverage [--sweeps 2000]

Two identical learners are tuned and compared in each simulated sweep. The true mean of a learner's procedure is taken
from the formula of the scores, over the winners of all the sweeps.
"""

import argparse
import math
import random
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from sweeps.results import Results
from sweeps.results.comparison import Comparison
from sweeps.search.planner import Planner
from sweeps.spec import Node
from sweeps.spec.resolve import resolve
from sweeps.store import Job, Records, RunRecord, Sweep, SweepFolder
from sweeps.store.workload import Workload
from tacl.core import Values
from tacl.experiment import Result

SEARCHES = (1, 3, 5, 10)
_LEARNER = {
    "method": "bgd",
    "sigma_0": {"low": 0.005, "high": 0.2, "log": True},
    "eta": {"low": 0.5, "high": 1000, "log": True},
}
_FILE = {
    "benchmark": {"name": "sine", "tasks": 1, "hidden": [1]},
    "learners": {"a": _LEARNER, "b": _LEARNER},
    "sampler": "random",
    "configs": 6,
    "seeds": 2,
    "final_seeds": 10,
    "searches": max(SEARCHES),
}
# The SDs of log MSE are about the sizes that MetaCoG has on a short sine stream.
_SEED_SD = 0.7  # of the effect of a seed, which both learners share
_RUN_SD = 0.15  # of a single run beyond that
_BEST_STEP = 0.2  # ησ₀²
_DEPTH = 1.5  # how far the log MSE at the best step is below that of a useless one


class Outcome(NamedTuple):
    """What a sweep has reported: the first learner's interval of log MSE, and whether the two learners differ."""

    low: float
    high: float
    called_different: bool


class Simulated(NamedTuple):
    """A sweep's outcome for each number of searches, and the true log MSE of each of its winners."""

    outcomes: dict[int, Outcome]
    true_costs: list[float]


def true_cost(values: Values) -> float:
    """Return a config's mean log MSE over all possible seeds. It has a valley along ησ₀², as BGD's does."""
    distance = math.log(values["eta"] * values["sigma_0"] ** 2 / _BEST_STEP)
    return -_DEPTH * math.exp(-(distance**2) / 4)


def _made_up_run(sweep: int, job: Job, values: Values) -> RunRecord:
    of_seed = random.Random(f"{sweep} {job.seed}").gauss(0, _SEED_SD)
    of_run = random.Random(f"{sweep} {job}").gauss(0, _RUN_SD)
    return RunRecord(job, Result("ok", math.exp(true_cost(values) + of_seed + of_run), 1))


@cache
def _workload() -> Workload:
    return Workload(resolve(Node.of(_FILE, "the simulation"), Path("coverage.yaml")), "full", None)


def simulate(sweep: int, searches: tuple[int, ...] = SEARCHES) -> Simulated:
    """Run one sweep with the most `searches`, and read it as if it had had each number of them."""
    workload, records = _workload(), Records()

    def results(count: int) -> Results:
        spec = replace(workload.spec, options=replace(workload.spec.options, searches=count, search_seed=sweep))
        return Results.of(Sweep(SweepFolder(Path()), spec, workload.provenance, records))

    whole = results(max(searches))
    planner = Planner(whole)
    while job := planner.next_job():
        planner.record(_made_up_run(sweep, job, records.config_of(job).values))

    outcomes = {}
    for count in searches:
        comparison = Comparison(results(count))
        interval = comparison.entries[0].interval()
        assert interval
        outcomes[count] = Outcome(
            math.log(interval[0]), math.log(interval[1]), comparison.differences[0].is_significant
        )
    winners = [final for learner in whole.spec.learners.values() for final in whole.finals(learner)]
    return Simulated(outcomes, [true_cost(winner.config.values) for winner in winners])


def rates(sweeps: list[Simulated], searches: int) -> tuple[float, float]:
    """Return the share of the intervals that cover the true mean, and that of the sweeps that found a difference."""
    truth = fmean(cost for sweep in sweeps for cost in sweep.true_costs)
    outcomes = [sweep.outcomes[searches] for sweep in sweeps]
    return fmean(each.low <= truth <= each.high for each in outcomes), fmean(each.called_different for each in outcomes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sweeps", type=int, default=2000)
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        sweeps = list(pool.map(simulate, range(arguments.sweeps), chunksize=20))
    print("| Searches | The 95% interval covers | Identical learners are called different |\n|---|---|---|")
    for searches in SEARCHES:
        cells = [f"{rate:.1%} ± {math.sqrt(rate * (1 - rate) / len(sweeps)):.1%}" for rate in rates(sweeps, searches)]
        print(f"| {searches} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

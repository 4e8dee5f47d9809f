"""The searchers that `benchmarks.search` compares: ours, Ray Tune's stock one, and SMAC3.

Each takes an objective and `in_flight`, the number of runs that may have started but not ended, and returns the
hyperparameters of its winner.
"""

import tempfile
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from benchmarks.search_problems import LABEL, VALIDATION_SEEDS, Objective, problem_spec
from sweeps.search.history import History
from sweeps.search.planner import Planner
from sweeps.search.racing import Racing
from sweeps.search.scheduler import Budget
from sweeps.store import Job, Records, RunRecord
from tacl.core import Values

# The budgets. The stock searcher gives every config all its seeds, so it needs more runs to try as many configs.
RUNS = 80
STOCK_RUNS = 400

Trial = TypeVar("Trial")


def _simulate_workers(in_flight: int, ask: Callable[[], Trial | None], finish: Callable[[Trial], None]) -> None:
    """Run a search as parallel workers would, with trials that end in the order in which they started.

    Args:
        in_flight: How many trials may be running at once.
        ask: Returns the next trial, or None if there is none for now.
        finish: Computes a trial, and gives the result to the searcher.
    """
    running: deque[Trial] = deque()
    while True:
        while len(running) < in_flight:
            trial = ask()
            if trial is None:
                break
            running.append(trial)
        if not running:
            return
        finish(running.popleft())


def ours(sampler: str, objective: Objective, in_flight: int) -> Values:
    """Search with our planner and racing, over as many configs as fit in `RUNS`."""
    configs = max(count for count in range(RUNS) if Racing(Budget(count, VALIDATION_SEEDS)).planned_runs <= RUNS)
    spec = problem_spec(objective.problem, sampler=sampler, racing=True, configs=configs, search_seed=objective.repeat)
    history = History(spec, Records(), objective.metric)
    planner = Planner(history)

    def ask() -> Job | None:
        job = planner.next_job()
        return job if job and job.stage == "search" else None

    def finish(job: Job) -> None:
        result = objective(history.records.config_of(job).values, job.seed)
        planner.record(RunRecord(job, result))

    _simulate_workers(in_flight, ask, finish)
    winner = history.best(history.searched(spec.learners[LABEL]))
    assert winner
    return winner.config.values


def stock(objective: Objective, in_flight: int) -> Values:
    """Search with Ray Tune's `Repeater(OptunaSearch())`, which runs every config on all the validation seeds."""
    from ray import tune
    from ray.tune.search import Repeater
    from ray.tune.search.optuna import OptunaSearch

    ranges = {name: tune.loguniform(*dimension.ends) for name, dimension in objective.learner.space.items()}
    space = OptunaSearch.convert_search_space(ranges)
    searcher = Repeater(OptunaSearch(space, metric="cost", mode="min", seed=objective.repeat), repeat=VALIDATION_SEEDS)
    trial_numbers = iter(range(STOCK_RUNS))
    configs: dict[int, Values] = {}
    costs: dict[int, list[float]] = defaultdict(list)

    def ask() -> tuple[int, Any] | None:
        number = next(trial_numbers, None)
        if number is None:
            return None
        return number, searcher.suggest(str(number))

    def finish(trial: tuple[int, Any]) -> None:
        number, suggestion = trial
        config, seed = divmod(number, VALIDATION_SEEDS)
        configs[config] = {name: suggestion[name] for name in objective.learner.space}
        result = objective(configs[config], seed)
        cost = objective.metric.as_error(objective.capped_score(result))
        costs[config].append(cost)
        searcher.on_trial_complete(str(number), {"cost": cost})

    _simulate_workers(in_flight, ask, finish)
    best_config = min(costs, key=lambda config: fmean(costs[config]))
    return configs[best_config]


def smac(objective: Objective, in_flight: int) -> Values:
    """Search with SMAC3's hyperparameter facade and its defaults. It decides how many seeds each config gets."""
    from ConfigSpace import ConfigurationSpace, Float
    from smac import HyperparameterOptimizationFacade, Scenario
    from smac.runhistory import TrialValue

    space = ConfigurationSpace(seed=objective.repeat)
    space.add([Float(name, dimension.ends, log=True) for name, dimension in objective.learner.space.items()])
    trial_numbers = iter(range(RUNS))
    our_seeds: dict[int, int] = {}  # SMAC3 draws arbitrary seeds, which become 0, 1, ... in order of appearance.
    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(space, output_directory=Path(folder), n_trials=RUNS, seed=objective.repeat)
        # The facade requires a target function, which ask and tell never call.
        searcher = HyperparameterOptimizationFacade(scenario, lambda config, seed: 0, logging_level=False)

        def ask() -> Any:
            if next(trial_numbers, None) is None:
                return None
            return searcher.ask()

        def finish(trial: Any) -> None:
            seed = our_seeds.setdefault(trial.seed, len(our_seeds))
            score = objective.capped_score(objective(dict(trial.config), seed))
            cost = score if objective.metric.compares_by_ratio else 1 - score
            searcher.tell(trial, TrialValue(cost), save=False)

        _simulate_workers(in_flight, ask, finish)
        return dict(searcher.intensifier.get_incumbent())

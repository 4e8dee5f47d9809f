"""Our search and its peers. Each returns its winner, with up to `width` runs in flight, which end in turn."""

import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.search_problems import SEEDS, Objective, spec_of
from sweeps.search.history import History
from sweeps.search.planner import Planner
from sweeps.search.racing import Racing
from sweeps.search.scheduler import Budget
from sweeps.store import Job, Records, RunRecord
from tacl.core import Values

RUNS, STOCK_RUNS = 80, 400


def _in_turn(width: int, ask: Callable[[], Any], finish: Callable[[Any], None]) -> None:
    flying: deque[Any] = deque()
    while True:
        while len(flying) < width and (trial := ask()):
            flying.append(trial)
        if not flying:
            return
        finish(flying.popleft())


def ours(sampler: str, objective: Objective, width: int) -> Values:
    configs = max(count for count in range(RUNS) if Racing(Budget(count, SEEDS)).planned_runs <= RUNS)
    spec = spec_of(objective.problem, sampler=sampler, racing=True, configs=configs, search_seed=objective.repeat)
    planner = Planner(history := History(spec, Records(), objective.metric))

    def finish(job: Job) -> None:
        planner.record(RunRecord(job, objective(history.records.config_of(job).values, job.seed)))

    _in_turn(width, lambda: job if (job := planner.next_job()) and job.stage == "search" else None, finish)
    winner = history.best(history.searched(spec.learners["it"]))
    assert winner
    return winner.config.values


def stock(objective: Objective, width: int) -> Values:
    from ray import tune
    from ray.tune.search import Repeater
    from ray.tune.search.optuna import OptunaSearch

    space = OptunaSearch.convert_search_space({k: tune.loguniform(*d.ends) for k, d in objective.learner.space.items()})
    searcher = Repeater(OptunaSearch(space, metric="cost", mode="min", seed=objective.repeat), repeat=SEEDS)
    trials, costs, configs = iter(range(STOCK_RUNS)), dict[int, list[float]](), dict[int, Values]()

    def ask() -> tuple[int, Any] | None:
        return None if (number := next(trials, None)) is None else (number, searcher.suggest(str(number)))

    def finish(trial: tuple[int, Any]) -> None:
        config, seed = divmod(trial[0], SEEDS)
        configs[config] = {key: trial[1][key] for key in objective.learner.space}
        cost = objective.metric.as_error(objective.figure(objective(configs[config], seed)))
        costs.setdefault(config, []).append(cost)
        searcher.on_trial_complete(str(trial[0]), {"cost": cost})

    _in_turn(width, ask, finish)
    return configs[min(costs, key=lambda config: fmean(costs[config]))]


def smac(objective: Objective, width: int) -> Values:
    """Its facade for hyperparameters, with its defaults: it chooses its own seeds, and how many a config gets."""
    from ConfigSpace import ConfigurationSpace, Float
    from smac import HyperparameterOptimizationFacade, Scenario
    from smac.runhistory import TrialValue

    space = ConfigurationSpace(seed=objective.repeat)
    space.add([Float(key, dimension.ends, log=True) for key, dimension in objective.learner.space.items()])
    trials, seeds = iter(range(1, RUNS + 1)), dict[int, int]()
    with tempfile.TemporaryDirectory() as folder:
        scenario = Scenario(space, output_directory=Path(folder), n_trials=RUNS, seed=objective.repeat)
        searcher = HyperparameterOptimizationFacade(scenario, lambda config, seed: 0, logging_level=False)

        def finish(trial: Any) -> None:
            figure = objective.figure(objective(dict(trial.config), seeds.setdefault(trial.seed, len(seeds))))
            searcher.tell(trial, TrialValue(figure if objective.metric.compares_by_ratio else 1 - figure), save=False)

        _in_turn(width, lambda: next(trials, None) and searcher.ask(), finish)
        return dict(searcher.intensifier.get_incumbent())

"""A learner's search as an `optuna.Study` for analysis. Unlike the sampler's, it has real scores and real choices."""

from datetime import datetime
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from sweeps.results.results import Results
from sweeps.search.group import RunGroup
from sweeps.search.proposer import distribution_of, quiet_optuna
from sweeps.spec import Choice, Dimension, LearnerSpec


def study_of_search(results: Results, learner: LearnerSpec, search: int) -> optuna.Study:
    """Return a study in memory with a trial for each of a search's configs that compete, and that have a run."""
    groups = results.searched(learner, search)
    winner = results.best(groups)
    direction = StudyDirection.MAXIMIZE if results.metric.higher_is_better else StudyDirection.MINIMIZE
    with quiet_optuna():
        study = optuna.create_study(study_name=learner.label, direction=direction)
        study.set_metric_names([f"validation {results.metric.name}"])
        study.add_trials(_trial(results, learner, group, winner) for group in groups if group.costs)
    return study


def _trial(results: Results, learner: LearnerSpec, group: RunGroup, winner: RunGroup | None) -> FrozenTrial:
    # A mean over fewer seeds may beat the winner's. Optuna plots an infeasible trial, but never calls it the best.
    can_win = group.can_win and winner is not None and group.diverged <= winner.diverged
    trial = optuna.trial.create_trial(
        state=TrialState.COMPLETE if group.scores else TrialState.FAIL,
        value=group.average,
        params={name: _param(group.config.values[name]) for name in learner.space},
        distributions={name: _distribution(dimension) for name, dimension in learner.space.items()},
        user_attrs={
            "config": group.config.number,
            "config_state": group.state,
            "n": len(group.scores),
            "diverged": group.diverged,
        },
        constraints={"cannot win": 0.0 if can_win else 1.0},
    )
    runs = [results.records.runs[group.job(seed)] for seed in group.costs]
    trial.datetime_start = datetime.fromtimestamp(min(run.started_at for run in runs))
    trial.datetime_complete = datetime.fromtimestamp(max(run.finished_at for run in runs))
    return trial


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution([_param(choice) for choice in dimension.choices])
    return distribution_of(dimension)


def _param(value: Any) -> Any:
    """Return a value as Optuna takes it. A list, such as the widths of layers, becomes text."""
    return str(value) if isinstance(value, list | tuple) else value

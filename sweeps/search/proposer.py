"""Optuna's next config. Each proposal gets a study built from the history, so a restart has no state to lose."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice, product
from typing import NamedTuple

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from sweeps.spec import Choice, Dimension, Sampler
from sweeps.state import Origin
from tacl.core import Values
from tacl.randomness import derive_seed

Space = Mapping[str, Dimension]

# A Gaussian process costs the cube of its history, so beyond this it is shown the best and the latest.
_BEST_KEPT, _LATEST_KEPT = 80, 40


class Observation(NamedTuple):
    """`cost` is None for a config that is still running."""

    values: Values
    cost: float | None


def random_start(budget: int) -> int:
    return min(10, max(2, budget // 3))


def propose(
    space: Space, sampler: Sampler, history: Sequence[Observation], taken: set[str], purpose: tuple[str | int, ...]
) -> tuple[Values, Origin]:
    """Values whose `identity` is not in `taken`. The space must hold some."""
    for attempt in count():
        modelled = sampler != "random" and attempt == 0
        seed = derive_seed(*purpose, attempt) % 2**32
        with quiet_optuna():
            study = study_of(
                space, _recent(history) if modelled else [], _sampler(sampler if modelled else "random", seed)
            )
            params = study.ask(_distributions(space)).params
        values = {key: d.choices[params[key]] if isinstance(d, Choice) else params[key] for key, d in space.items()}
        if identity(space, values) not in taken:
            break
    return values, "model" if modelled else "random"


def next_on_the_grid(space: Space, taken: set[str]) -> Values:
    axes = [dimension.choices for dimension in space.values()]
    points = chain(islice(product(*axes), len(taken), None), product(*axes))  # as a rule, the first ones are the taken
    combinations = (dict(zip(space, point, strict=True)) for point in points)
    return next(values for values in combinations if identity(space, values) not in taken)


def identity(space: Space, values: Values) -> str:
    return repr([float(values[key]) if type(values[key]) is int else values[key] for key in sorted(space)])


def study_of(space: Space, history: Sequence[Observation], sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    study, distributions = optuna.create_study(sampler=sampler), _distributions(space)
    for values, cost in history:
        # Choices go in by their index, because Optuna takes no lists as values.
        params = {
            key: d.choices.index(values[key]) if isinstance(d, Choice) else values[key] for key, d in space.items()
        }
        state = TrialState.RUNNING if cost is None else TrialState.COMPLETE
        study.add_trial(optuna.trial.create_trial(state=state, value=cost, params=params, distributions=distributions))
    return study


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _sampler(name: Sampler, seed: int) -> optuna.samplers.BaseSampler:
    if name == "random":
        return optuna.samplers.RandomSampler(seed)
    return (optuna.samplers.GPSampler if name == "gp" else optuna.samplers.TPESampler)(seed=seed, n_startup_trials=1)


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    def convert(dimension: Dimension) -> BaseDistribution:
        if isinstance(dimension, Choice):
            return CategoricalDistribution(range(len(dimension.choices)))
        if dimension.integer:
            return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
        return FloatDistribution(dimension.low, dimension.high, dimension.log)

    return {key: convert(dimension) for key, dimension in space.items()}


def _recent(history: Sequence[Observation]) -> list[Observation]:
    older, latest = history[:-_LATEST_KEPT], history[-_LATEST_KEPT:]
    return [*sorted(older, key=lambda each: -float("inf") if each.cost is None else each.cost)[:_BEST_KEPT], *latest]

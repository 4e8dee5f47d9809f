"""Asks Optuna for the next config. Each proposal gets a study rebuilt from the records, so no state can be lost."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count, islice, product
from typing import NamedTuple

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from sweeps.spec import Choice, Dimension, Sampler
from sweeps.store import Origin
from tacl.core import Values
from tacl.randomness import derive_seed

Space = Mapping[str, Dimension]

# A Gaussian process costs the cube of its observations, so a sampler sees only the latest, and the best of the rest.
_LATEST_KEPT = 40
_BEST_KEPT = 80


class Observation(NamedTuple):
    """A config's values and its cost, which is None while it is running."""

    values: Values
    cost: float | None


def startup_configs(budget: int) -> int:
    """Return how many configs are drawn at random before the sampler's model takes over."""
    return min(10, max(2, budget // 3))


def propose(
    space: Space,
    sampler: Sampler,
    observations: Sequence[Observation],
    tried: set[str],
    seed_parts: tuple[str | int, ...],
) -> tuple[Values, Origin]:
    """Return values that have not been tried, and how they were chosen. The space must still hold some.

    Args:
        space: The searched hyperparameters.
        sampler: The sampler to ask first. If it repeats a config, random draws follow.
        observations: The configs so far.
        tried: The `point_key` of each of them.
        seed_parts: What the sampler's seed is derived from.
    """
    for attempt in count():
        uses_model = sampler != "random" and attempt == 0
        seed = derive_seed(*seed_parts, attempt) % 2**32
        with quiet_optuna():
            if uses_model:
                study = study_of(space, _most_useful(observations), _model_based_sampler(sampler, seed))
            else:
                study = study_of(space, [], optuna.samplers.RandomSampler(seed))
            params = study.ask(_distributions(space)).params
        values = {
            name: dimension.choices[params[name]] if isinstance(dimension, Choice) else params[name]
            for name, dimension in space.items()
        }
        if point_key(space, values) not in tried:
            break
    return values, "model" if uses_model else "random"


def next_on_the_grid(space: Space, tried: set[str]) -> Values:
    """Return a combination of the grid whose `point_key` is not in `tried`."""
    axes = [dimension.choices for dimension in space.values()]
    # Usually the tried ones are the first ones, so look beyond them before searching from the start.
    points = chain(islice(product(*axes), len(tried), None), product(*axes))
    combinations = (dict(zip(space, point, strict=True)) for point in points)
    return next(values for values in combinations if point_key(space, values) not in tried)


def point_key(space: Space, values: Values) -> str:
    """Return a key that is equal for equal points of the space, such as 1 and 1.0."""
    return repr([float(values[name]) if type(values[name]) is int else values[name] for name in sorted(space)])


def study_of(space: Space, observations: Sequence[Observation], sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    """Return a study in memory with one trial for each observation."""
    study = optuna.create_study(sampler=sampler)
    distributions = _distributions(space)
    for values, cost in observations:
        # Choices go in by their index, because Optuna takes no lists as values.
        params = {
            name: dimension.choices.index(values[name]) if isinstance(dimension, Choice) else values[name]
            for name, dimension in space.items()
        }
        state = TrialState.RUNNING if cost is None else TrialState.COMPLETE
        study.add_trial(optuna.trial.create_trial(state=state, value=cost, params=params, distributions=distributions))
    return study


@contextmanager
def quiet_optuna() -> Iterator[None]:
    """Silence Optuna's log lines and its warnings about experimental features."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _model_based_sampler(name: Sampler, seed: int) -> optuna.samplers.BaseSampler:
    sampler_class = optuna.samplers.GPSampler if name == "gp" else optuna.samplers.TPESampler
    return sampler_class(seed=seed, n_startup_trials=1)


def _distributions(space: Space) -> dict[str, BaseDistribution]:
    return {name: distribution_of(dimension) for name, dimension in space.items()}


def distribution_of(dimension: Dimension) -> BaseDistribution:
    """Return a dimension as Optuna's samplers see it. A choice is one among the indices of its values."""
    if isinstance(dimension, Choice):
        return CategoricalDistribution(range(len(dimension.choices)))
    if dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
    return FloatDistribution(dimension.low, dimension.high, dimension.log)


def _most_useful(observations: Sequence[Observation]) -> list[Observation]:
    """Return the latest observations, after the running and the best of the older ones."""
    older, latest = observations[:-_LATEST_KEPT], observations[-_LATEST_KEPT:]
    ranked = sorted(older, key=lambda observation: -math.inf if observation.cost is None else observation.cost)
    return [*ranked[:_BEST_KEPT], *latest]

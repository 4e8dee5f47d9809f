"""The params and metrics by which MLflow's parallel coordinates draw the configs of a search."""

import math

from sweeps.results import Results
from sweeps.search.group import RunGroup
from sweeps.spec import Choice, Dimension
from sweeps.store import Config
from tacl.core import Metric, rounded

_SCORE_DIGITS = 8  # Further ones show the rounding error of taking a logarithm and back.
_MAX_CATEGORIES = 30  # Parallel coordinates leave out the runs of any further ones.


def axis_param(name: str, dimension: Dimension) -> str:
    """Return the param that shows a searched hyperparameter in parallel coordinates.

    Their axes are all linear, so a logarithm gets a param of its own. So does a choice, as text, since they leave out
    the runs whose value is not a number where most are, as with the choices null and 10.
    """
    if isinstance(dimension, Choice):
        return f"choice_{name}" if dimension.size <= _MAX_CATEGORIES else name
    return f"log10_{name}" if dimension.log else name


def search_score_axis(metric: Metric) -> str:
    """Return the metric that shows a config's `search_score` in parallel coordinates."""
    return "log10_score" if metric.compares_by_ratio else "search_score"


def search_scores(results: Results, group: RunGroup) -> dict[str, float]:
    """Return the score that compares a config with all the others of its search, once its shared seeds have ended.

    A config that diverged or failed on one of those gets the search's penalty.
    """
    cost = None if group.is_test else results.shared_cost(group)
    if cost is None:
        return {}
    if not group.ok_results.keys() >= set(results.shared_seeds(group)):
        cost = group.metric.diverged_cost()
    score = float(rounded(group.metric.score_from_cost(cost), _SCORE_DIGITS))
    if group.metric.compares_by_ratio:
        return {"search_score": score, "log10_score": math.log10(score)}
    return {"search_score": score}


def config_params(results: Results, config: Config) -> dict[str, object]:
    """Return a config's hyperparameters, and the further params that `axis_param` names."""
    params: dict[str, object] = dict(config.values)
    for name, dimension in results.spec.learners[config.learner].space.items():
        value, axis = config.values.get(name), axis_param(name, dimension)
        if axis == f"choice_{name}":
            params[axis] = f"= {value}"
        elif axis == f"log10_{name}" and type(value) in (int, float) and value:
            params[axis] = round(math.log10(abs(value)), 4)
    return params

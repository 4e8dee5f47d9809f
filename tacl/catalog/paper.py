"""The published hyperparameters (He et al. 2019, Table 2), and the conventions under which they work."""

from tacl.core import Values

PUBLISHED_VALUES: dict[str, dict[str, Values]] = {
    "sine": {
        "metabgd": {"lambda_in": 0.0419985, "sigma_0": 0.0368604, "eta": 5.05646},
        "metacog": {"lambda_in": 0.849212, "sigma_0": 0.0426860, "gamma": 1.48236e-6, "eta": 38.6049},
        "metaella": {"lambda_in": 0.0938662, "sigma_0": 0.0298390, "mu": 0.0216156, "eta": 42.6035},
        "bgd": {"sigma_0": 0.0246160, "eta": 20.3049},
    },
    "mnist": {
        "metabgd": {"lambda_in": 0.45, "sigma_0": 0.050, "eta": 1.0},
        "metacog": {"lambda_in": 10.0, "sigma_0": 0.034, "gamma": 1e-5, "eta": 1.0},
        "metaella": {"lambda_in": 0.4, "sigma_0": 0.010, "mu": 0.010, "eta": 1.0},
        "bgd": {"sigma_0": 0.060, "eta": 1.0},
    },
    "omniglot": {
        "metabgd": {"lambda_in": 0.207496, "sigma_0": 0.0341916, "eta": 15.8603},
        "metacog": {"lambda_in": 5.53639, "sigma_0": 0.0133221, "gamma": 3.04741e-6, "eta": 80.0627},
        "metaella": {"lambda_in": 0.346027, "sigma_0": 0.0194483, "mu": 0.0124128, "eta": 24.7476},
        "bgd": {"sigma_0": 0.0311284, "eta": 16.2192},
    },
}

# What the paper leaves open, by benchmark and then by the name of a What & How or a rule (see docs/methods/).
_CONVENTIONS: dict[str, dict[str, Values]] = {
    "sine": {"bgd": {"clip": 10.0}},
    "mnist": {"bgd": {"clip": 1.0, "outer_reduction": "sum"}, "metacog": {"inner_reduction": "sum"}},
    "omniglot": {"bgd": {"clip": 5.0}, "metacog": {"inner_reduction": "sum"}},
}
_CONVENTIONS_ELSEWHERE: dict[str, Values] = {"bgd": {"clip": 5.0}}
# The clip is meant for meta gradients. Without task inference it would only weaken a baseline's steps on the context.
_CONVENTIONS_EVERYWHERE: dict[str, Values] = {"plain": {"clip": None}, "joint": {"clip": None}}


def published_values(benchmark: str | None, learner: str) -> Values:
    """Return a learner's published values, which may be none. BGD's also serve its multi-head form."""
    return dict(PUBLISHED_VALUES.get(benchmark or "", {}).get(learner.removesuffix("_multihead"), {}))


def conventions(benchmark: str | None, part: str) -> Values:
    """Return the defaults of a What & How or a rule on `benchmark`, for the settings that the paper leaves open."""
    by_part = _CONVENTIONS.get(benchmark or "", _CONVENTIONS_ELSEWHERE) | _CONVENTIONS_EVERYWHERE
    return dict(by_part.get(part, {}))

"""Finds the settings in which several sweeps differ, so that a comparison can name its columns by them."""

from collections.abc import Sequence
from typing import Any

from sweeps.results.results import Results
from sweeps.store.identity import benchmark_settings
from tacl.core import Values

_OPTIONS = ("score", "configs", "seeds", "searches", "sampler", "racing", "search_seed", "precision", "time_limit")
_IN_TUNING_NAME = ("tune_on.", "benchmark.tuning_share")
_DIGEST_CHARACTERS = 6


def differing_settings(
    sweeps: Sequence[Results], benchmark_names: Sequence[str], tuning_names: Sequence[str]
) -> dict[str, list[Any]]:
    """Return the settings that set the sweeps apart, each with its value in every sweep.

    Args:
        sweeps: The sweeps.
        benchmark_names: What to call each sweep's benchmark.
        tuning_names: What to call the stream that each sweep was tuned on.

    Returns:
        The values by keys such as "configs", "benchmark.batch_size" and "bgd.eta". A setting is left out if another
        one already explains the difference.
    """
    settings = [_settings(*each) for each in zip(sweeps, benchmark_names, tuning_names, strict=True)]
    differing = {}
    for key in settings[0]:
        values = [each[key] for each in settings if key in each]
        if len(values) == len(sweeps) and any(value != values[0] for value in values):
            differing[key] = values

    if "benchmark" in differing and len(set(benchmark_names)) == len(sweeps):
        return {key: values for key, values in differing.items() if key in ("benchmark", "score", "tune_on")}
    if "tune_on" in differing and len(set(tuning_names)) == len(sweeps):  # The names already hold these.
        differing = {key: values for key, values in differing.items() if not key.startswith(_IN_TUNING_NAME)}
    differing = _without_repeats(differing)
    if len(differing) > 1:
        differing.pop("data", None)  # The data's digest is a last resort, since it tells a reader nothing.
    return differing


def setting_name(key: str) -> str:
    """Return a setting's name without its owner: "eta" for "bgd.eta"."""
    return key.rpartition(".")[2]


def _settings(results: Results, benchmark_name: str, tuning_name: str) -> Values:
    """Return the settings by which a heading can tell a sweep from others, in one flat mapping."""
    spec, provenance = results.spec, results.provenance
    settings: Values = {"benchmark": benchmark_name, "data": provenance.data[:_DIGEST_CHARACTERS]}
    for key, value in benchmark_settings(spec, has_data=bool(provenance.data)).items():
        settings[f"benchmark.{key}"] = value
    if any(learner.space for learner in spec.learners.values()):
        settings["tune_on"] = tuning_name
        settings |= {f"tune_on.benchmark.{key}": value for key, value in spec.tune_on.benchmark_values.items()}
    for key in _OPTIONS:
        settings[key] = getattr(spec.options, key)
    settings["metric"] = provenance.metric_key
    for label, learner in spec.learners.items():
        code = "".join(provenance.present_revision(label).code)[-_DIGEST_CHARACTERS:]
        ranges = {key: str(dimension) for key, dimension in learner.space.items()}
        own = {"method": learner.method, "network": learner.network or "default", "code": code}
        for key, value in (own | learner.fixed | ranges).items():
            settings[f"{label}.{key}"] = value
    return {key: _for_heading(value) for key, value in settings.items()}


def _for_heading(value: Any) -> Any:
    """Return a value as a column heading shows it: "recurring 0.9" for a mapping, "300-100" for a list, 5 for 5.0."""
    if isinstance(value, dict):
        return ", ".join(f"{key} {item}" for key, item in value.items())
    if isinstance(value, list):
        return "-".join(map(str, value))
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e6:
        return int(value)
    return value


def _without_repeats(differing: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Keep only the first of settings with the same name and values, such as a network that all learners share."""
    kept: dict[str, list[Any]] = {}
    for key, values in differing.items():
        if not any(setting_name(other) == setting_name(key) and kept[other] == values for other in kept):
            kept[key] = values
    return kept

"""What sets several sweeps apart."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from sweeps.report.latex import Named, symbol
from sweeps.report.prose import benchmark_name
from sweeps.store import Sweep
from sweeps.store.identity import benchmark_settings
from tacl.core import Values

_OF_THE_SEARCH = ("score", "configs", "seeds", "sampler", "racing", "search_seed", "precision", "time_limit")
_MOST_KEYS_IN_A_HEADING = 3


def headings(sweeps: Sequence[Sweep]) -> list[Named]:
    """By the values that differ, or where those are too many or don't tell the sweeps apart, by their names."""
    paths, keys = [sweep.folder.path for sweep in sweeps], differing(sweeps)

    def heading(index: int) -> Named:
        told = [(key, _short(key, keys), values[index]) for key, values in keys.items()]
        plain = (f"{short} = {value}" for _, short, value in told)
        proper = (
            str(value) if key == "benchmark" else f"{symbol(short).proper.replace('_size', ' size')} = {value}"
            for key, short, value in told
        )
        return Named(", ".join(plain), ", ".join(proper))

    options = [
        [heading(index) for index in range(len(paths)) if 0 < len(keys) <= _MOST_KEYS_IN_A_HEADING],
        [Named(sweep.spec.name) for sweep in sweeps],
        [Named(path.name) for path in paths],
        [Named(str(path)) for path in paths],
    ]
    return next((option for option in options if len(set(option)) == len(paths)), options[-1])


def _facts(sweep: Sweep) -> Values:
    options = asdict(sweep.spec.options)
    facts = {"benchmark": benchmark_name(sweep.spec), "data": sweep.provenance.data[:6]}
    facts |= {f"benchmark.{key}": value for key, value in benchmark_settings(sweep.spec, sweep.provenance).items()}
    facts |= {key: options[key] for key in _OF_THE_SEARCH}
    for label, learner in sweep.spec.learners.items():
        identity = {"method": learner.method, "network": learner.network or "default"}
        values = identity | {"code": "".join(sweep.provenance.present_revision(label).code)[-6:]} | learner.fixed
        facts |= {
            f"{label}.{key}": value for key, value in (values | {k: str(d) for k, d in learner.space.items()}).items()
        }
    return {key: _in_words(value) for key, value in facts.items()}


def _in_words(value: Any) -> Any:
    if isinstance(value, dict):
        return " ".join(f"{key} {number}" for key, number in value.items())
    if isinstance(value, list):
        return "-".join(map(str, value))
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e6 else value


def differing(sweeps: Sequence[Sweep]) -> dict[str, list[Any]]:
    facts = [_facts(sweep) for sweep in sweeps]
    shared = {key: [each[key] for each in facts] for key in facts[0] if all(key in each for each in facts)}
    found = {key: values for key, values in shared.items() if any(value != values[0] for value in values)}
    if "benchmark" in found and len(set(found["benchmark"])) == len(facts):
        return {key: values for key, values in found.items() if key in ("benchmark", "score")}
    merged: dict[str, list[Any]] = {}
    for key, values in found.items():  # such as a network that all learners share
        if not any(values == known and key.rpartition(".")[2] == k.rpartition(".")[2] for k, known in merged.items()):
            merged[key] = values
    return {key: values for key, values in merged.items() if key != "data" or len(merged) == 1}


def _short(key: str, keys: Collection[str]) -> str:
    last = key.rpartition(".")[2]
    return last if sum(other.rpartition(".")[2] == last for other in keys) == 1 else key

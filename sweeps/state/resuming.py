"""Going on in an existing folder: what may change, and what would make its scores incomparable."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sweeps.spec import LearnerSpec, Spec
from sweeps.state.folder import Sweep
from sweeps.state.provenance import Provenance
from tacl.core import InputError
from tacl.core.settings import REQUIRED, Setting, Values, check_values


def continued(old: Sweep, spec: Spec, provenance: Provenance) -> tuple[Spec, Provenance]:
    """What to store from now on. Learners that this invocation leaves out keep their place."""
    old = _with_later_settings(old, spec)
    scored = {job.learner for job, run in old.records.runs.items() if run.result}
    if changes := list(_changes(old, spec, provenance, scored)):
        raise InputError(
            "\n".join(
                [
                    f"The scores in {old.folder.path} can't be compared with those that this would give:",
                    *(f"  {change}" for change in changes),
                    f"Undo that, or start afresh beside them with --set name={spec.name}-2 or another --output.",
                ]
            )
        )
    kept = {label: learner for label, learner in old.spec.learners.items() if label in scored | spec.learners.keys()}
    before = old.provenance
    return replace(spec, learners=kept | spec.learners), replace(
        provenance,
        sweep_id=before.sweep_id,
        learner_code=before.learner_code | provenance.learner_code,
        versions={name: _joined(before.versions.get(name), version) for name, version in provenance.versions.items()},
        commit=_joined(before.commit, provenance.commit) or None,
        added_values={label: added for label, added in before.added_values.items() if label in scored},
        added_benchmark_values=before.added_benchmark_values if scored else {},
    )


def _with_later_settings(old: Sweep, spec: Spec) -> Sweep:
    """`old`, as if it had always had the settings that its components have gained since, at their defaults."""

    def gained(settings: Mapping[str, Setting], known: Mapping[str, Any]) -> Values:
        return check_values(
            {key: s for key, s in settings.items() if key not in known and s.default is not REQUIRED}, {}
        )

    learners, added = dict(old.spec.learners), dict(old.provenance.added_values)
    for label in learners.keys() & spec.learners.keys():
        before, after = learners[label], spec.learners[label]
        same = _unlocated(f"{before.method}+{before.network}") == _unlocated(f"{after.method}+{after.network}")
        if same and (new := gained(spec.method(after).settings, before.fixed | before.space)):
            learners[label], added[label] = replace(before, fixed=before.fixed | new), added.get(label, {}) | new
    same = _unlocated(old.spec.benchmark) == _unlocated(spec.benchmark)
    new = gained(spec.benchmark_choice().settings, old.spec.benchmark_values) if same else {}
    return replace(
        old,
        spec=replace(old.spec, learners=learners, benchmark_values=old.spec.benchmark_values | new),
        provenance=replace(
            old.provenance, added_values=added, added_benchmark_values=old.provenance.added_benchmark_values | new
        ),
    )


def _joined(earlier: str | None, latest: str | None) -> str:
    return " and ".join(dict.fromkeys(filter(None, [*(earlier or "").split(" and "), latest])))


def _changes(old: Sweep, spec: Spec, new: Provenance, scored: set[str]) -> Iterator[str]:
    if scored:
        yield from _differences("", _shared(old.spec, old.provenance), _shared(spec, new))
    for label in sorted(scored & spec.learners.keys()):
        before, after = _own(old.spec.learners[label], old.provenance), _own(spec.learners[label], new)
        yield from _differences(f"learners.{label}.", before, after)


def _shared(spec: Spec, provenance: Provenance) -> dict[str, Any]:
    return {
        "benchmark.name": _unlocated(spec.benchmark),
        # Data that a benchmark loads is compared by its content, so it may move.
        **{
            f"benchmark.{key}": value
            for key, value in spec.benchmark_values.items()
            if key != "path" or not provenance.data
        },
        "score": spec.options.score,
        "precision": spec.options.precision,
        "the data's digest": provenance.data,
        "the benchmark's code": provenance.benchmark_code,
        "the learners' results version": provenance.results_version,
    }


def _own(learner: LearnerSpec, provenance: Provenance) -> dict[str, Any]:
    """A value that was searched, or now is, needs no check: each config records what it ran with."""
    names = {"method": _unlocated(learner.method), "network": _unlocated(learner.network or "the benchmark's")}
    return names | {"code": provenance.learner_code[learner.label]} | learner.fixed


def _unlocated(name: str) -> str:
    return "+".join(part.rpartition("/")[2] for part in name.split("+"))


def _differences(prefix: str, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    for key, value in before.items():
        if after.get(key, value) != value:
            yield f"{prefix}{key}: was {value}, is now {after[key]}"

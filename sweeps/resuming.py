"""Going on in an existing folder: what may change, and what would make its scores incomparable."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sweeps.folder import Sweep
from sweeps.provenance import Provenance
from sweeps.spec.model import LearnerSpec, Spec
from tacl.errors import InputError


def continued(old: Sweep, spec: Spec, provenance: Provenance) -> tuple[Spec, Provenance]:
    """What to store from now on. Learners that this invocation leaves out keep their place."""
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
    code = old.provenance.learner_code | provenance.learner_code
    versions = {
        package: " and ".join(dict.fromkeys([*old.provenance.versions.get(package, version).split(" and "), version]))
        for package, version in provenance.versions.items()
    }
    return (
        replace(spec, learners=kept | spec.learners),
        replace(provenance, sweep_id=old.provenance.sweep_id, learner_code=code, versions=versions),
    )


def unsearched_changes(old: Sweep, spec: Spec) -> Iterator[str]:
    """Learners whose search space has changed, though their earlier configs use up the whole budget."""
    standings = replace(old, spec=spec).standings
    for label, learner in spec.learners.items():
        changed = learner.space and learner.space != old.spec.learners.get(label, learner).space
        if changed and len(standings.searched(learner)) >= spec.budget(learner):
            yield label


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

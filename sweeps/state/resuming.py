"""Going on in an existing folder: what may change, and what would make its scores incomparable."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from sweeps.spec import Spec
from sweeps.state.folder import Sweep
from sweeps.state.provenance import Provenance
from sweeps.state.records import lineage
from sweeps.state.revisions import unlocated, with_revisions
from tacl.core import InputError
from tacl.core.settings import REQUIRED, Setting, Values, check_values


def continued(old: Sweep, spec: Spec, provenance: Provenance) -> tuple[Spec, Provenance]:
    """What to store from now on. Learners that this invocation leaves out keep their place."""
    before, scored = old.provenance, {job.learner for job, run in old.records.runs.items() if run.result}
    same = unlocated(old.spec.benchmark) == unlocated(spec.benchmark)
    added = _defaults(spec.benchmark_choice().settings, [old.spec.benchmark_values]) if same else {}
    if scored and (changes := list(_changes(old, added, spec, provenance))):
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
    provenance = with_revisions(old, spec, provenance)
    return replace(spec, learners=kept | spec.learners), replace(
        provenance,
        sweep_id=before.sweep_id,
        learner_code=before.learner_code | provenance.learner_code,
        versions={name: _joined(before.versions.get(name), version) for name, version in provenance.versions.items()},
        commit=_joined(before.commit, provenance.commit) or None,
        added_values=before.added_values | dict(_added_values(old, spec, provenance)),
        added_benchmark_values=before.added_benchmark_values | added if scored else {},
    )


def _added_values(old: Sweep, spec: Spec, provenance: Provenance) -> Iterator[tuple[str, Values]]:
    """The settings that a learner has gained since its configs were stored, which count as having had the default."""
    for label, learner in spec.learners.items():
        name = lineage(label, revision := provenance.revision[label])
        stored = [config.values for config in old.records.configs[label] if config.revision == revision]
        if gained := _defaults(spec.method(learner).settings, stored):
            yield name, old.provenance.added_values.get(name, {}) | gained


def _defaults(settings: Mapping[str, Setting], stored: Iterable[Values]) -> Values:
    lacking = {key for values in stored for key in settings.keys() - values.keys()}
    return check_values({key: s for key, s in settings.items() if key in lacking and s.default is not REQUIRED}, {})


def _joined(earlier: str | None, latest: str | None) -> str:
    return " and ".join(dict.fromkeys(filter(None, [*(earlier or "").split(" and "), latest])))


def _changes(old: Sweep, added: Values, spec: Spec, new: Provenance) -> Iterator[str]:
    before = _shared(replace(old.spec, benchmark_values=old.spec.benchmark_values | added), old.provenance)
    after = _shared(spec, new)
    if old.provenance.results_version < new.results_version:  # its learners get a revision where they differ
        del before["the results version"], before["the data's digest"]
    for key, value in before.items():
        if after.get(key, value) != value:
            yield f"{key}: was {value}, is now {after[key]}"


def _shared(spec: Spec, provenance: Provenance) -> dict[str, Any]:
    return {
        "benchmark.name": unlocated(spec.benchmark),
        **{f"benchmark.{key}": value for key, value in spec.settings_besides_path(bool(provenance.data)).items()},
        "score": spec.options.score,
        "precision": spec.options.precision,
        "the loss": provenance.loss,
        "the data's digest": provenance.data,
        **({"the validation data's digest": provenance.validation_data} if provenance.validation_data else {}),
        "the benchmark's code": provenance.benchmark_code,
        "the results version": provenance.results_version,
    }

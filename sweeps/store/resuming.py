"""Resumes a sweep in an existing folder: rejects what would make its scores incomparable, and tracks revisions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sweeps.spec import LearnerSpec, Spec
from sweeps.spec.learner_spec import without_folders
from sweeps.store.folder import Sweep
from sweeps.store.identity import OnChange, RunIdentity
from sweeps.store.migrations import DATA_READ_DIFFERENTLY
from sweeps.store.provenance import Provenance, Revision, revision_name
from sweeps.store.workload import Workload
from tacl.catalog.breaking_changes import DATA_READERS_VERSION
from tacl.core import InputError, listed
from tacl.core.settings import REQUIRED, Setting, Values, check_values


def resume(stored: Sweep, workload: Workload) -> tuple[Spec, Provenance]:
    """Return the spec and the provenance to store from now on. Learners that `workload` leaves out keep their place.

    Raises:
        InputError: If the folder has scores that new ones could not be compared with, or an input is missing.
    """
    spec, new = workload.spec, workload.provenance
    stored = comparable(stored, workload)
    old = stored.provenance
    scored = {job.learner for job, run in stored.records.runs.items() if run.result}

    if scored:
        added_benchmark_values = _added_benchmark_values(stored, workload)
        _check_comparable(stored, added_benchmark_values, workload)
        new = replace(new, added_benchmark_values=old.added_benchmark_values | added_benchmark_values)

    revisions, revision, added_values = dict(old.revisions), dict(old.revision), dict(old.added_values)
    for label in spec.learners:
        if label in scored & old.revision.keys():
            _check_files_exist(old, new, label)
        revisions[label], revision[label] = _with_present_revision(stored, workload, label)
        configs = [config.values for config in stored.records.configs[label] if config.revision == revision[label]]
        if added := _defaults_of_missing(workload.methods[label].settings, configs):
            added_values[revision_name(label, revision[label])] = old.added_values_of(label, revision[label]) | added

    kept = {label: learner for label, learner in stored.spec.learners.items() if label in scored | spec.learners.keys()}
    provenance = replace(
        new,
        sweep_id=old.sweep_id,
        versions={name: _joined(old.versions.get(name), version) for name, version in new.versions.items()},
        commit=_joined(old.commit, new.commit) or None,
        revisions=revisions,
        revision=revision,
        environments=old.environments | new.environments,
        environment=old.environment | new.environment,
        written_files=old.written_files,
        search_stream=new.search_stream or old.search_stream,
        added_values=added_values,
    )
    return replace(spec, learners=kept | spec.learners), provenance


def comparable(stored: Sweep, workload: Workload) -> Sweep:
    """Return `stored` in a form that can be compared with `workload`.

    If an earlier release read the same file into other arrays, all revisions become stale and take the new digests of
    the data. The sweep then resumes, where a change of the data would be rejected.
    """
    provenance, new = stored.provenance, workload.provenance
    if provenance.results_version < DATA_READERS_VERSION and provenance.data != new.data:
        revisions = {
            label: [replace(revision, superseded=DATA_READ_DIFFERENTLY) for revision in revisions]
            for label, revisions in provenance.revisions.items()
        }
        provenance = replace(provenance, revisions=revisions, data=new.data, validation_data=new.validation_data)
    return replace(stored, provenance=provenance)


def reasons_for_stale_runs(stored: Sweep, workload: Workload, learner: LearnerSpec) -> list[str]:
    """Return why runs that counted for `learner` in the `stored` sweep no longer do."""
    if learner.label not in stored.spec.learners:
        return []
    stored = comparable(stored, workload)
    provenance = replace(stored.provenance, written_files=workload.provenance.written_files)
    before = RunIdentity.of_learner(stored.spec, provenance, learner.label)
    new = workload.provenance
    present = with_opened_files_of(
        provenance.present_revision(learner.label), new.present_revision(learner.label), workload
    )
    now = RunIdentity.of(workload.spec, new, present, new.present_environment(learner.label))
    differences = before.differences(now, OnChange.STALE)

    # If the method or the network has changed, report only that.
    reasons = [str(difference) for difference in differences if difference.part == "learner"]
    if not reasons:
        reasons = [str(difference) for difference in differences if difference.part != "results_version"]
        reasons += stored.outdated_because(learner)
    for name, value in stored.spec.learners[learner.label].fixed.items():
        if learner.fixed.get(name, value) != value:
            reasons.append(f"{name} was {value}, is now {learner.fixed[name]}")
    return reasons


def with_opened_files_of(known: Revision, present: Revision, workload: Workload) -> Revision:
    """Return `present` with the files that the runs of `known` have opened, as they are now.

    One that has gone, such as a cache, is left out, and so is no difference.
    """
    return replace(present, opened_files=workload.named_files.digests_of_paths(known.opened_files))


def _check_comparable(stored: Sweep, added_benchmark_values: Values, workload: Workload) -> None:
    if stored.provenance.results_version > workload.provenance.results_version:
        raise InputError(f"{stored.folder.path} was run by a later release. Upgrade tacl-sweeps.")
    stored_spec = replace(stored.spec, benchmark_values=stored.spec.benchmark_values | added_benchmark_values)
    # The parts that can reject are the same for every learner.
    before = RunIdentity.of_learner(stored_spec, stored.provenance, next(iter(stored_spec.learners)))
    now = workload.learner_identity(next(iter(workload.spec.learners)))
    if differences := before.differences(now, OnChange.REJECT):
        lines = [
            f"The scores in {stored.folder.path} can't be compared with those that this would give:",
            *(f"  {difference}" for difference in differences),
            f"Undo that, or start a new sweep beside them with --set name={workload.spec.name}-2 or another --output.",
        ]
        raise InputError("\n".join(lines))


def _with_present_revision(stored: Sweep, workload: Workload, label: str) -> tuple[list[Revision], int]:
    """Return a learner's revisions with the present one among them, and its index. An undone edit finds its old one."""
    old = stored.provenance
    new = replace(workload.provenance, written_files=old.written_files)
    present, environment = new.present_revision(label), new.present_environment(label)

    revisions = list(old.revisions.get(label, []))
    # A spec.yaml that was restored from an older copy lacks later revisions. Their numbers must not be used again.
    highest_recorded = max((config.revision for config in stored.records.configs[label]), default=-1)
    unlisted = replace(present, code=[], files={}, saved_code={}, superseded="spec.yaml did not list its version")
    revisions += [unlisted] * (highest_recorded + 1 - len(revisions))

    # Several revisions can match, because only the files that both name are compared. Prefer the one last used.
    for index in sorted(range(len(revisions)), key=lambda index: index != old.revision.get(label)):
        known = revisions[index]
        identity = RunIdentity.of(workload.spec, new, with_opened_files_of(known, present, workload), environment)
        if not RunIdentity.of(workload.spec, new, known, environment).differences(identity, OnChange.STALE):
            files = known.files | present.files
            revisions[index] = replace(present, files=files, opened_files=known.opened_files, format=known.format)
            return revisions, index
    return [*revisions, present], len(revisions)


def _check_files_exist(old: Provenance, new: Provenance, label: str) -> None:
    """Ask for a learner's input that has gone, as on an unmounted disk, instead of making its runs stale."""
    before = old.present_revision(label).files
    missing = [
        text
        for text, content in new.present_revision(label).files.items()
        if content is None and before.get(text) and text not in old.written_files
    ]
    if missing:
        raise InputError(
            f"{label} has run with {listed(missing)}, which is now missing. Restore it, change the setting that names "
            "it, or leave the learner out with --learner."
        )


def _added_benchmark_values(stored: Sweep, workload: Workload) -> Values:
    if without_folders(stored.spec.benchmark) != without_folders(workload.spec.benchmark):
        return {}
    return _defaults_of_missing(workload.benchmark.settings, [stored.spec.benchmark_values])


def _defaults_of_missing(settings: Mapping[str, Setting], stored: Iterable[Values]) -> Values:
    """Return the defaults of the `settings` that some of the `stored` values lack, because a release added them."""
    missing = {name for values in stored for name in settings.keys() - values.keys()}
    with_defaults = {
        name: setting for name, setting in settings.items() if name in missing and setting.default is not REQUIRED
    }
    return check_values(with_defaults, {})


def _joined(earlier: str | None, latest: str | None) -> str:
    """Add `latest` to a list of the form "a and b", unless it is there."""
    versions = [*(earlier or "").split(" and "), latest]
    return " and ".join(dict.fromkeys(version for version in versions if version))

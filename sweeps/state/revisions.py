"""What a learner is, besides its hyperparameters. Each change is a revision, and only the present one's runs count."""

from collections.abc import Iterator
from dataclasses import replace

from sweeps.spec import LearnerSpec, Spec
from sweeps.state.folder import Sweep
from sweeps.state.provenance import Provenance
from tacl.core import Values


def unlocated(name: str) -> str:
    """Code may move."""
    return "+".join(part.rpartition("/")[2] for part in name.split("+"))


def identity(spec: Spec, learner: LearnerSpec, provenance: Provenance) -> Values:
    versions = (mend.version for mend in spec.breaking_changes(learner) if mend.version <= provenance.results_version)
    return {
        "method": unlocated(learner.method),
        "network": unlocated(learner.network or "the benchmark's"),
        "code": provenance.learner_code[learner.label],
        "data": provenance.data,
        "version": max(versions, default=1),
    }


def history(sweep: Sweep, label: str) -> list[Values]:
    """A folder that has not gone on yet lists none, and has had the one that it was started with."""
    learner = sweep.spec.learners.get(label)
    return sweep.provenance.revisions.get(label, [identity(sweep.spec, learner, sweep.provenance)] if learner else [])


def with_revisions(old: Sweep, spec: Spec, provenance: Provenance) -> Provenance:
    revisions = old.provenance.revisions | {label: history(old, label) for label in old.spec.learners}
    revision = dict(old.provenance.revision)
    for label, learner in spec.learners.items():
        known, now = revisions.get(label, []), identity(spec, learner, provenance)
        revisions[label] = known + [now] * (now not in known)
        revision[label] = revisions[label].index(now)
    return replace(provenance, revisions=revisions, revision=revision)


def present(sweep: Sweep, label: str) -> Values:
    return history(sweep, label)[sweep.provenance.revision.get(label, 0)]


def why_outdated(sweep: Sweep, learner: LearnerSpec) -> list[str]:
    """How this release would compute the stored runs of `learner` differently."""
    before = present(sweep, learner.label)
    data = ["the data is now read differently"] * (before["data"] != sweep.provenance.data)
    return data + [mend.reason for mend in sweep.spec.breaking_changes(learner, since=before["version"])]


def changes(old: Sweep, spec: Spec, learner: LearnerSpec, provenance: Provenance) -> Iterator[str]:
    """Why the runs that counted for `learner` no longer do. A value that was or is searched is no such reason."""
    if learner.label not in old.spec.learners:
        return
    before, now = present(old, learner.label), identity(spec, learner, provenance)
    if renamed := [
        f"{key} was {before[key]}, is now {now[key]}" for key in ("method", "network") if before[key] != now[key]
    ]:
        yield from renamed
    elif before["code"] != now["code"]:
        yield "its code has changed" + ", or a file that its network reads" * bool(learner.network)
    else:
        yield from ["the data is now read differently"] * (before["data"] != now["data"])
        yield from (mend.reason for mend in spec.breaking_changes(learner, since=before["version"]))
    for key, value in old.spec.learners[learner.label].fixed.items():
        if learner.fixed.get(key, value) != value:
            yield f"{key} was {value}, is now {learner.fixed[key]}"

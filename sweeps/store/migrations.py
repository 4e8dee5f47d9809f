"""Converts what earlier releases stored to the present formats.

Nothing here rewrites a file. Records are upgraded each time that they are read, and spec.yaml is stored in the
present format when a sweep resumes. docs/formats.md lists the format versions.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sweeps.spec import LearnerSpec, Spec, document
from sweeps.spec.learner_spec import without_folders
from sweeps.store.identity import without_items
from sweeps.store.provenance import BENCHMARKS_NETWORK, BYTE_DIGEST, Environment, Provenance
from sweeps.store.records import Records
from tacl.catalog import Method, is_user_code
from tacl.core import InputError, Traits, Values, traits_of
from tacl.experiment import Experiment
from tacl.learners.custom_learner import CustomLearner

# The id of the environment of runs that recorded none.
_EARLIER_RELEASE = ""

# Why runs of formats 1 and 2 can be stale, as clauses that follow "because".
DATA_READ_DIFFERENTLY = "the data is now read differently"
_NOT_ISOLATED = "release 0.1.0 let user code affect later runs, and let evaluation affect user code"
_REUSED_NOT_ISOLATED = "it reused runs from a sweep in which user code could affect them"
_ONLINE_ON_TRAINING_DATA = "the online score is now of held-out examples, and was of the training examples"


# Records


def upgrade_record(record: dict[str, Any], latest_revision: int) -> dict[str, Any]:
    """Return a line of records.jsonl in the present format.

    Args:
        record: The line, in any format.
        latest_revision: The revision of the last config of the same learner before this line.
    """
    if record["kind"] == "run" and record["result"] is None and "failure" not in record:
        return record | {"failure": _failure_kind(record.get("error", ""))}
    if record["kind"] == "run" and record["result"] and "online_is_held_out" not in record["result"]:
        return record | {"result": _upgrade_result(record["result"])}
    if record["kind"] == "out_of_time" and "revision" not in record:
        return record | {"revision": latest_revision}
    return record


def _upgrade_result(result: dict[str, Any]) -> dict[str, Any]:
    """Correct the `online_score` of data with no tasks, which included the tuning rows. It is the same as the score."""
    has_no_tasks = any(moment == "online" for _, moment, *_ in result["scores"])
    if has_no_tasks and "online_score" in result["summaries"]:
        return result | {"summaries": result["summaries"] | {"online_score": result["score"]}}
    return result


def _failure_kind(error: str) -> str:
    if error.startswith("The worker died"):
        return "worker"
    return "stall" if error.startswith("It stalled") else "exception"


# Provenance


def upgrade_provenance(plain: dict[str, Any], format_version: int, spec: Spec) -> dict[str, Any]:
    """Return the `provenance` section of a spec.yaml in the present format. No user code is imported."""
    if format_version >= 3:
        return plain
    plain = dict(plain)
    learner_code = plain.pop("learner_code")
    revisions = dict(plain.get("revisions", {}))
    for label, learner in spec.learners.items():
        # A learner's revisions were listed only once its sweep had resumed.
        revisions.setdefault(label, [_only_revision(spec, learner, learner_code[label], plain)])
    environment = Environment(
        tacl_code="an earlier release",
        packages={name: plain["versions"][name] for name in ("torch", "numpy")},
        device=spec.resources.device,
        threads=spec.resources.threads,
    )
    return plain | {
        "validation_data": plain.get("validation_data", ""),
        "benchmark_code": _marked(plain["benchmark_code"]),
        "revisions": {
            label: [_upgrade_revision(revision, plain["data"], format_version) for revision in history]
            for label, history in revisions.items()
        },
        "revision": dict.fromkeys(revisions, 0) | plain.get("revision", {}),
        "environments": {_EARLIER_RELEASE: asdict(environment)},
        "environment": dict.fromkeys(revisions, _EARLIER_RELEASE),
    }


def _only_revision(spec: Spec, learner: LearnerSpec, code: list[str], provenance: dict[str, Any]) -> Values:
    versions = [change.version for change in spec.breaking_changes(learner)]
    return {
        "method": without_folders(learner.method),
        "network": without_folders(learner.network or BENCHMARKS_NETWORK),
        "code": code,
        "data": provenance["data"],
        "version": max((version for version in versions if version <= provenance["results_version"]), default=1),
    }


def _upgrade_revision(revision: Values, present_data: str, format_version: int) -> Values:
    return {
        "method": revision["method"],
        "network": revision["network"],
        "code": _marked(revision["code"]),
        "version": revision["version"],
        "traits": asdict(_traits_by_name(revision["method"])),
        "format": format_version,
        "superseded": "" if revision["data"] == present_data else DATA_READ_DIFFERENTLY,
    }


def _traits_by_name(method: str) -> Traits:
    """Return the traits that formats 1 and 2 ran a method with. User code had the defaults, whatever it declared."""
    if not is_user_code(method):
        return Method.named(method).traits
    what_how, has_rule, _ = method.partition("+")
    if not has_rule:
        return traits_of(CustomLearner)
    return Traits() if is_user_code(what_how) else Method.named(f"{what_how}+sgd").traits


def _marked(digests: Iterable[str]) -> list[str]:
    return [BYTE_DIGEST + digest for digest in digests]


# Runs that the faults of release 0.1.0 may have affected


def with_affected_runs_stale(provenance: Provenance, spec: Spec, records: Records, output: Path) -> Provenance:
    """Return the provenance of a sweep of format 1 or 2, with the revisions whose scores may be wrong superseded.

    Args:
        provenance: The sweep's provenance, as `upgrade_provenance` gives it.
        spec: Its spec.
        records: Its records.
        output: The folder that holds it, and the sweeps that it has reused runs from.
    """
    runs = records.runs.values()
    has_tasks = not any(run.result and run.result.task_scores("online") for run in runs)
    sources = {run.reused_from for run in runs if run.reused_from}
    affected_sources = {name for name in sources if _ran_user_code_unisolated(_stored_provenance(output / name))}

    def reason_for(label: str) -> str:
        # The built-in learners count too, because they shared their workers with the user's code.
        if _ran_user_code_unisolated(provenance):
            return _NOT_ISOLATED
        if any(run.job.learner == label and run.reused_from in affected_sources for run in runs):
            return _REUSED_NOT_ISOLATED
        return _ONLINE_ON_TRAINING_DATA if spec.options.score == "online" and has_tasks else ""

    revisions = {
        label: [replace(revision, superseded=revision.superseded or reason_for(label)) for revision in history]
        for label, history in provenance.revisions.items()
    }
    return replace(provenance, revisions=revisions)


def _ran_user_code_unisolated(provenance: Provenance | None) -> bool:
    """Return whether a sweep ran user code in format 1 or 2. It may have been resumed since."""
    if provenance is None:
        return False
    revisions = [revision for history in provenance.revisions.values() for revision in history]
    digests = [*provenance.benchmark_code, *(digest for revision in revisions for digest in revision.code)]
    is_marked = any(revision.superseded == _NOT_ISOLATED for revision in revisions)
    return is_marked or any(digest.startswith(BYTE_DIGEST) for digest in digests)


def _stored_provenance(folder: Path) -> Provenance | None:
    """Return the provenance of another sweep, or None if that has gone or can't be read."""
    with suppress(InputError, OSError, KeyError, TypeError):
        plain = document.read(folder / "spec.yaml").plain()
        spec = Spec.from_plain(plain, folder)
        return Provenance.from_plain(upgrade_provenance(plain["provenance"], plain["format"], spec))
    return None


# Checkpoints


def earlier_checkpoint_names(provenance: Provenance, label: str, experiment: Experiment) -> list[str]:
    """Return the name that formats 1 and 2 gave this run's checkpoint, if they knew the learner's present revision."""
    revision = provenance.present_revision(label)
    if revision.format >= 3:
        return []
    benchmark, method = experiment.benchmark, experiment.method
    settings = without_items(benchmark.values, provenance.added_benchmark_values)
    values = without_items(experiment.values, provenance.added_values_of(label, provenance.revision[label]))
    # The empty list and dict were the digests of user code, of which a revision that still counts has none.
    parts: list[object] = [
        (benchmark.name, settings, provenance.data, [], revision.version),
        (method.name, {}, values, experiment.seed, experiment.split),
    ]
    if experiment.score != "adapted":
        parts.append(experiment.score)
    return [hashlib.sha256(repr(tuple(parts)).encode()).hexdigest()[:24]]

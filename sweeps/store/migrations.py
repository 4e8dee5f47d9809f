"""Reads what earlier releases stored. The rest of `sweeps` knows only the present formats.

Nothing here rewrites a file. Records are upgraded each time that they are read, and spec.yaml is stored in the
present format when a sweep resumes. docs/results.md lists the format versions.
"""

import dis
import hashlib
import io
import pickle
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from itertools import islice, product
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from sweeps.spec import LearnerSpec, Spec
from sweeps.store.identity import without_items
from sweeps.store.provenance import BENCHMARKS_NETWORK, Environment, Provenance, without_folders
from tacl.catalog import BenchmarkChoice, Component, Method
from tacl.catalog.inline_code import InlineCode
from tacl.catalog.sources import Sources, editable_sources
from tacl.catalog.user_code import UserCode
from tacl.core import Traits, Values, traits_of
from tacl.experiment import Experiment
from tacl.learners.custom_learner import CustomLearner

# Formats 1 and 2 digested the bytes of user code, comments and all. This prefix marks such a digest.
_BYTE_DIGEST = "bytes:"
# The id of the environment of runs that recorded none.
_EARLIER_RELEASE = ""


# Records


def upgrade_record(record: dict[str, Any], latest_revision: int) -> dict[str, Any]:
    """Return a line of records.jsonl in the present format.

    Args:
        record: The line, in any format.
        latest_revision: The revision of the last config of the same learner before this line.
    """
    if record["kind"] == "run" and record["result"] is None and "failure" not in record:
        return record | {"failure": _failure_kind(record.get("error", ""))}
    if record["kind"] == "out_of_time" and "revision" not in record:
        return record | {"revision": latest_revision}
    return record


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
        "superseded": "" if revision["data"] == present_data else "the data is now read differently",
    }


def _traits_by_name(method: str) -> Traits:
    """Return the traits that formats 1 and 2 ran a method with. User code had the defaults, whatever it declared."""
    if ":" not in method:
        return Method.named(method).traits
    what_how, has_rule, _ = method.partition("+")
    if not has_rule:
        return traits_of(CustomLearner)
    return Traits() if ":" in what_how else Method.named(f"{what_how}+sgd").traits


def _marked(digests: Iterable[str]) -> list[str]:
    return [_BYTE_DIGEST + digest for digest in digests]


# Digests of user code


def with_new_code_digests(
    provenance: Provenance, stored_spec: Spec, benchmark: BenchmarkChoice, methods: Mapping[str, Method], folder: Path
) -> Provenance:
    """Replace each digest of format 1 or 2 with the present one, if the code that is loaded now is what it stood for.

    Any other stays as it is. It then differs from the loaded code's digest, as it should.
    """
    if _has_byte_digests(provenance.benchmark_code) and benchmark.component.code:
        old_digests = _marked(_byte_digests([benchmark.component]).values())
        if provenance.benchmark_code == old_digests:
            provenance = replace(provenance, benchmark_code=[benchmark.component.code.digest])

    revisions = dict(provenance.revisions)
    for label, method in methods.items():
        if not any(_has_byte_digests(revision.code) for revision in revisions.get(label, [])):
            continue
        fixed = stored_spec.learners[label].fixed if label in stored_spec.learners else {}
        network_values = [fixed.get(name) for name in method.network.settings] if method.network else []
        old_digests = _marked([*_byte_digests(method.parts).values(), *_file_digests(network_values, folder)])
        new_digests = [part.code.digest for part in method.parts if part.code]
        revisions[label] = [
            replace(revision, code=new_digests) if revision.code == old_digests else revision
            for revision in revisions[label]
        ]
    return replace(provenance, revisions=revisions)


def _has_byte_digests(digests: list[str]) -> bool:
    return any(digest.startswith(_BYTE_DIGEST) for digest in digests)


def _byte_digests(components: Iterable[Component]) -> dict[str, str]:
    """Return the digests that formats 1 and 2 gave those `components` that are user code, by name."""
    digests = {}
    for component in components:
        source = component.source
        if isinstance(source, UserCode):
            sources = source.sources if source.sources.files else Sources.of_installed(source.module)
            texts = _texts(sources) if sources else []
        elif isinstance(source, InlineCode):
            description = io.BytesIO()
            _Format2Pickler(description).dump(source.load())
            texts = [description.getvalue()]
        else:
            continue
        for editable in editable_sources(source.version.installed_imports):
            texts += _texts(editable)
        digests[component.name] = hashlib.sha256(b"\0".join(texts)).hexdigest()[:16]
    return digests


def _texts(sources: Sources) -> list[bytes]:
    return [file.text for _, file in sorted(sources.files.items())]


def _file_digests(values: list[Any], base_dir: Path) -> list[str]:
    """Return the digests that format 2 added to a learner's code, for the files that its network's settings name."""
    texts = [value for value in values if isinstance(value, str) and value.strip("./")]
    digests = set()
    for folder, text in product([Path(), base_dir], texts):
        with suppress(OSError, ValueError):
            path = folder / text
            files = sorted(islice(filter(Path.is_file, path.rglob("*")), 10_000)) if path.is_dir() else [path]
            is_small = sum(file.stat().st_size for file in files) <= 1 << 28
            digest = hashlib.sha256()
            for file in files:
                status = file.stat()
                if is_small and status.st_size:
                    digest.update(file.read_bytes())
                else:
                    digest.update(f"{status.st_size} {0 if is_small else status.st_mtime_ns}".encode())
            digests.add(digest.hexdigest()[:16])
    return sorted(digests)


class _Format2Pickler(pickle.Pickler):
    """Describes a class from a script by its bytecode, byte for byte as format 2 did."""

    _MODULE_NAMES = {  # noqa: RUF012
        f"tacl.{name}": f"tacl.core.{name}" for name in ("meta_model", "model", "networks", "objective", "randomness")
    }

    def reducer_override(self, value: Any) -> Any:
        parts = None if value is list else self._parts(value)
        return NotImplemented if parts is None else (list, (), None, iter(parts))

    def _parts(self, value: Any) -> list[Any] | None:
        if isinstance(value, CodeType):
            return [value.co_code, value.co_names, value.co_consts]
        if isinstance(value, property | staticmethod | classmethod):
            return [value.fget if isinstance(value, property) else value.__func__]
        if hasattr(value, "untyped_storage") and not isinstance(value, type):
            return [value.numpy(force=True)]
        if isinstance(value, ModuleType):
            return [self._MODULE_NAMES.get(value.__name__, value.__name__)]
        if not isinstance(value, type | FunctionType):
            return None
        if value.__module__ != "__main__" and "<" not in value.__qualname__:
            return [self._MODULE_NAMES.get(value.__module__, value.__module__), value.__qualname__]
        if isinstance(value, type):
            members = {
                name: member
                for name, member in vars(value).items()
                if name != "__repr__" and (isinstance(member, FunctionType) or not name.startswith(("__", "_abc")))
            }
            return [value.__name__, value.__bases__, members]
        used = {name: value.__globals__[name] for name in self._globals(value.__code__) if name in value.__globals__}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, cells, used]

    def _globals(self, code: CodeType) -> list[str]:
        names = [step.argval for step in dis.get_instructions(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                names += self._globals(constant)
        return names


# Checkpoints


def earlier_checkpoint_names(provenance: Provenance, label: str, experiment: Experiment) -> list[str]:
    """Return the name that formats 1 and 2 gave this run's checkpoint, if they knew the learner's present revision."""
    revision = provenance.present_revision(label)
    if revision.format >= 3:
        return []
    benchmark, method = experiment.benchmark, experiment.method
    settings = without_items(benchmark.values, provenance.added_benchmark_values)
    values = without_items(experiment.values, provenance.added_values_of(label, provenance.revision[label]))
    benchmark_code = list(_byte_digests([benchmark.component]).values())
    parts: list[object] = [
        (benchmark.name, settings, provenance.data, benchmark_code, revision.version),
        (method.name, _byte_digests(method.parts), values, experiment.seed, experiment.split),
    ]
    if experiment.score != "adapted":
        parts.append(experiment.score)
    return [hashlib.sha256(repr(tuple(parts)).encode()).hexdigest()[:24]]

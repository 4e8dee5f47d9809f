"""Loads the code and the data that a spec names, once for an invocation, and works out their digests."""

import uuid
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from importlib import metadata
from pathlib import Path

import tacl
from sweeps.spec import Choice, LearnerSpec, Spec, Stage, split_of
from sweeps.spec.learner_spec import without_folders
from sweeps.spec.resolved import FORMAT_VERSION
from sweeps.store import migrations
from sweeps.store.folder import saved_code_path
from sweeps.store.identity import RunIdentity, digest
from sweeps.store.named_files import NamedFiles, possible_paths
from sweeps.store.provenance import (
    BENCHMARKS_NETWORK,
    Environment,
    Provenance,
    Revision,
    SearchStream,
    StoredMetric,
    commit_of,
    package_versions,
)
from sweeps.store.streams import Streams
from tacl.benchmarks import class_balance
from tacl.benchmarks.base import Problem
from tacl.catalog import RESULTS_VERSION, Component
from tacl.catalog.code_digest import digest_of_files
from tacl.catalog.saved_code import files_under
from tacl.core import InputError, Metric, Setting, Values
from tacl.experiment import Experiment, no_change_score

_MAX_OPENED_FILES = 200  # For each learner. spec.yaml lists them all.


class Workload:
    """All that is needed to start a spec's runs.

    Attributes:
        spec: The spec, with only the learners of this invocation.
        streams: Its benchmarks for the test runs and for the search.
        benchmark: The former.
        metric: The metric that it names, if any.
        methods: The method of each learner, by label.
        dataset: What the benchmarks have loaded.
        named_files: The files that the settings of user code name.
        provenance: At first that of a new sweep. `resuming.resume` gives the one for an existing folder.
    """

    def __init__(self, spec: Spec, profile: str, data_dir: Path | None) -> None:
        self.spec = spec
        self.metric = spec.metric_choice()
        self.methods = {label: spec.method(learner) for label, learner in spec.learners.items()}
        self.threads = spec.resources.threads
        self.device = spec.resources.device
        try:
            self.streams = Streams(spec, self.metric, data_dir)
        except SystemExit as exit_:
            raise InputError(
                f"The benchmark {spec.benchmark} called sys.exit({exit_.code!r}). Remove that call."
            ) from None
        self.benchmark = self.streams.test
        self.dataset = self.streams.dataset
        self.named_files = NamedFiles(spec.base_dir)
        self.provenance = self._new_provenance(profile, self.streams.test_problem)

    @property
    def user_components(self) -> list[Component]:
        components = self._shared_components
        for method in self.methods.values():
            components += method.parts
        return [component for component in components if component.is_user_code]

    def experiment(self, label: str, stage: Stage, values: Values, seed: int) -> Experiment:
        """Return what a worker needs to compute one run."""
        method = self.methods[label]
        all_values = method.values(values, self.benchmark.name)
        benchmark = self.streams.of(stage)
        return Experiment(benchmark, method, all_values, seed, split_of(stage), self.spec.options.score, self.metric)

    def learner_identity(self, label: str) -> RunIdentity:
        return RunIdentity.of_learner(self.spec, self.provenance, label)

    def run_identity(self, label: str, experiment: Experiment) -> RunIdentity:
        return self.learner_identity(label).for_run(experiment.values, experiment.seed, experiment.split)

    def search_key(self, label: str, search: int) -> str:
        return self.learner_identity(label).search_key(self.spec, self.spec.learners[label], search)

    def checkpoint_names(self, label: str, experiment: Experiment) -> list[str]:
        """Return the name that a run writes its checkpoint under, and any that an earlier release would have used."""
        provenance = self.provenance
        added_values = provenance.added_values_of(label, provenance.revision[label])
        name = self.run_identity(label, experiment).checkpoint_name(provenance.added_benchmark_values, added_values)
        return [name, *migrations.earlier_checkpoint_names(provenance, label, experiment)]

    def add_written_files(self, texts: list[str]) -> None:
        """Mark named files as outputs, so that no change to them makes a run stale."""
        self.provenance = replace(self.provenance, written_files=[*self.provenance.written_files, *texts])

    def add_opened_files(self, label: str, files: Iterable[Path]) -> bool:
        """Make the files that a run has read part of its learner's revision, and return whether any is new there."""
        revision = self.provenance.present_revision(label)
        named = self.named_files.paths([*revision.files, *self.provenance.benchmark_files])
        components = [*self._shared_components, *self.methods[label].parts]
        code = tuple(f"/{file}" for component in components if component.code for file in component.code.files)
        base_dir = self.spec.base_dir.resolve()
        texts = [
            str(file.relative_to(base_dir) if file.is_relative_to(base_dir) else file)
            for file in files
            if not str(file).endswith(code) and not any(map(file.resolve().is_relative_to, named))
        ]
        new = [text for text in texts if text not in revision.opened_files]
        added = self.named_files.digests_of_paths(new[: _MAX_OPENED_FILES - len(revision.opened_files)])
        history = list(self.provenance.revisions[label])
        history[self.provenance.revision[label]] = replace(revision, opened_files=revision.opened_files | added)
        self.provenance = replace(self.provenance, revisions=self.provenance.revisions | {label: history})
        return bool(added)

    @property
    def _shared_components(self) -> list[Component]:
        """The benchmarks and any chosen metric, which all learners share."""
        components = [self.benchmark.component]
        if self.spec.tune_on.benchmark:
            components.append(self.streams.search.component)
        if self.metric:
            components.append(self.metric.component)
        return components

    def _new_provenance(self, profile: str, problem: Problem) -> Provenance:
        environments = {label: self._environment(label) for label in self.methods}
        ids = {label: digest(asdict(environment))[:12] for label, environment in environments.items()}
        return Provenance(
            sweep_id=uuid.uuid4().hex[:12],
            profile=profile,
            loss=problem.loss,
            trivial_score=float(problem.trivial_score),
            no_change_score=no_change_score(problem),
            steps=sum(problem.task_steps),
            data=self.dataset.digest() if self.dataset.test else "",
            validation_data=self.dataset.digest("validation") if self.dataset.validation else "",
            data_notes=[*self.dataset.notes, *class_balance.notes(problem, self.dataset)],
            majority_accuracy=class_balance.majority_accuracy(problem),
            chosen_metric=self._stored_metric(problem.metric),
            search_stream=self._search_stream(),
            benchmark_code=_code_digests([self.benchmark.component]),
            benchmark_files=self.named_files.digests(self._benchmark_paths()),
            benchmark_saved_code=_saved_code(self._shared_components),
            results_version=RESULTS_VERSION,
            versions=package_versions(),
            commit=commit_of(self.spec.base_dir),
            revisions={label: [self._revision(learner)] for label, learner in self.spec.learners.items()},
            revision=dict.fromkeys(self.spec.learners, 0),
            environments={ids[label]: environment for label, environment in environments.items()},
            environment=ids,
        )

    def _search_stream(self) -> SearchStream | None:
        problem = self.streams.search_problem
        if problem is None:
            return None
        steps = self.spec.with_search_benchmark().pretraining_steps + sum(problem.task_steps)
        code = _code_digests([self.streams.search.component]) if self.spec.tune_on.benchmark else []
        return SearchStream(steps, self.streams.search_tasks, float(problem.metric.baseline), code)

    def _stored_metric(self, metric: Metric) -> StoredMetric | None:
        if not self.metric:
            return None
        component = self.metric.component
        key, code = without_folders(component.name), _code_digests([component])
        return StoredMetric(key, metric.name, metric.higher_is_better, metric.baseline, code)

    def _revision(self, learner: LearnerSpec) -> Revision:
        method = self.methods[learner.label]
        return Revision(
            method=without_folders(learner.method),
            network=without_folders(learner.network or BENCHMARKS_NETWORK),
            code=_code_digests(method.parts),
            version=max((change.version for change in self.spec.breaking_changes(learner)), default=1),
            traits=asdict(method.traits),
            format=FORMAT_VERSION,
            files=self.named_files.digests(self._learner_paths(learner)),
            saved_code=_saved_code(method.parts),
        )

    def _environment(self, label: str) -> Environment:
        versions = package_versions()
        packages = {name: versions[name] for name in ("torch", "numpy", "llvmlite")}
        for component in (*self._shared_components, *self.methods[label].parts):
            if component.code:
                packages |= _versions_of_imports(component.code.installed_imports)
        return Environment(_tacl_digest(), packages, self.device, self.threads, digest(self.dataset.raw_form)[:16])

    def _benchmark_paths(self) -> dict[str, Setting]:
        settings = self.spec.settings_without_paths(has_data=bool(self.dataset.test))
        paths = possible_paths([self.benchmark.component], settings.items())
        if self.spec.tune_on.benchmark:
            settings = self.spec.with_search_benchmark().settings_without_paths(bool(self.dataset.validation))
            paths |= possible_paths([self.streams.search.component], settings.items())
        return paths

    def _learner_paths(self, learner: LearnerSpec) -> dict[str, Setting]:
        values = [*learner.fixed.items(), *(self.spec.reference_values(learner) or {}).items()]
        values += [
            (name, dimension.choices) for name, dimension in learner.space.items() if isinstance(dimension, Choice)
        ]
        return possible_paths(self.methods[learner.label].parts, values)


def _code_digests(components: Iterable[Component]) -> list[str]:
    return [component.code.digest for component in components if component.code]


def _saved_code(components: Iterable[Component]) -> dict[str, str]:
    return {
        component.name: saved_code_path(component.code, component.code.entry)
        for component in components
        if component.code and component.code.files
    }


@cache
def _tacl_digest() -> str:
    return digest_of_files(files_under(Path(tacl.__file__).parent, "*.py"))


def _versions_of_imports(modules: Iterable[str]) -> dict[str, str]:
    names = sorted(name for module in modules for name in _distributions_by_module().get(module, []))
    return {name: metadata.version(name) for name in names}


_distributions_by_module = cache(metadata.packages_distributions)

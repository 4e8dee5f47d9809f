"""A result belongs to its experiment, not to a folder: its key is made from all that could change its score."""

import hashlib
import json
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path

import tacl
from sweeps.execution.named_files import digests_of_files
from sweeps.execution.workload import Workload
from sweeps.spec import LearnerSpec
from sweeps.state import package_versions
from sweeps.state.revisions import identity, unlocated
from tacl.core import Values
from tacl.experiment import Experiment


class Keys:
    def __init__(self, workload: Workload) -> None:
        self.workload, self.spec = workload, workload.spec
        self._contexts = {label: self._context(learner) for label, learner in self.spec.learners.items()}

    def of_run(self, learner: str, experiment: Experiment) -> str:
        files = digests_of_files(experiment.values if experiment.method.code_digests else {}, self.spec.base_dir)
        run = (experiment.values, files, experiment.seed, experiment.split)
        return f"{self.kind(learner, experiment.values)}-{_digest(self._contexts[learner], run)}"

    def of_search(self, learner: str) -> str:
        spec, options = self.spec.learners[learner], self.spec.options
        rules = (options.sampler, options.search_seed, options.seeds, options.racing)
        space = {key: dimension.to_plain() for key, dimension in spec.space.items()}
        return f"0-{_digest(self._contexts[learner], spec.fixed, space, spec.reference, rules)}"

    def kind(self, learner: str, values: Values) -> str:
        """The same for runs that take about as long: whole numbers are sizes, and other values cost nothing."""
        spec, sizes = self.spec.learners[learner], {key: v for key, v in values.items() if isinstance(v, int)}
        return _digest(self._settings, unlocated(f"{spec.method}+{spec.network}"), sizes, self.workload.device)[:8]

    def _context(self, learner: LearnerSpec) -> str:
        parts = [self.workload.benchmark.component, *self.workload.methods[learner.label].parts]
        imported = {name: _version(name) for part in parts for name in part.installed_imports}
        return _digest(self._shared, identity(self.spec, learner, self.workload.provenance), imported)

    @cached_property
    def _settings(self) -> tuple[str, Values]:
        return unlocated(self.spec.benchmark), self.spec.settings_besides_path(bool(self.workload.provenance.data))

    @cached_property
    def _shared(self) -> str:
        workload, options, versions = self.workload, self.spec.options, package_versions()
        data = (workload.provenance.validation_data, workload.dataset.raw_form, workload.provenance.benchmark_code)
        own_settings = workload.benchmark.values if workload.provenance.benchmark_code else {}
        files = digests_of_files({} if workload.provenance.data else own_settings, self.spec.base_dir)
        machine = (workload.device, workload.threads, options.precision, versions["torch"], versions["numpy"])
        return _digest(self._settings, data, files, options.score, machine, _library_digest())


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()[:32]


@cache
def _library_digest() -> str:
    """Researchers also edit a checkout of tacl itself."""
    return _digest([path.read_bytes().hex() for path in sorted(Path(tacl.__file__).parent.rglob("*.py"))])


def _version(module: str) -> list[str]:
    return [metadata.version(name) for name in _distributions().get(module, [])]


_distributions = cache(metadata.packages_distributions)

"""The code and the data that a spec names, loaded once on the driver."""

import hashlib
import math
import uuid
from pathlib import Path

from sweeps.execution.named_files import digests_of_files
from sweeps.search.cost import Cost
from sweeps.spec import Spec, Stage, split_of
from sweeps.state import Provenance, commit_of, lineage, package_versions
from sweeps.state.revisions import identity
from tacl.catalog import RESULTS_VERSION
from tacl.core import InputError, Values
from tacl.experiment import Experiment


class Workload:
    def __init__(self, spec: Spec, profile: str, data_dir: Path | None) -> None:
        self.spec = spec
        self.benchmark = spec.benchmark_choice()
        self.methods = {label: spec.method(learner) for label, learner in spec.learners.items()}
        self.threads, self.device = math.ceil(spec.resources.cpu), "cuda" if spec.resources.gpu else "cpu"
        try:
            self.dataset = self.benchmark.load(data_dir)
            problem = self.benchmark.build(0, "test", self.dataset.test)  # as the report will describe it
        except SystemExit as end:
            raise InputError(
                f"The benchmark {spec.benchmark} called sys.exit({end.code!r}). Remove that call."
            ) from None
        self.provenance = Provenance(
            sweep_id=uuid.uuid4().hex[:12],
            profile=profile,
            loss=problem.loss,
            trivial_score=float(problem.trivial_score),
            steps=sum(problem.task_steps),
            data=self.dataset.digest() if self.dataset.test else "",
            data_notes=list(self.dataset.notes),
            benchmark_code=list(self.benchmark.component.code_digests.values()),
            learner_code={label: self._code_of(label) for label in self.methods},
            results_version=RESULTS_VERSION,
            versions=package_versions(),
            commit=commit_of(spec.base_dir),
            validation_data=self.dataset.digest("validation") if self.dataset.validation else "",
        )

    @property
    def cost(self) -> Cost:
        return Cost.of(self.provenance)

    def experiment(self, learner: str, stage: Stage, values: Values, seed: int) -> Experiment:
        method = self.methods[learner]
        return Experiment(
            self.benchmark,
            method,
            method.values(values, self.benchmark.name),
            seed,
            split_of(stage),
            self.spec.options.score,
        )

    def snapshot_name(self, learner: str, experiment: Experiment) -> str:
        """The same only for runs that compute the same. Unlike a key, it outlasts an upgrade that changes no result."""

        def without(added: Values, values: Values) -> Values:
            return {key: value for key, value in values.items() if (key, value) not in added.items()}

        known, method = self.provenance, experiment.method
        settings = without(known.added_benchmark_values, self.benchmark.values)
        values = without(
            known.added_values.get(lineage(learner, known.revision.get(learner, 0)), {}), experiment.values
        )
        version = identity(self.spec, self.spec.learners[learner], known)["version"]
        inputs = (self.benchmark.name, settings, known.data, known.benchmark_code, version)
        run = (method.name, method.code_digests, values, experiment.seed, experiment.split)
        return hashlib.sha256(repr((inputs, run, *{experiment.score} - {"adapted"})).encode()).hexdigest()[:24]

    def _code_of(self, label: str) -> list[str]:
        """With the files that its network reads. One that a learner names may be its log, which changes as it runs."""
        method, fixed = self.methods[label], self.spec.learners[label].fixed
        of_network = {key: fixed.get(key) for key in method.network.settings} if method.network else {}
        return [*method.code_digests.values(), *digests_of_files(of_network, self.spec.base_dir)]

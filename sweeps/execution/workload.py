"""The code and the data that a spec names, loaded once on the driver."""

import hashlib
import math
import time
import uuid
from pathlib import Path

from sweeps.search.cost import Cost
from sweeps.spec import LearnerSpec, Range, Spec, Stage
from sweeps.state import Provenance, commit_of, package_versions
from tacl.benchmarks.base import Split
from tacl.catalog import RESULTS_VERSION
from tacl.core import METRICS, InputError, Values, torch
from tacl.experiment import Experiment, Run

_PROBE_SECONDS = 0.3


class Workload:
    def __init__(self, spec: Spec, profile: str, data_dir: Path | None) -> None:
        self.spec = spec
        self.benchmark = spec.benchmark_choice()
        self.methods = {label: spec.method(learner) for label, learner in spec.learners.items()}
        self.dataset = self.benchmark.load(data_dir)
        self.threads, self.device = math.ceil(spec.resources.cpu), "cuda" if spec.resources.gpu else "cpu"
        problem = self.benchmark.build(0, "test", self.dataset.test)  # as the report will describe it
        self.provenance = Provenance(
            sweep_id=uuid.uuid4().hex[:12],
            profile=profile,
            loss=problem.loss,
            trivial_score=float(problem.trivial_score),
            steps=sum(problem.task_steps),
            data=self.dataset.digest() if self.dataset.test else "",
            data_notes=list(self.dataset.notes),
            benchmark_code=list(self.benchmark.component.code_digests.values()),
            learner_code={label: list(method.code_digests.values()) for label, method in self.methods.items()},
            results_version=RESULTS_VERSION,
            versions=package_versions(),
            commit=commit_of(spec.base_dir),
        )

    @property
    def cost(self) -> Cost:
        return Cost(METRICS[self.provenance.loss], self.provenance.trivial_score)

    def experiment(self, learner: str, stage: Stage, values: Values, seed: int) -> Experiment:
        method = self.methods[learner]
        split: Split = "validation" if stage == "search" else "test"
        return Experiment(
            self.benchmark, method, method.values(values, self.benchmark.name), seed, split, self.spec.options.score
        )

    def fingerprint(self, learner: str, experiment: Experiment) -> str:
        """The same only for runs that compute the same, so that a snapshot is never taken for another run's."""

        def without(added: Values, values: Values) -> Values:
            return {key: value for key, value in values.items() if (key, value) not in added.items()}

        known, method = self.provenance, experiment.method
        settings = without(known.added_benchmark_values, self.benchmark.values)
        values = without(known.added_values.get(learner, {}), experiment.values)
        inputs = (self.benchmark.name, settings, known.data, known.benchmark_code, known.results_version)
        run = (method.name, method.code_digests, values, experiment.seed, experiment.split)
        return hashlib.sha256(repr((inputs, run, *{experiment.score} - {"adapted"})).encode()).hexdigest()[:24]

    def seconds_per_run(self) -> dict[str, float]:
        """Measured on a few steps of each learner, where this machine has the device that the seeds will use."""
        if self.device == "cuda" and not torch.cuda.is_available():
            return {}
        threads, seconds = torch.get_num_threads(), {}
        torch.set_num_threads(self.threads)
        try:
            for label, learner in self.spec.learners.items():
                try:
                    seconds[label] = self._probe(learner)
                except InputError:
                    raise
                except Exception:  # its seeds will report that, with the traceback
                    continue
        finally:
            torch.set_num_threads(threads)
        return seconds

    def _probe(self, learner: LearnerSpec) -> float:
        mild = {key: d.high if isinstance(d, Range) and d.integer else d.ends[0] for key, d in learner.space.items()}
        experiment = self.experiment(learner.label, "search", learner.fixed | mild, seed=0)
        run = Run(experiment, self.dataset.validation, self.device, thorough=False)
        run.advance(0)  # the first step has no context
        run.advance(0)  # and the second pays for what is done once
        start, first = time.perf_counter(), run.step
        run.advance(_PROBE_SECONDS)
        run.learner.is_finite()  # waits for a GPU
        return (time.perf_counter() - start) / max(1, run.step - first) * run.total_steps

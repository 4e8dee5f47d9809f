"""The description of a run, and how its problem, its schedule and its learner are built from that."""

from collections.abc import Sequence
from dataclasses import dataclass

from tacl.benchmarks.base import Arrays, Problem, Split
from tacl.catalog import BenchmarkChoice, Component, Method, MetricChoice
from tacl.core import InputError, Tensor, Values, torch
from tacl.experiment.evaluation_log import ScoreName
from tacl.experiment.schedule import Schedule
from tacl.learners import input_checks, network_checks
from tacl.learners.base import StreamLearner
from tacl.learners.custom_learner import start_arguments
from tacl.learners.weight_checks import check_weights
from tacl.model import Model


@dataclass(frozen=True)
class Experiment:
    """The description of one run, which can be sent to another process.

    Attributes:
        benchmark: The benchmark and its settings.
        method: The learner's components.
        values: All of the method's hyperparameters.
        seed: The seed of the tasks, the stream, the initial weights and the learner.
        split: The held-out data to score on.
        score: The kind of score that the run is judged by.
        metric: How predictions are scored, or None for the default of the benchmark's loss.
    """

    benchmark: BenchmarkChoice
    method: Method
    values: Values
    seed: int
    split: Split
    score: ScoreName = "adapted"
    metric: MetricChoice | None = None

    @property
    def user_components(self) -> list[Component]:
        """The benchmark, the parts of the method and the metric, as far as they are user code."""
        metric = [self.metric.component] if self.metric else []
        return [part for part in (self.benchmark.component, *self.method.parts, *metric) if part.is_user_code]

    def build_problem(self, data: Arrays, device: str) -> Problem:
        """Return the network and the tasks on `device`, with the chosen metric."""
        problem = self.benchmark.build(self.seed, self.split, data)
        if self.metric:
            problem = self.metric.applied_to(problem)
        return problem.to(torch.device(device))

    def build_schedule(self, problem: Problem) -> Schedule:
        """Return the run's schedule, after checking that it suits the learner and the kind of score."""
        method, score = self.method, self.score
        traits = method.traits
        schedule = Schedule.of(problem, self.benchmark.stream_setting("schedule"), self.seed)
        if not problem.has_tasks and (traits.shuffled or score in ("unadapted", "anytime")):
            cause = method.name if traits.shuffled else f"`score: {score}`"
            raise InputError(f"{cause} needs tasks, and this data has none. Remove it, or name a `task` or `scenario`.")
        if traits.uses_task_id and any(len(segment.examples) > 1 for segment in schedule.segments):
            raise InputError(
                f"{method.name} is given the task id of each batch, but a {schedule.kind} schedule mixes tasks in a "
                "batch. Remove that learner, or use blocks or recurring."
            )
        return schedule.shuffled(self.seed) if traits.shuffled else schedule

    def start_learner(self, problem: Problem, head_outputs: Sequence[range | None]) -> StreamLearner:
        """Return a learner for `problem` that has seen no data. Only the oracle reads the outputs of its heads."""
        x, y = problem.tasks[0].train.take(slice(2))
        model = self._build_model(problem, x, y)
        arguments = start_arguments(self.method.custom.type, model.network, x) if self.method.custom else None
        return self.method.start(model, self.values, self.seed, head_outputs, arguments)

    def _build_model(self, problem: Problem, x: Tensor, y: Tensor) -> Model:
        """Return the model to train, checked on the examples `(x, y)` wherever its network might not fit the data."""
        method, loss = self.method, problem.loss
        is_custom_benchmark = self.benchmark.component.is_user_code
        network = problem.network
        if method.network:
            # The method's network replaces the benchmark's, and needs as many outputs. A built-in benchmark's network
            # takes floats, even if the data holds indices.
            inputs = x if is_custom_benchmark else x.float()
            replaced = network_checks.trace_model(network, loss, inputs, self.seed)
            outputs = network_checks.probe(replaced, inputs).shape[1]
            network = method.build_network(self.values, tuple(x.shape[1:]), outputs, self.seed).to(x.device)

        # A built-in network fits built-in floating-point data, and a custom learner may use its network in any way.
        is_known_to_fit = not method.network and not is_custom_benchmark and x.is_floating_point()
        if is_known_to_fit or method.custom:
            network_checks.initialize_lazy_layers(network, x, self.seed)
            return Model(network, loss)
        model = network_checks.trace_model(network, loss, x, self.seed)
        output_shape = tuple(network_checks.probe(model, x).shape)
        input_checks.as_targets(model, y, output_shape)  # raises if the targets don't fit the outputs
        for in_training in (False, True):
            check_weights(model, x, in_training=in_training)
        return model

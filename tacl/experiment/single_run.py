"""One learner on one seed of a benchmark, from the first batch to its result."""

import math
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tacl.benchmarks.base import Arrays, Split
from tacl.catalog import BenchmarkChoice, Method
from tacl.catalog.learner_file import serialize
from tacl.core import InputError, Values, saving, torch
from tacl.experiment import summaries
from tacl.experiment.evaluation import Evaluator, Score, finite_or_none
from tacl.experiment.evaluation_log import EvaluationLog, ScoreName
from tacl.experiment.result import Result
from tacl.experiment.schedule import Schedule
from tacl.experiment.stream import stream
from tacl.learners import input_checks, network_checks
from tacl.learners.online import OnlineLearner
from tacl.model import Model

# Looking at a GPU's numbers makes the host wait for it, so there it is done now and then.
_GPU_STEPS_PER_CHECK = 50
# A shorter run would spend more time on compiling than it saves, even where others follow it in a sweep.
_STEPS_WORTH_COMPILING = 100


@dataclass(frozen=True)
class Experiment:
    benchmark: BenchmarkChoice
    method: Method
    values: Values
    seed: int
    split: Split
    score: ScoreName = "adapted"


class Run:
    """One that is not `thorough` serves a search, and leaves out the evaluations that only a report reads.

    `pulse` is called after each step, and after each pass of an evaluation.
    """

    def __init__(
        self,
        experiment: Experiment,
        data: Arrays,
        device: str = "cpu",
        full_evaluation: bool = True,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        self.experiment, self._heartbeat = experiment, heartbeat
        self.seed, method, benchmark = experiment.seed, experiment.method, experiment.benchmark
        self.problem = problem = benchmark.build(self.seed, experiment.split, data).to(torch.device(device))
        self.metric, self.schedule = problem.metric, self._schedule()
        task_outputs = [task.outputs for task in problem.tasks]
        self.learner = method.start(self._model(device), experiment.values, self.seed, task_outputs)
        self.total_steps = self.schedule.steps
        if isinstance(self.learner, OnlineLearner) and self.total_steps >= _STEPS_WORTH_COMPILING:
            self.learner.compiled_batch_sizes = {problem.batch_size}
        self.evaluator = Evaluator(
            problem, self.seed, benchmark.stream_setting("context_size") or problem.batch_size, heartbeat
        )
        self.log = EvaluationLog(experiment.score, full_evaluation, self.evaluator, self.schedule)
        self.online_scores = torch.zeros(self.total_steps, device=device)
        self.step = 0
        self.diverged = False
        self._stream = stream(problem, self.schedule, self.seed)
        self._evaluation_points = [step for step, _ in self.schedule.evaluation_points] if problem.iterations else []
        self._steps_per_check = 1 if device == "cpu" else _GPU_STEPS_PER_CHECK

    @property
    def finished(self) -> bool:
        return self.diverged or self.step == self.total_steps

    def advance(self, seconds: float = math.inf) -> None:
        """Stream batches until the end, or until `seconds` have passed. Takes at least one step."""
        deadline = time.perf_counter() + seconds
        if self.step == 0 and self._evaluation_points:
            self.log.before_the_stream(self.learner)
        while not self.finished:
            task, batch = next(self._stream)
            self.learner = self.learner.for_task(task)
            if self.log.needs_online:
                self.online_scores[self.step] = self.metric.score(self.learner.predict(batch.x), batch.y)
            self.learner.learn(batch)
            self.step += 1
            self._heartbeat()
            due = range(
                bisect_left(self._evaluation_points, self.step), bisect_right(self._evaluation_points, self.step)
            )
            if self.step % self._steps_per_check == 0 or due or self.finished:
                self.diverged = not self.learner.is_finite()
            for checkpoint in () if self.diverged else due:
                self.log.at_evaluation_point(self.learner, checkpoint)
            if time.perf_counter() >= deadline:
                return

    def result(self) -> Result:
        """Of the finished run. A thorough one on test data also gets what only the figures need."""
        problem, log = self.problem, self.log
        online = self.online_scores[: self.step if log.needs_online else 0].double().cpu().numpy()
        steps, thinned = summaries.thinned(np.where(np.isfinite(online), online, np.nan))
        curve, scores = [finite_or_none(value) for value in thinned], log.scores
        value = math.nan if self.diverged else log.means(online)[log.name] if problem.iterations else self._last(online)
        if self.metric.has_diverged(value):
            before_the_end = [row for row in scores if row.moment == "learned"]
            return Result("diverged", float(problem.trivial_score), self.step, before_the_end, {}, steps, curve)
        for_figures = log.full_evaluation and self.experiment.split == "test" and problem.iterations is not None
        replay = self.evaluator.relearning_curve(self.learner) if for_figures else []
        fits = self.evaluator.fits(self.learner, log.adapted) if for_figures else []
        summary = summaries.of_run(log, online, np.array(replay, dtype=float))
        scores = scores if problem.iterations else [Score(0, "online", True, value)]
        matrix = log.matrix if len(log.matrix) > len(problem.tasks) else []
        return Result("ok", value, self.step, scores, summary, steps, curve, replay, fits, matrix)

    def checkpoint(self, environment: str = "") -> bytes | None:
        """All that `restore` needs to go on bit for bit. A user's whole learner has no such form."""
        if not isinstance(self.learner, OnlineLearner):
            return None
        header = {"step": self.step, "scores": self.log.scores, "matrix": self.log.matrix, "environment": environment}
        return saving.pack("snapshot", header, self.learner.tensors() | {"online_scores": self.online_scores})

    def restore(self, snapshot: bytes) -> str:
        """Resume from a checkpoint, and return the `environment` label that it was written with."""
        assert isinstance(self.learner, OnlineLearner)
        header, tensors = saving.unpack("snapshot", snapshot, "The snapshot")
        self.learner.restore(tensors)
        self.online_scores.copy_(tensors["online_scores"])
        self.step, self.log.scores = header["step"], [Score(*row) for row in header["scores"]]
        self.log.matrix = header.get("matrix", [])
        self._stream = stream(self.problem, self.schedule, self.seed, self.step)
        return str(header.get("environment", ""))

    def saved_learner(self, raw_form: Values | None = None) -> bytes | None:
        """The file for `tacl.Learner.load`, for the learners that it can load."""
        if not isinstance(self.learner, OnlineLearner) or not self.experiment.method.can_be_saved:
            return None
        return serialize(
            self.learner,
            self.experiment.method,
            self.experiment.values,
            dict.fromkeys(self.learner.compiled_batch_sizes, self.step),
            raw_form and raw_form | self.problem.last_task_form(),
        )

    def _schedule(self) -> Schedule:
        experiment, traits = self.experiment, self.experiment.method.traits
        schedule = Schedule.of(self.problem, experiment.benchmark.stream_setting("schedule"), self.seed)
        if self.problem.iterations is None and (traits.shuffled or experiment.score in ("unadapted", "anytime")):
            culprit = experiment.method.name if traits.shuffled else f"`score: {experiment.score}`"
            raise InputError(
                f"{culprit} needs tasks, and this data has none. Remove it, or name a `task` or `scenario`."
            )
        if traits.uses_task_id and any(len(segment.examples) > 1 for segment in schedule.segments):
            raise InputError(
                f"{experiment.method.name} is told each batch's task, and a {schedule.kind} schedule mixes tasks in a "
                "batch. Remove that learner, or use blocks or recurring."
            )
        return schedule.shuffled(self.seed) if traits.shuffled else schedule

    def _model(self, device: str) -> Model:
        method, network, loss = self.experiment.method, self.problem.network, self.problem.loss
        x, y = self.problem.tasks[0].train.take(slice(2))
        is_own = self.experiment.benchmark.component.is_user_code
        if method.network:
            usual_x = x if is_own else x.float()
            outputs = network_checks.probe(network_checks.fitted(network, loss, usual_x, self.seed), usual_x).shape[1]
            network = method.build_network(self.experiment.values, tuple(x.shape[1:]), outputs, self.seed).to(device)
        if method.custom or not (method.network or is_own or not x.is_floating_point()):
            return Model(network_checks.sized(network, x, self.seed), loss)
        model = network_checks.fitted(network, loss, x, self.seed)
        input_checks.as_targets(model, y, tuple(network_checks.probe(model, x).shape))
        return model

    def _last(self, online: np.ndarray) -> float:
        """The online score on the last part of a stream with no tasks, by example."""
        rows = len(self.problem.tasks[-1].train.y)
        sizes = np.diff([*range(0, rows, self.problem.batch_size), rows])
        return float(np.average(online[-len(sizes) :], weights=sizes))

"""One run: a learner on one seed of a benchmark, from the first batch to the result."""

import math
import time
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from tacl.benchmarks.base import Arrays
from tacl.core import InputError, Values, saving
from tacl.core.metrics import CustomMetric
from tacl.core.step_path import StepPath
from tacl.experiment import costs, saved_state, summaries
from tacl.experiment.diagnostics import DiagnosticsLog
from tacl.experiment.divergence import STEPS_PER_GPU_CHECK, Divergence, DivergenceTracer
from tacl.experiment.evaluation import Evaluator, Score, finite_or_none
from tacl.experiment.evaluation_log import EvaluationLog
from tacl.experiment.online_scores import OnlineScores
from tacl.experiment.pretraining import Pretraining
from tacl.experiment.result import Result
from tacl.experiment.setup import Experiment
from tacl.experiment.stream import held_out_stream, stream
from tacl.learners.base import StreamLearner
from tacl.learners.online import OnlineLearner
from tacl.model import Batch

# A shorter run would spend more time on compiling than it saves, even if later runs of a sweep reuse the result.
_MIN_STEPS_TO_COMPILE = 100
_DIAGNOSTIC_SAMPLES = 100  # at most, in a run with full evaluation
_DIAGNOSTIC_SAMPLES_IN_SEARCH = 10


class Run:
    """An experiment in progress. Call `advance` until `finished` is true, and then `result`.

    Args:
        experiment: What to run.
        data: The benchmark's arrays for the experiment's split.
        device: The torch device to run on.
        full_evaluation: Whether to make the evaluations that only a report reads. A search leaves them out.
        heartbeat: Called after each step, and after each forward pass of an evaluation.

    Attributes:
        step: The number of batches of the stream that have been learned. During pretraining it is negative.
        total_steps: The length of the stream, without pretraining.
        warnings: What has gone wrong without affecting the score, each worded to follow the learner's name.

    Raises:
        InputError: If the learner, the schedule, the kind of score, the metric or the network does not fit the data.
    """

    def __init__(
        self,
        experiment: Experiment,
        data: Arrays,
        device: str = "cpu",
        full_evaluation: bool = True,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        self.experiment = experiment
        self.seed = experiment.seed
        self.problem = problem = experiment.build_problem(data, device)
        self.metric = problem.metric
        self.schedule = experiment.build_schedule(problem)
        self.total_steps = self.schedule.steps
        benchmark = experiment.benchmark
        spare_tasks = benchmark.spare_tasks(self.seed, experiment.split, data)
        self.pretraining = Pretraining(problem, spare_tasks, benchmark.stream_setting("pretrain"), self.seed, device)

        self.learner = experiment.start_learner(problem, self.pretraining.head_outputs)
        if isinstance(self.learner, OnlineLearner) and self.all_steps >= _MIN_STEPS_TO_COMPILE:
            self.learner.compiled_batch_sizes = {problem.batch_size}
        self._initial_learner = self.learner.clone()
        self._initial_user_state = self.learner.user_state.snapshot()

        context_size = benchmark.stream_setting("context_size") or problem.batch_size
        self.evaluator = Evaluator(problem, self.seed, context_size, heartbeat)
        self.warnings: list[str] = []
        self._saver = saved_state.LearnerSaver(experiment, self._initial_user_state, self.warnings.append)
        self._device = device
        self._full_evaluation = full_evaluation
        self._heartbeat = heartbeat
        # A stream with tasks repeats its training examples, so its online score is of held-out ones instead.
        self._online_is_held_out = self.problem.has_tasks
        self._evaluation_steps = [point.step for point in self.schedule.evaluation_points] if problem.has_tasks else []
        self._steps_per_check = 1 if device == "cpu" else STEPS_PER_GPU_CHECK
        self._start()

    @property
    def finished(self) -> bool:
        """Whether the stream has ended or the learner has diverged."""
        return self.diverged or self.step == self.total_steps

    @property
    def all_steps(self) -> int:
        """The number of steps of pretraining and of the stream together."""
        return self.pretraining.steps + self.total_steps

    @property
    def steps_done(self) -> int:
        """How many of `all_steps` have been taken."""
        return self.pretraining.steps + self.step

    def advance(self, seconds: float = math.inf) -> None:
        """Train and evaluate until the run is finished or `seconds` have passed, but for at least one step."""
        deadline = time.perf_counter() + seconds
        while not self.finished:
            if self.step == 0 and self._evaluation_steps:
                self.log.evaluate_before_stream(self.learner)
            batch = self._take_step()
            self._heartbeat()
            if self._due_evaluations and self.learner.user_state and not self.diverged:
                # Before any score is recorded, make sure that the predictions so far have left no change behind.
                with self.learner.user_state.watching(self.steps_done, undo=True):
                    self.learner.preview(batch.x)
            if self.learner.user_state.may_have_kept_a_change:
                self._start_over()
            elif not self.diverged:
                self._after_step()
            if time.perf_counter() >= deadline:
                return

    def batches_from(self, step: int) -> Iterator[tuple[int, Batch]]:
        """Yield `(task, batch)` for each step after `step`, through the rest of pretraining and the stream."""
        return chain(self.pretraining.batches(step), stream(self.problem, self.schedule, self.seed, max(0, step)))

    def result(self) -> Result:
        """Return the result of the finished run.

        With full evaluation on test data, this also measures the relearning curve and the fits for a report's figures.
        """
        log = self.log
        scored_steps = max(0, self.step) if log.needs_online else 0
        online, curve = self.online.for_mean(scored_steps), self.online.for_curve(scored_steps)
        curve_steps, curve_means = summaries.downsample(np.where(np.isfinite(curve), curve, np.nan))
        score_name = log.name if self.problem.has_tasks else "online"
        score = math.nan if self.diverged else log.means(online)[score_name]
        so_far = Result(
            status="diverged",
            score=self.metric.baseline,
            steps=max(0, self.step),
            scores=[row for row in log.scores if row.moment == "learned"],
            online_steps=curve_steps,
            online=[finite_or_none(mean) for mean in curve_means],
            online_is_held_out=self._online_is_held_out,
            seconds_per_step=self.timer.mean and float(f"{self.timer.mean:.4g}"),
            step_path=max(self._steps_by_path, key=self._steps_by_path.__getitem__, default=None),
            diagnostic_steps=self.diagnostics.steps,
            diagnostics=self.diagnostics.curves,
        )
        if self.online.error:
            self.warnings.append(f"Its online scores are left out where the metric fails. {self.online.error}")
        if self.metric.has_diverged(score):
            return replace(so_far, divergence=self._divergence(online, is_online=score_name == "online"))

        for_figures = log.full_evaluation and self.experiment.split == "test" and self.problem.has_tasks
        relearning = self.evaluator.relearning_curve(self.learner) if for_figures else []
        return replace(
            so_far,
            status="ok",
            score=score,
            scores=log.scores if self.problem.has_tasks else [Score(0, "online", True, score)],
            summaries=summaries.summarize(log, online, np.array(relearning, dtype=float)),
            replay=relearning,
            fits=self.evaluator.fits(self.learner, log.adapted) if for_figures else [],
            matrix=log.matrix if log.has_full_matrix else [],
            state_bytes=costs.state_bytes(self.learner, self._initial_user_state),
        )

    def checkpoint(self, environment: str = "", input_files: Iterable[Path] = ()) -> bytes | None:
        """Return a checkpoint from which `restore` resumes bit for bit, or None if none would.

        Args:
            environment: A label to store with the checkpoint, which `restore` returns.
            input_files: The files that the run has read. The checkpoint is valid only while they stay the same.
        """
        tensors = self._saver.tensors(self.learner)
        if tensors is None:
            return None
        header = {
            "step": self.step,
            "scores": self.log.scores,
            "matrix": self.log.matrix,
            "environment": environment,
            "input_files": saved_state.file_states(input_files),
            "online_is_held_out": self._online_is_held_out,
            "diagnostics": [self.diagnostics.steps, self.diagnostics.curves],
            "timer": [self.timer.steps, self.timer.seconds],
        }
        return saving.pack("snapshot", header, tensors | self.online.tensors())

    def restore(self, checkpoint: bytes) -> str:
        """Resume from a checkpoint, and return the `environment` label that it was written with.

        Raises:
            InputError: If the checkpoint is damaged, or one of its input files has changed.
        """
        header, tensors = saving.unpack("snapshot", checkpoint, "The checkpoint")
        saved_state.check_unchanged(header["input_files"])
        self.learner.restore(tensors)
        self.online.restore(tensors)
        self.log.scores = [Score(*row) for row in header["scores"]]
        self.log.matrix = list(header["matrix"])
        # Release 0.1.0 scored the training batches, and a run that resumes from its checkpoint keeps doing so.
        self._online_is_held_out = header["online_is_held_out"]
        steps, curves = header["diagnostics"]
        self.diagnostics.steps, self.diagnostics.curves = list(steps), dict(curves)
        self.timer.steps, self.timer.seconds = header["timer"]
        self._go_to(header["step"])
        return str(header["environment"])

    def saved_learner(self, raw_form: Values | None = None) -> bytes | None:
        """Return the learner as a file for `tacl.Learner.load`, or None if that can't load this learner.

        Args:
            raw_form: How the dataset's raw rows were scaled and encoded, which `Learner.raw` needs.
        """
        return self._saver.file(self.learner, raw_form and raw_form | self.problem.last_task_form())

    @property
    def _due_evaluations(self) -> range:
        """The evaluation points at the present step. Several can fall on the same one."""
        return range(bisect_left(self._evaluation_steps, self.step), bisect_right(self._evaluation_steps, self.step))

    def _start(self) -> None:
        """Go to the first step, with no scores."""
        self.log = EvaluationLog(self.experiment.score, self._full_evaluation, self.evaluator, self.schedule)
        self.online = OnlineScores.of(self.problem, self._device)
        samples = _DIAGNOSTIC_SAMPLES if self._full_evaluation else _DIAGNOSTIC_SAMPLES_IN_SEARCH
        self.diagnostics = DiagnosticsLog(self.all_steps, self.total_steps, samples, self.warnings.append)
        self.timer = costs.StepTimer.for_run(self.all_steps)
        self._steps_by_path: Counter[StepPath] = Counter()
        self.diverged = False
        self._go_to(-self.pretraining.steps)

    def _start_over(self) -> None:
        """Repeat the run of user code whose predictions turned out to change it. All of them are watched this time."""
        self.learner = self._restarted_learner()
        self.learner.user_state.may_have_kept_a_change = False
        self._start()

    def _restarted_learner(self) -> StreamLearner:
        """Return the learner from before the first step. This takes the objects of user code back there too."""
        self._initial_user_state.restore()
        return self._initial_learner.clone()

    def _go_to(self, step: int) -> None:
        """Make the streams continue from `step`."""
        self.step = step
        self._stream = self.batches_from(step)
        self._held_out_stream = held_out_stream(self.problem, self.schedule, self.seed, max(0, step))
        self._tracer = DivergenceTracer(
            self.problem, -self.pretraining.steps, self._restarted_learner, self.batches_from, self._heartbeat
        )
        self._tracer.note(step, self.learner)

    def _take_step(self) -> Batch:
        """Predict, learn from the next batch and check for divergence. Return that batch."""
        task, batch = next(self._stream)
        is_scored = self.step >= 0 and self.log.needs_online
        x, y = next(self._held_out_stream) if is_scored and self._online_is_held_out else batch
        self.learner = self.learner.for_task(task)

        started = time.perf_counter()
        predict = self.learner.preview if self._online_is_held_out else self.learner.predict
        outputs = predict(x) if is_scored else None
        if outputs is not None:
            self.evaluator.check_outputs(outputs, y)
        self.learner.learn(batch, self.diagnostics.log_for(self.step + 1))
        self.step += 1
        if self.step % self._steps_per_check == 0 or self._due_evaluations or self.finished:
            self.diverged = not self.learner.is_finite()
        self.timer.add(time.perf_counter() - started)
        if path := self.learner.path_log.latest:
            self._steps_by_path[path] += 1
        self.warnings += self.learner.path_log.take_fallbacks()

        if outputs is not None:
            self.online.add(self.step - 1, outputs, y)
        return batch

    def _after_step(self) -> None:
        """Take the measurements that are due after a step that has not diverged."""
        if self.diagnostics.is_due:
            self.diagnostics.sample(self.step, self.learner, self.timer.mean or self.timer.latest)
        if self.step == 0:
            self.learner.end_pretraining()
        self._tracer.note(self.step, self.learner)
        for index in self._due_evaluations:
            self.log.evaluate_at_point(self.learner, index)

    def _divergence(self, online: np.ndarray, is_online: bool) -> Divergence:
        """Return where a run with no usable score began to diverge. Raise an InputError if the metric is to blame."""
        may_be_the_metric = isinstance(self.metric, CustomMetric) and not self.diverged
        if may_be_the_metric and self.evaluator.predicts_finitely(self.learner):
            raise InputError(
                f"The metric {self.metric.name} gave no finite score, although the predictions are finite. It must be "
                f"defined on each task, even one with a single class. {self.online.error}".rstrip()
            )
        # Tracing calls user code in a state that it may not expect, and the run has diverged whatever comes of that.
        with suppress(Exception):
            if not self.diverged:
                return self._tracer.trace_score(self.learner, self.step, online, is_online)
            loss_before = self.online.last_finite_loss() if self._steps_per_check == 1 else None
            return self._tracer.trace_overflow(self.learner, self.step, loss_before)
        return Divergence("overflow" if self.diverged else "evaluation", self.step, "the learner's state")

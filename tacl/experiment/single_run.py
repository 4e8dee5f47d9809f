"""One learner on one seed of a benchmark, from the first batch to its result."""

import math
import time
from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, islice

import numpy as np

from tacl.benchmarks.base import Arrays, Split
from tacl.catalog import BenchmarkChoice, Method
from tacl.catalog.learner_file import serialize
from tacl.core import METRICS, Model, Values, saving, score, torch
from tacl.experiment import evaluation, summaries
from tacl.experiment.evaluation import Score, finite_or_none
from tacl.experiment.result import Result
from tacl.experiment.stream import batches
from tacl.learners import input_checks
from tacl.learners.online import Online

# Looking at a GPU's numbers makes the host wait for it, so there it is done now and then.
_GPU_STEPS_PER_CHECK = 50
# A shorter run would spend more time on compiling than it saves, even where others follow it in a sweep.
_STEPS_WORTH_COMPILING = 100
# An MSE this many times the trivial one has blown up, even if it is still finite.
BLOWN_UP = 10


@dataclass(frozen=True)
class Experiment:
    benchmark: BenchmarkChoice
    method: Method
    values: Values
    seed: int
    split: Split


class Run:
    def __init__(self, experiment: Experiment, data: Arrays, device: str = "cpu") -> None:
        self.experiment = experiment
        self.seed, method = experiment.seed, experiment.method
        self.problem = experiment.benchmark.build(self.seed, experiment.split, data).to(torch.device(device))
        self.metric = METRICS[self.problem.loss]
        task_outputs = [task.outputs for task in self.problem.tasks]
        self.learner = method.start(self._model(device), experiment.values, self.seed, task_outputs)
        self.starts = [0, *accumulate(self.problem.task_steps)]
        self.total_steps = self.starts[-1]
        if isinstance(self.learner, Online) and self.total_steps >= _STEPS_WORTH_COMPILING:
            self.learner.usual_sizes = {self.problem.batch_size}
        self.online_scores = torch.zeros(self.total_steps, device=device)
        self.scores: list[Score] = []
        self.step = 0
        self.diverged = False
        self._steps_per_check = 1 if device == "cpu" else _GPU_STEPS_PER_CHECK

    @property
    def finished(self) -> bool:
        return self.diverged or self.step == self.total_steps

    def advance(self, seconds: float = math.inf) -> None:
        """Stream batches until the end, or until `seconds` have passed. Takes at least one step."""
        deadline = time.perf_counter() + seconds
        while not self.finished:
            task = bisect_right(self.starts, self.step) - 1
            end = self.starts[task + 1]
            self.learner = self.learner.told(task)
            for batch in islice(batches(self.problem, task, self.seed, self.step - self.starts[task]), end - self.step):
                self.online_scores[self.step] = score(self.problem.loss, self.learner.predict(batch.x), batch.y)
                self.learner.learn(batch)
                self.step += 1
                if (self.step % self._steps_per_check == 0 or self.step == end) and not self.learner.is_finite():
                    self.diverged = True
                elif self.step == end and self.problem.iterations:
                    self.scores += evaluation.score_task(self.learner, self.problem, task, "learned", self.seed)
                if self.diverged or time.perf_counter() >= deadline:
                    return

    def result(self, for_figures: bool = True) -> Result:
        """Evaluate the finished run. Runs on test data also get what only the figures need."""
        problem, learner = self.problem, self.learner
        online = self.online_scores[: self.step].double().cpu().numpy()
        steps, thinned = summaries.thinned(np.where(np.isfinite(online), online, np.nan))
        curve = [finite_or_none(value) for value in thinned]
        final = [] if self.diverged else self._final_scores(online)
        adapted = np.array([row.score for row in final if row.adapted], dtype=float)
        ceiling = BLOWN_UP * problem.trivial_score if problem.loss == "mse" else math.inf
        if self.diverged or not adapted.mean() <= ceiling:
            return Result("diverged", float(problem.trivial_score), self.step, self.scores, {}, steps, curve)
        for_figures &= self.experiment.split == "test" and problem.iterations is not None
        replay = evaluation.replay(learner, problem, self.seed) if for_figures else []
        fits = evaluation.fits(learner, problem, self.seed) if for_figures else []
        scores = self.scores + final
        summary = summaries.of_run(problem, scores, online, np.array(replay, dtype=float))
        return Result("ok", float(adapted.mean()), self.step, scores, summary, steps, curve, replay, fits)

    def snapshot(self) -> bytes | None:
        """All that `restore` needs to go on bit for bit. A user's whole learner has no such form."""
        if not isinstance(self.learner, Online):
            return None
        header = {"step": self.step, "scores": self.scores}
        return saving.pack("snapshot", header, self.learner.tensors() | {"online_scores": self.online_scores})

    def restore(self, snapshot: bytes) -> None:
        assert isinstance(self.learner, Online)
        header, tensors = saving.unpack("snapshot", snapshot, "The snapshot")
        self.learner.restore(tensors)
        self.online_scores.copy_(tensors["online_scores"])
        self.step, self.scores = header["step"], [Score(*row) for row in header["scores"]]

    def saved_learner(self) -> bytes | None:
        """The file for `tacl.Learner.load`, for the learners that it can load."""
        if not isinstance(self.learner, Online) or self.learner.traits.told_task:
            return None
        return serialize(
            self.learner,
            self.experiment.method,
            self.experiment.values,
            dict.fromkeys(self.learner.usual_sizes, self.step),
        )

    def _model(self, device: str) -> Model:
        method, model = self.experiment.method, Model(self.problem.network, self.problem.loss)
        x = self.problem.tasks[0].train.x[:2]
        if method.network:
            outputs = model(model.initial, x).shape[1]
            network = method.build_network(self.experiment.values, tuple(x.shape[1:]), outputs, self.seed)
            model = Model(network.to(device), self.problem.loss)
        if not method.whole and (method.network or self.experiment.benchmark.component.code_digests):
            input_checks.refuse_stateful_layers(model.network)
            input_checks.as_targets(model, self.problem.tasks[0].train.y[:2], tuple(input_checks.probe(model, x).shape))
        return model

    def _final_scores(self, online: np.ndarray) -> list[Score]:
        problem = self.problem
        if problem.iterations is not None:
            tasks = range(len(problem.tasks))
            return [row for t in tasks for row in evaluation.score_task(self.learner, problem, t, "end", self.seed)]
        rows = len(problem.tasks[-1].train.y)
        sizes = np.diff([*range(0, rows, problem.batch_size), rows])
        return [Score(0, "online", True, finite_or_none(float(np.average(online[self.starts[-2] :], weights=sizes))))]

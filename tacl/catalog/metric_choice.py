"""The metric that `metric:` names, and its baseline on a problem."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from tacl.benchmarks.base import Problem, Task
from tacl.catalog.component import Component
from tacl.catalog.saved_code import NO_SAVED_CODE, SavedCode
from tacl.core import InputError, Metric, Tensor, check_values, torch
from tacl.core.losses import PROBLEM_KINDS
from tacl.core.metrics import METRICS, METRICS_BY_LOSS, BalancedAccuracy, CustomMetric, default_metric_name
from tacl.randomness import seeded_globally


@dataclass(frozen=True)
class MetricChoice:
    """A built-in or custom metric, in a form that can be sent to a worker."""

    component: Component

    @classmethod
    def named(cls, name: str, folder: Path = Path(), saved: SavedCode = NO_SAVED_CODE) -> MetricChoice:
        """Return the metric that `name` means. User code is read from `folder`, or else from its `saved` copy."""
        component = Component.named(name.strip(), "metric", METRICS, folder, saved).require("metric", "score")
        if not isinstance(getattr(component.type, "higher_is_better", None), bool):
            raise InputError(f"{name} doesn't say which scores are better. Give it `higher_is_better = True` or False.")
        return cls(component)

    def applied_to(self, problem: Problem) -> Problem:
        """Return `problem` as scored by this metric."""
        return replace(problem, chosen_metric=self.for_problem(problem))

    def for_problem(self, problem: Problem) -> Metric:
        """Return the metric with its baseline on `problem`, or raise an InputError if it is for another loss."""
        name = self.component.name
        if self.component.is_user_code:
            return _with_constant_baseline(self._custom_metric(), problem)
        suitable = METRICS_BY_LOSS[problem.loss]
        if name not in suitable:
            kind = PROBLEM_KINDS[problem.loss]
            raise InputError(
                f"`metric: {name}` can't score this problem, which is a {kind}. Use {' or '.join(suitable)}."
            )
        if name == default_metric_name(problem.loss):
            return problem.metric
        if suitable[name] is BalancedAccuracy:
            return BalancedAccuracy(baseline=1 / len(problem.class_counts()))
        # An error needs a baseline above 0, even if the targets are constant.
        metric = _with_constant_baseline(suitable[name](baseline=0), problem)
        return replace(metric, baseline=metric.baseline or 1)

    def _custom_metric(self) -> CustomMetric:
        with seeded_globally("metric"):
            scorer = self.component.make(check_values(self.component.settings, {}))
        name = getattr(scorer, "name", type(scorer).__name__)
        return CustomMetric(0, " ".join(str(name).split()), scorer.higher_is_better, scorer)


def _with_constant_baseline(metric: Metric, problem: Problem) -> Metric:
    """Return `metric` with the mean score of a constant prediction as its baseline, or 0 if that is undefined."""
    prediction = _constant_prediction(problem)

    def score(task: Task) -> float:
        y = task.held_out.y
        return float(metric.score(prediction.expand(len(y), *prediction.shape), y))

    baseline = fmean(map(score, problem.scored_tasks))
    return replace(metric, baseline=baseline if math.isfinite(baseline) else 0.0)


def _constant_prediction(problem: Problem) -> Tensor:
    """Return the mean of the training targets, or for classification the log of each class's share of them."""
    targets = torch.cat([task.train.y for task in problem.tasks])
    if problem.loss == "mse":
        return targets.mean(0)
    return (problem.class_counts() / len(targets)).log()

"""The no-change baseline of a stream with no tasks, which predicts that each row has the target of the row before it.

Where neighbouring rows are alike, it is hard to beat, so a learner's score means little without it.
"""

from tacl.benchmarks.base import Problem
from tacl.core import torch
from tacl.experiment.evaluation import finite_or_none


def no_change_score(problem: Problem) -> float | None:
    """Return the baseline's score on the rows that a run is scored on, or None if they are not streamed in order."""
    if problem.has_tasks:
        return None
    targets = torch.cat([task.train.y for task in problem.tasks])
    scored_rows = min(len(problem.tasks[-1].train.y), len(targets) - 1)  # The first row has none before it.
    if not scored_rows:
        return None
    predicted = targets[-scored_rows - 1 : -1]
    if problem.loss == "cross_entropy":
        predicted = torch.nn.functional.one_hot(predicted, int(targets.max()) + 1).float()
    return finite_or_none(float(problem.metric.score(predicted, targets[-scored_rows:])))

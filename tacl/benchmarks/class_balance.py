"""Counts the examples of each class, and finds the imbalance that makes accuracy misleading."""

from statistics import fmean, median

import numpy as np

from tacl.benchmarks.base import Dataset, Problem
from tacl.core import counted

_MAX_CLASSES_TO_LIST = 12
_IMBALANCED_RATIO = 4  # of a task's largest class to its smallest


def notes(problem: Problem, dataset: Dataset) -> list[str]:
    """Return a sentence with the number of training examples in each class, or none for a regression.

    Args:
        problem: The problem of the test split.
        dataset: The data that it was built from.
    """
    if problem.loss != "cross_entropy":
        return []
    if dataset.raw_form:  # Its classes have names, and a scenario may have relabelled or repeated them.
        names = dataset.raw_form["classes"]
        counts = np.bincount(dataset.test["y"], minlength=len(names)).tolist()
    else:
        counts = problem.class_counts().tolist()
        names = range(len(counts))
    if len(counts) <= _MAX_CLASSES_TO_LIST:
        listed = "; ".join(f"{name}: {count:,}" for name, count in zip(names, counts, strict=True))
        return [f"Training examples by class: {listed}."]
    fewest = f"{min(counts):,} to " if min(counts) < max(counts) else ""
    return [f"Each of the {len(counts):,} classes has {fewest}{counted(max(counts), 'training example')}."]


def majority_accuracy(problem: Problem) -> float | None:
    """Return the training accuracy of predicting each task's largest class, or None unless most tasks are imbalanced.

    Args:
        problem: Any problem.
    """
    if problem.loss != "cross_entropy":
        return None
    counts_by_task = [task.train.y.unique(return_counts=True)[1].tolist() for task in problem.tasks]
    if median(max(counts) / min(counts) for counts in counts_by_task) < _IMBALANCED_RATIO:
        return None
    return fmean(max(counts) / sum(counts) for counts in counts_by_task)

"""Encoding, splitting and scaling a user's examples. None of it depends on a run's seed."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from tacl.benchmarks.base import Arrays, Split
from tacl.core import InputError, generator, listed, torch

Scaling = Literal["per_feature", "overall", "none"]
Parts: TypeAlias = dict[Split, tuple[np.ndarray, np.ndarray]]  # the rows to train on, and those held out

_MOST_INFERRED_CLASSES, _MOST_CLASSES = 20, 10_000


def targets(y: np.ndarray, problem: str | None) -> tuple[np.ndarray, list[str], str]:
    """Class indices or a column of values, the names of the classes if there are any, and a note for the plan."""
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    is_text = y.dtype.kind in "US"
    levels, indices = np.unique(y, return_inverse=True)
    few_whole_numbers = not is_text and len(levels) <= _MOST_INFERRED_CLASSES and bool((levels % 1 == 0).all())
    chosen = problem or ("classification" if y.ndim == 1 and (is_text or few_whole_numbers) else "regression")
    inferred = "" if problem else " (inferred; `problem` sets it)"
    if len(levels) < 2:
        raise InputError("The target has the same value throughout, so there is nothing to learn. Name another.")
    if chosen == "regression":
        if is_text:
            raise InputError(f"The target holds text, such as {str(levels[0])!r}. Set `problem: classification`.")
        return (
            y.reshape(len(y), -1).astype(np.float64),
            [],
            f"Regression{inferred}; MSE is in units of the target's training variance.",
        )
    if y.ndim > 1 or len(levels) > _MOST_CLASSES:
        raise InputError(f"Classification needs one label for each example, and at most {_MOST_CLASSES:,} classes.")
    names = [str(level) if is_text else f"{level:g}" for level in levels]
    return indices, names, f"Classification{inferred} into {len(names)} classes: {listed(names)}."


def split_within_tasks(
    task: np.ndarray, names: Sequence[str], classes: np.ndarray | None, test_share: float, validation_share: float
) -> Parts:
    """Each task gives the same share to each part, and so, as nearly as it can, does each of its classes."""
    shuffle = torch.randperm(len(task), generator=generator("split")).numpy()
    order = np.lexsort([shuffle, *([] if classes is None else [classes]), task])
    pieces = []
    for name, rows in zip(names, np.split(order, np.cumsum(np.bincount(task))[:-1]), strict=True):
        rest, test = _deal(rows, test_share)
        train, validation = _deal(rest, validation_share)
        if not (len(train) and len(validation) and len(test)):
            fewest = max(math.ceil(1 / test_share), math.ceil(math.ceil(1 / validation_share) / (1 - test_share)))
            raise InputError(
                f"{name!r} has {len(rows)} examples, too few to split into training, validation and test data. "
                f"Give it about {fewest}, or remove it."
            )
        pieces.append((train, validation, rest, test))
    train, validation, rest, test = (np.sort(np.concatenate(part)) for part in zip(*pieces, strict=True))
    return {"validation": (train, validation), "test": (rest, test)}


def _deal(rows: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    dealt = np.diff(np.floor(np.arange(len(rows) + 1) * share + 1e-9)) > 0
    return rows[~dealt], rows[dealt]


def split_in_order(count: int, tuning_share: float) -> Parts:
    first, rest = np.split(np.arange(count), [round(count * tuning_share)])
    if len(first) < 2 or not len(rest):
        raise InputError(f"{count} rows are too few to tune on some and test on the rest. Give more.")
    return {"validation": (first, rest[:0]), "test": (first, rest)}


def arrays(
    x: np.ndarray,
    y: np.ndarray,
    task: np.ndarray | None,
    classes: int,
    train: np.ndarray,
    held_out: np.ndarray,
    scaling: Scaling,
) -> Arrays:
    """What a run on one split gets. Means and spreads come from its training rows alone."""
    result = {"classes": np.array(classes)}
    result["x"], result["held_x"] = _scaled(x[train], x[held_out], scaling)
    result["y"], result["held_y"] = (
        (y[train], y[held_out]) if classes else _scaled(y[train], y[held_out], "per_feature")
    )
    return result if task is None else result | {"task": task[train], "held_task": task[held_out]}


def _scaled(train: np.ndarray, held_out: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(train)
    means = np.sum(train, 0, np.float64, where=known) / np.maximum(known.sum(0), 1)
    train, held_out = (
        np.where(np.isnan(part), means, part) if np.isnan(part).any() else part for part in (train, held_out)
    )
    if scaling != "none":
        axis = 0 if scaling == "per_feature" else None
        mean, spread = train.mean(axis, np.float64), train.std(axis, np.float64)
        spread = np.where(train.max(axis) > train.min(axis), spread, 1)
        train, held_out = (train - mean) / spread, (held_out - mean) / spread
    return train.astype(np.float32), held_out.astype(np.float32)

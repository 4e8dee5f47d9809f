"""Encoding, splitting and scaling a user's examples. None of it depends on a run's seed."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from tacl.benchmarks.base import Split
from tacl.benchmarks.user_data.examples import TRAIN, VALIDATION
from tacl.core import InputError, Values, listed, torch
from tacl.randomness import generator

Scaling = Literal["per_feature", "overall", "none"]
Parts: TypeAlias = dict[Split, tuple[np.ndarray, np.ndarray]]  # the rows to train on, and those held out

_MOST_INFERRED_CLASSES, _MOST_CLASSES = 20, 10_000


def targets(y: np.ndarray, problem: str | None) -> tuple[np.ndarray, list[Any], str]:
    """Class indices or a column of values, the classes if there are any, and a note for the plan."""
    y = y[:, 0] if y.ndim == 2 and y.shape[1] == 1 else y
    y = np.char.decode(y) if y.dtype.kind == "S" else y
    is_text = y.dtype.kind == "U"
    if y.ndim == 2 and not is_text and problem != "regression" and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        indices, classes, described = targets(y.argmax(1), "classification")
        return indices, classes, f"The target is one-hot. {described}"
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
    classes = [int(level) if not is_text and level % 1 == 0 else level for level in levels.tolist()]
    return indices, classes, f"Classification{inferred} into {len(classes)} classes: {listed(list(map(str, classes)))}."


def split_within_tasks(
    task: np.ndarray,
    names: Sequence[str],
    classes: np.ndarray | None,
    test_share: float,
    validation_share: float,
    own: np.ndarray | None,
) -> Parts:
    """Each task gives the same share to each part, and so, as nearly as it can, does each of its classes.

    The parts that `own`, the user's split, has are taken as they are. With no test part, its validation part is that.
    """
    shuffle = torch.randperm(len(task), generator=generator("split")).numpy()
    order = np.lexsort([shuffle, *([] if classes is None else [classes]), task])
    pieces, last = [], TRAIN if own is None else own.max()
    for name, rows in zip(names, np.split(order, np.cumsum(np.bincount(task))[:-1]), strict=True):
        if own is None:
            rest, test = _deal(rows, test_share)
        else:
            rest, test = rows[own[rows] < last], rows[own[rows] == last]
            if not (len(rest) and len(test)):
                raise InputError(
                    f"{name!r} has no {'test' if len(rest) else 'training'} examples in your split. Give it some."
                )
        train, validation = _deal(rest, validation_share)
        if own is not None and (given := own[rest] == VALIDATION).any():
            train, validation = rest[~given], rest[given]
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


def repeated_rows(x: np.ndarray, y: np.ndarray, train: np.ndarray, held_out: np.ndarray) -> int:
    """How many of the held-out examples also stand among those for training."""
    seen = {hash((x[row].tobytes(), y[row].tobytes())) for row in train}
    return sum(hash((x[row].tobytes(), y[row].tobytes())) in seen for row in held_out)


def fitted_scale(train: np.ndarray, scaling: Scaling) -> Values:
    """From the training rows alone: what fills a gap, and the mean and spread to standardise by."""
    known = ~np.isnan(train)
    fill = np.sum(train, 0, np.float64, where=known) / np.maximum(known.sum(0), 1)
    if scaling == "none":
        return {"fill": fill, "mean": 0, "spread": 1}
    train, axis = train if known.all() else np.where(known, train, fill), 0 if scaling == "per_feature" else None
    spread = np.where(train.max(axis) > train.min(axis), train.std(axis, np.float64), 1)
    return {"fill": fill, "mean": train.mean(axis, np.float64), "spread": spread}


def scaled(rows: np.ndarray, scale: Values) -> np.ndarray:
    rows = np.where(gaps, scale["fill"], rows) if (gaps := np.isnan(rows)).any() else rows
    standardised: np.ndarray = (rows - scale["mean"]) / scale["spread"]
    return standardised.astype(np.float32)

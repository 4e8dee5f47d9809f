"""Encodes the targets of the user's examples, and splits their rows. Nothing here depends on a seed."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tacl.benchmarks.base import Split
from tacl.benchmarks.user_data.examples import TRAIN, VALIDATION, ProblemKind
from tacl.core import InputError, listed, torch
from tacl.randomness import generator

_MAX_INFERRED_CLASSES = 20
_MAX_CLASSES = 10_000
_ROUNDING_TOLERANCE = 1e-9
_MULTI_LABEL = "y is multi-label: a row can have several tags, and a classifier predicts just one class."


class Targets(NamedTuple):
    """Encoded targets."""

    y: np.ndarray  # class indices of shape [examples], or values of shape [examples, outputs]
    classes: list[Any]  # the original label of each class index; empty for regression
    note: str  # describes the encoding, for the plan
    warnings: tuple[str, ...] = ()


class Rows(NamedTuple):
    """The row indices of one split."""

    train: np.ndarray
    held_out: np.ndarray


RowsBySplit: TypeAlias = dict[Split, Rows]


def encode_targets(y: np.ndarray, problem: ProblemKind | None, declared: ProblemKind | None = None) -> Targets:
    """Encode the targets for classification or regression.

    Args:
        y: The targets, as in `Examples.y`.
        problem: The user's setting, which decides.
        declared: What the file declares, which decides next. With neither, text, one-hot rows and at most 20 distinct
            integers mean classification, and anything else means regression.
    """
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    is_text = y.dtype.kind == "U"
    if problem != "regression" and not is_text and _is_one_hot(y):
        targets = encode_targets(y.argmax(1), "classification")
        return targets._replace(note=f"The target is one-hot. {targets.note}")

    values, indices = np.unique(y, return_inverse=True)
    if len(values) < 2:
        raise InputError("The target has only one value, so there is nothing to learn. Choose another target.")
    are_integers = y.ndim == 1 and not is_text and bool((values % 1 == 0).all())
    is_multi_label = y.ndim == 2 and not is_text and values.tolist() == [0, 1]
    source = "" if problem else f" ({'as the file declares' if declared else 'inferred'}; `problem` sets it)"
    is_inferred = not (problem or declared)
    if is_inferred:
        has_classes = (is_text and y.ndim == 1) or (are_integers and len(values) <= _MAX_INFERRED_CLASSES)
        problem = "classification" if has_classes else "regression"

    if (problem or declared) == "regression":
        if is_text:
            fix = "Set `problem: classification`." if y.ndim == 1 else "Give one label for each example."
            raise InputError(f"The target holds text, such as {str(values[0])!r}. {fix}")
        note = f"Regression{source}; MSE is in units of the target's training variance."
        warnings = []
        if is_inferred and is_multi_label:
            warnings.append(f"Warning: {_MULTI_LABEL} So they are scored as a regression. Set `problem` to confirm it.")
        if is_inferred and are_integers and len(values) <= len(y) / 2:
            warnings.append(
                f"Warning: the target's {len(values):,} distinct integers are taken for quantities. If they are class "
                "numbers, set `problem: classification`, and otherwise `problem: regression`."
            )
        return Targets(y.reshape(len(y), -1).astype(np.float64), [], note, tuple(warnings))

    if is_multi_label:
        raise InputError(f"{_MULTI_LABEL} Set `problem: regression` to predict each tag as a number, or keep one tag.")
    if y.ndim > 1 or len(values) > _MAX_CLASSES:
        raise InputError(
            f"Classification needs one label for each example, and at most {_MAX_CLASSES:,} classes. If the target "
            "holds quantities, set `problem: regression`."
        )
    classes = [int(value) if not is_text and value % 1 == 0 else value for value in values.tolist()]
    names = [str(label) for label in classes]
    return Targets(indices, classes, f"Classification{source} into {len(classes)} classes: {listed(names)}.")


def _is_one_hot(y: np.ndarray) -> bool:
    return bool(y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all())


def stratified_split(
    groups: np.ndarray,
    group_names: Sequence[str],
    labels: np.ndarray | None,
    test_share: float,
    validation_share: float,
    user_parts: np.ndarray | None,
) -> RowsBySplit:
    """Split the rows at random into training, validation and test data, in the same way for every seed.

    Each group is split in the same proportions, and so, as nearly as possible, is each class within a group.

    Args:
        groups: The group index of each row. A group is a task, or a class if tasks will be made from classes.
        group_names: The name of each group, for error messages.
        labels: The class index of each row, or `None` for regression.
        test_share: The fraction of each group that is test data.
        validation_share: The fraction of the remaining rows that is validation data.
        user_parts: The user's own split, as in `Examples.part`. The parts that it has are used as they are. If it has
            no test part, its validation part is the test data.

    Returns:
        The sorted rows of each split. The "test" split trains on both the training and the validation rows.

    Raises:
        InputError: If a group would have no rows in one of the parts.
    """
    shuffle = torch.randperm(len(groups), generator=generator("split"), device="cpu").numpy()
    # Sort by group, then by class, then at random. Evenly spaced rows of a group are then a stratified sample.
    order = np.lexsort([shuffle, groups] if labels is None else [shuffle, labels, groups])
    rows_by_group = np.split(order, np.cumsum(np.bincount(groups))[:-1])
    test_part = TRAIN if user_parts is None else user_parts.max()

    train_rows, validation_rows, test_rows = [], [], []
    for name, rows in zip(group_names, rows_by_group, strict=True):
        if user_parts is None:
            rest, test = _hold_out_evenly(rows, test_share)
        else:
            rest = rows[user_parts[rows] < test_part]
            test = rows[user_parts[rows] == test_part]
            if not (len(rest) and len(test)):
                missing = "test" if len(rest) else "training"
                raise InputError(f"{name!r} has no {missing} examples in your split. Add some.")

        if user_parts is not None and (user_parts[rest] == VALIDATION).any():
            is_validation = user_parts[rest] == VALIDATION
            train, validation = rest[~is_validation], rest[is_validation]
        else:
            train, validation = _hold_out_evenly(rest, validation_share)

        if not (len(train) and len(validation) and len(test)):
            raise InputError(
                f"{name!r} has {len(rows)} examples, too few to split into training, validation and test data. "
                f"Give it about {_min_rows(test_share, validation_share)}, or remove it."
            )
        train_rows.append(train)
        validation_rows.append(validation)
        test_rows.append(test)

    return {
        "validation": Rows(_merge(train_rows), _merge(validation_rows)),
        "test": Rows(_merge(train_rows + validation_rows), _merge(test_rows)),
    }


def _hold_out_evenly(rows: np.ndarray, share: float) -> Rows:
    """Hold out the fraction `share` of `rows` at even intervals: for a share of 0.2, every fifth row."""
    held_out_so_far = np.floor(np.arange(len(rows) + 1) * share + _ROUNDING_TOLERANCE)
    is_held_out = np.diff(held_out_so_far) > 0
    return Rows(rows[~is_held_out], rows[is_held_out])


def _min_rows(test_share: float, validation_share: float) -> int:
    """Estimate how many rows a group needs in order to have one for the test and one for validation."""
    for_test = math.ceil(1 / test_share)
    for_validation = math.ceil(math.ceil(1 / validation_share) / (1 - test_share))
    return max(for_test, for_validation)


def _merge(rows: Sequence[np.ndarray]) -> np.ndarray:
    return np.sort(np.concatenate(rows))


def sequential_split(count: int, tuning_share: float) -> RowsBySplit:
    """Split `count` rows of a stream without tasks, and keep their order.

    Search runs get only the first `tuning_share` of the rows, and hold out none because they are scored online. In the
    "test" split the remaining rows are held out.
    """
    first, rest = np.split(np.arange(count), [round(count * tuning_share)])
    if len(first) < 2 or not len(rest):
        raise InputError(f"{count} rows are too few to tune on some and test on the rest. Add more rows.")
    return {"validation": Rows(first, rest[:0]), "test": Rows(first, rest)}


def notes_about_test_set(x: np.ndarray, targets: Targets, rows: Rows, is_online: bool) -> list[str]:
    """Return warnings about test rows that duplicate training rows, and about classes that have no training rows."""
    warnings = []
    if duplicates := _count_duplicates(x, targets.y, rows):
        warnings.append(
            f"Warning: {duplicates:,} of the {len(rows.held_out):,} test rows also appear in the training rows. "
            "If they are duplicates, the scores are too optimistic: remove them."
        )
    if targets.classes:
        only_in_test = set(targets.y[rows.held_out].tolist()) - set(targets.y[rows.train].tolist())
        names = listed([str(targets.classes[index]) for index in sorted(only_in_test)])
        if only_in_test and is_online:  # A new class is what such a stream is expected to bring.
            warnings.append(f"These classes first appear after the tuning rows, unseen by the search: {names}.")
        elif only_in_test:
            warnings.append(f"Warning: these classes are only in the test data: {names}. Check their spelling.")
    return warnings


def _count_duplicates(x: np.ndarray, y: np.ndarray, rows: Rows) -> int:
    """Count the held-out examples that also appear in the training rows."""

    def fingerprint(row: int) -> int:
        return hash((x[row].tobytes(), y[row].tobytes()))

    in_training = {fingerprint(row) for row in rows.train}
    return sum(fingerprint(row) in in_training for row in rows.held_out)

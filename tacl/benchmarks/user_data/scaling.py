"""Standardises the user's examples, and fills in their missing values, by the statistics of some training rows."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from tacl.benchmarks.base import Arrays
from tacl.benchmarks.user_data.preparation import Rows
from tacl.core import Values, listed

Scaling = Literal["per_feature", "overall", "none"]

_MAX_STANDARDISED_VALUE = 100


def fit_scale(train: np.ndarray, scaling: Scaling) -> Values:
    """Compute the statistics that `apply_scale` needs, from the training rows alone.

    Returns:
        A dict of "fill", each feature's mean, which replaces its missing values, and the "mean" and "spread" (standard
        deviation) to standardise by. The spread of a constant is 1.
    """
    is_present = ~np.isnan(train)
    fill = np.sum(train, 0, np.float64, where=is_present) / np.maximum(is_present.sum(0), 1)
    if scaling == "none":
        return {"fill": fill, "mean": 0, "spread": 1}
    if not is_present.all():
        largest = np.fmax.reduce(train, 0)
        fill = np.where(largest == np.fmin.reduce(train, 0), largest, fill)  # Rounding would make a constant vary.
        train = np.where(is_present, train, fill)
    axis = 0 if scaling == "per_feature" else None
    spread = np.where(train.max(axis) > train.min(axis), train.std(axis, np.float64), 1)
    return {"fill": fill, "mean": train.mean(axis, np.float64), "spread": spread}


def apply_scale(rows: np.ndarray, scale: Values) -> np.ndarray:
    """Fill in the missing values and standardise the rows with a scale from `fit_scale`. The result is float32."""
    is_missing = np.isnan(rows)
    if is_missing.any():
        rows = np.where(is_missing, scale["fill"], rows)
    standardised: np.ndarray = (rows - scale["mean"]) / scale["spread"]
    return standardised.astype(np.float32)


def split_arrays(columns: Arrays, rows: Rows, scales: dict[str, Values]) -> Arrays:
    """Return the training and held-out rows of each column. Columns without a scale hold indices, and become ints."""
    arrays = {}
    for name, values in columns.items():
        for key, selected in ((name, rows.train), (f"held_{name}", rows.held_out)):
            if name in scales:
                arrays[key] = apply_scale(values[selected], scales[name])
            else:
                arrays[key] = values[selected].astype(int)
    return arrays


def rescale_late_features(arrays: Arrays, scale: Values) -> tuple[Arrays, Values]:
    """Scale the features that first vary after the tuning rows of an online stream, whatever their unit.

    The tuning rows give no spread for such a feature. So each value is divided by the largest deviation that the
    stream has shown up to its row, which looks at no later row.

    Args:
        arrays: The test split, from `split_arrays`. Its held-out rows follow its training rows in the stream.
        scale: The per-feature scale that its inputs were standardised with.

    Returns:
        The arrays, and the scale as it is at the end of the stream.
    """
    later = arrays["held_x"]
    is_late = (np.ptp(arrays["x"], axis=0) == 0) & (later != arrays["x"][0]).any(0)
    if not is_late.any():
        return arrays, scale
    deviations = later[:, is_late] - arrays["x"][0, is_late]
    largest_so_far = np.maximum.accumulate(np.abs(deviations))
    later, spread = later.copy(), scale["spread"].copy()
    later[:, is_late] = deviations / np.where(largest_so_far > 0, largest_so_far, 1)
    spread[is_late] = largest_so_far[-1]
    return arrays | {"held_x": later}, scale | {"spread": spread}


def outlier_warnings(held_x: np.ndarray, input_names: Sequence[str]) -> list[str]:
    """Warn of the standardised inputs that get so large in the test rows that a tuned learner may diverge there."""
    peaks = np.maximum(held_x.max(0), -held_x.min(0)).ravel()
    indices = np.flatnonzero(peaks > _MAX_STANDARDISED_VALUE)
    if not len(indices):
        return []
    names = [repr(input_names[index]) if input_names else f"input {index}" for index in indices.tolist()]
    return [
        f"Warning: {listed(list(dict.fromkeys(names)))} varies far more in the test rows than in the rows that scale "
        f"it, and reaches {peaks.max():,.0f} after scaling. Transform it, as by a logarithm, or leave it out."
    ]


def scaled_by_classes(data: Arrays, classes: Sequence[int], scaling: Scaling) -> Arrays:
    """Return a split's arrays with their inputs scaled by the training rows of `classes` alone."""
    scale = fit_scale(data["x"][np.isin(data["y"], classes)], scaling)
    return data | {name: apply_scale(data[name], scale) for name in ("x", "held_x")}


def as_lists(scale: Values) -> Values:
    """Convert a scale's arrays to plain lists and numbers, which can be stored as JSON."""
    return {key: np.asarray(value).tolist() for key, value in scale.items()}

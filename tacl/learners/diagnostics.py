"""Reads a learner's diagnostics as plain numbers, and leaves the learner as it was."""

import math
import re
from typing import Any

from tacl.core import InputError, torch
from tacl.learners.base import StepLog, StreamLearner

MAX_DIAGNOSTICS = 50
_MAX_NAME_LENGTH = 100
_NAME = re.compile(r"\w[\w .-]*(/\w[\w .-]*)*", re.ASCII)  # MLflow accepts these.
_RESERVED_NAMES = ("online", "replay")  # The other curves of curves.parquet.


def read_diagnostics(learner: StreamLearner, log: StepLog) -> tuple[dict[str, float], list[str]]:
    """Return a learner's diagnostics, and why any were left out. Whatever user code changes meanwhile is undone."""
    numbers, mistakes = {}, []
    with learner.user_state.preserved():
        for name, value in learner.diagnostics(log).items():
            try:
                numbers[_checked_name(name)] = math.nan if value is None else _as_number(name, value)
            except InputError as error:
                mistakes.append(str(error))
    return numbers, mistakes


def _checked_name(name: Any) -> str:
    if not (isinstance(name, str) and _NAME.fullmatch(name) and len(name) <= _MAX_NAME_LENGTH):
        raise InputError(
            f"{name!r} can't name a diagnostic. Use up to {_MAX_NAME_LENGTH} ASCII letters, digits, spaces and the "
            "signs _ . - /, as in 'rates/mean'."
        )
    if name in _RESERVED_NAMES:
        raise InputError(f"{name!r} is reserved for one of the run's own curves. Give the diagnostic another.")
    return name


def _as_number(name: str, value: Any) -> float:
    try:
        return float(value.detach() if torch.is_tensor(value) else value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"The diagnostic {name!r} is a {type(value).__name__} that is not one number. Return its mean or its norm."
        ) from None

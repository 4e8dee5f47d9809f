"""Tests of the validation of settings."""

from typing import Any, Literal

import numpy as np
import pytest
import torch

from tacl import InputError
from tacl.core.settings import Count, Positive, Setting


@pytest.mark.parametrize(
    ("annotation", "written", "stored"),
    [
        (Positive, 2, 2.0),
        (float, "−1e-5", -1e-5),
        (float, np.float32(0.5), 0.5),
        (float, torch.tensor(0.5), 0.5),
        (Count, "1e3", 1000),
        (Count, np.int64(3), 3),
        (bool, "Off", False),
        (str, 2020, "2020"),
        (Literal["mean", "sum"] | None, "SUM", "sum"),
        (Positive | None, None, None),
        (tuple[Count, ...], (4, 2.0), [4, 2]),
        (torch.device, "cpu", "cpu"),
        (Any, [1, "a"], [1, "a"]),
    ],
)
def test_values_are_converted_to_their_stored_form(annotation, written, stored):
    assert repr(Setting("key", annotation).check(written)) == repr(stored)


@pytest.mark.parametrize(
    ("annotation", "written", "message"),
    [
        (Positive, True, "must be a number"),
        (Positive, None, "must be a number, but is empty"),
        (Positive | None, 0, "above 0.*write null"),
        (float, "inf", "finite"),
        (float, 10**400, "number"),
        (Count, 0, "at least 1"),
        (tuple[Count, ...], 50, "must be a list"),
        (tuple[Count, ...], [50, 0], "at least 1, but is 0"),
        (Literal["mean", "sum"], "maen", "Did you mean 'mean'"),
        (bool, "maybe", r"must be a boolean \(true or false\)"),
        (Count, "1,000", "must be an integer"),
        (Any, {"a": 1}, "is a dict"),
        (Any, [len], "a setting must be"),
    ],
)
def test_errors_name_the_key_and_the_requirement(annotation, written, message):
    with pytest.raises(InputError, match=f"^key: .*{message}"):
        Setting("key", annotation).check(written)

"""Tests of the process-wide settings."""

import torch

from tacl.core import set_precision


def test_products_and_convolutions_get_the_same_precision():
    for precision, tf32 in [("tf32", True), ("float32", False)]:
        set_precision(precision)
        assert torch.backends.cuda.matmul.allow_tf32 is torch.backends.cudnn.allow_tf32 is tf32

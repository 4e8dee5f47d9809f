"""Tests of the public helpers for random numbers."""

import torch

from tacl.randomness import seeded_torch


def test_seeded_torch_draws_as_a_generator_with_that_seed_and_restores_the_global_one():
    before = torch.get_rng_state()
    with seeded_torch(3, torch.device("cpu")):
        drawn = torch.rand(4)
    assert torch.equal(drawn, torch.rand(4, generator=torch.Generator().manual_seed(3)))
    assert torch.equal(torch.get_rng_state(), before)

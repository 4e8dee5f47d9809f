"""A profile, `--set` and `vary` change the value that they name, and no other."""

from dataclasses import dataclass

import pytest

from sweeps.spec import Range, Request, document
from sweeps.spec.overlays import parse_assignment
from tacl import InputError
from tests.helpers import spec_of

WANDB = "benchmark: sine\nlearners: {bgd: {parameters: {eta: {min: 1, max: 9}, samples: {value: 3}}}}\n"


@dataclass
class Lookalikes:
    q: float = 0.1
    step: float = 1.0
    k: int = 1
    K: int = 2

    def start(self, network, loss, rng): ...
    def predict(self, x): ...
    def observe(self, x, y): ...


def test_hyperparameters_that_differ_in_case_or_are_named_like_keys_of_a_range_stay_apart():
    file = {"benchmark": "sine", "learners": {"mine": {"method": f"{__name__}:Lookalikes", "step": 3, "k": 5}}}
    expected = {"q": 0.5, "step": 3, "k": 5, "K": 9}
    assert spec_of(file, "learners.mine.q=0.5", "learners.mine.K=9").learners["mine"].fixed == expected
    file["profiles"] = {"other": {"learners": {"mine": {"q": 0.5, "K": 9}}}}
    assert spec_of(file, profile="other").learners["mine"].fixed == expected


@pytest.mark.parametrize("change", ["{samples: 2}", "{parameters: {samples: {value: 2}}}"])
def test_a_profile_keeps_the_other_entries_under_parameters(change):
    learner = spec_of(f"{WANDB}profiles: {{other: {{learners: {{bgd: {change}}}}}}}", profile="other").learners["bgd"]
    assert (learner.space, learner.fixed["samples"]) == ({"eta": Range(1, 9)}, 2)


@pytest.mark.parametrize("key", ["learners.bgd.eta.high", "learners.BGD.parameters.η.max"])
def test_set_reaches_an_entry_under_parameters(key):
    learner = spec_of(WANDB, f"{key}=20").learners["bgd"]
    assert (learner.space, learner.fixed["samples"]) == ({"eta": Range(1, 20)}, 3)


@pytest.mark.parametrize("key", ["learners.bgd.eta", "learners.BGD.η", "learners.bgd.eta.value"])
def test_set_of_a_varied_key_is_rejected_however_it_is_spelled(key):
    root = document.parse("benchmark: sine\nlearners: {bgd: {}}\nvary: {learners.bgd.eta: [1, 2]}", "space.yaml")
    with pytest.raises(InputError, match="also under `vary`"):
        Request.read(root, None, [parse_assignment(f"{key}=7")], [], on_cluster=True)
    request = Request.read(root, None, [parse_assignment("learners.bgd.samples=2")], [], on_cluster=True)
    assert [spec.learners["bgd"].fixed["eta"] for spec in request.variations] == [1, 2]


def test_a_step_with_no_multiple_in_its_range_is_rejected():
    with pytest.raises(InputError, match=r"no multiple from 0\.1 to 0\.5"):
        spec_of("benchmark: sine\nlearners: {bgd: {eta: {min: 0.1, max: 0.5, q: 1}}}")

"""The public interface of a memory, its contract, and MIR, which is written with it."""

import random
from dataclasses import dataclass, replace

import pytest
import torch

from tacl import Batch, Learner
from tacl.contracts import check_memory
from tacl.memory import ER, MEMORIES, Reservoir, Term
from tests.helpers import TINY_SINE, finished, new_run


def test_mir_replays_the_examples_that_a_step_in_plain_torch_harms_most():
    generator = torch.Generator().manual_seed(0)
    old, new = (Batch(torch.randn(n, 4, generator=generator), torch.arange(n) % 2 + c) for n, c in ((12, 0), (5, 1)))
    network = torch.nn.Linear(4, 3)
    ours = Learner(network, "mir", loss="cross_entropy", lr=0.5, replay_size=3, candidates=12)
    ours.observe(*old)
    ours.observe(*new)

    def losses(weights, batch):
        return torch.nn.functional.cross_entropy(batch.x @ weights[0].T + weights[1], batch.y, reduction="none")

    def step(weights, *batches):
        loss = sum(losses(weights, batch).mean() for batch in batches)
        return [
            weight - 0.5 * gradient
            for weight, gradient in zip(weights, torch.autograd.grad(loss, weights), strict=True)
        ]

    weights = step(list(network.parameters()), old)
    harm = losses(step(weights, new), old) - losses(weights, old)
    weights = step(weights, new, old.take(harm.topk(3).indices))
    torch.testing.assert_close(ours.predict(old.x), old.x @ weights[0].T + weights[1])


@pytest.mark.parametrize("name", MEMORIES)
def test_the_built_in_memories_pass_the_contract(name):
    check_memory(MEMORIES[name](capacity=40))


class Window:
    """Has no base class, and none of the fields of ours."""

    def store(self, reservoir, batch, predict, rng):
        return Reservoir(examples=(*reservoir.examples, *zip(batch.x, batch.y, strict=True))[-20:])

    def terms(self, reservoir, batch, rng):
        return [Term(batch), Term(Batch(*reservoir.draw(4, rng)))]


def test_a_custom_memory_needs_only_its_two_methods_and_is_checkpointed():
    first, resumed = (new_run(f"maml+adam+{__name__}:Window", TINY_SINE) for _ in "ab")
    while first.step < 7:
        first.advance(0)
    resumed.restore(first.checkpoint())
    assert finished(resumed) == finished(first) != finished(new_run("maml+adam"))


@dataclass(frozen=True)
class Faulty(ER):
    fault: str = ""

    def store(self, reservoir, batch, predict, rng):
        if self.fault == "writes" and reservoir:
            reservoir.examples[0][0].add_(1)
        if self.fault == "stores nothing":
            return reservoir
        if self.fault == "returns a list":
            return [batch]
        return ER.store(
            replace(self, capacity=10**6) if self.fault == "overflows" else self, reservoir, batch, predict, rng
        )

    def terms(self, reservoir, batch, rng):
        if self.fault == "draws unseeded":
            rng = torch.Generator()
            rng.seed()
        return [Term(batch)] if self.fault == "never replays" else super().terms(reservoir, batch, rng)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("writes", "modified the reservoir"),
        ("stores nothing", "has stored nothing"),
        ("returns a list", "must return a Reservoir"),
        ("overflows", "over its capacity"),
        ("never replays", "no effect on learning"),
        ("draws unseeded", "same seed differ"),
    ],
)
def test_the_contract_names_a_memorys_fault(fault, message):
    with pytest.raises(AssertionError, match=message):
        check_memory(Faulty(capacity=30, replay_size=2, fault=fault), losses=("mse",))


@dataclass(frozen=True)
class RandomPrefix(ER):
    def store(self, reservoir, batch, predict, rng):
        return reservoir.offer(batch.take(slice(random.randint(1, len(batch.y)))), self.capacity, rng)


@pytest.mark.parametrize("learner", ["metabgd", "cmaml+adam"])
def test_a_memory_that_draws_from_pythons_generator_stores_the_same_examples_in_every_run(learner):
    def stored(global_seed):
        random.seed(global_seed)
        run = new_run(f"{learner}+{__name__}:RandomPrefix")
        finished(run)
        return len(run.learner.reservoir)

    assert stored(0) == stored(1) == stored(2)

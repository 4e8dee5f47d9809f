"""The replay buffer: a uniform sample of all the examples seen so far (Vitter 1985, algorithm R)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacl.core import Tensor, torch
from tacl.model import Params


@dataclass(frozen=True)
class Reservoir:
    """An immutable replay buffer. `offer` returns a new one, so copies of a learner can share it.

    Examples go in and come out as *columns*: tensors `[examples, ...]` such as the inputs and the targets.

    Args:
        examples: The stored examples, each with one tensor for each column. They are separate tensors rather than rows
            of a large one, so that a new reservoir copies no stored data.
        offered: How many examples have been offered so far, whether they were stored or not.
        classes: The classes of all those examples, for the memories that track them.
    """

    examples: tuple[tuple[Tensor, ...], ...] = ()
    offered: int = 0
    classes: frozenset[int] = frozenset()

    def __len__(self) -> int:
        """Return the number of stored examples."""
        return len(self.examples)

    def offer(self, columns: Sequence[Tensor], capacity: int, rng: torch.Generator) -> Reservoir:
        """Return the reservoir after a batch of new examples.

        Once it is full, the n-th example draws one of n slots, and replaces a stored example if that slot is among the
        first `capacity`.

        Args:
            columns: The new examples, such as a `Batch`, or a list with its `x`, its `y` and any further tensors.
            capacity: The largest number of examples to store.
            rng: A CPU generator.
        """
        examples = list(self.examples)
        count = len(columns[0])

        def example(row: int) -> tuple[Tensor, ...]:
            return tuple(column[row].clone() for column in columns)

        for row, uniform in enumerate(torch.rand(count, generator=rng, device="cpu", dtype=torch.float64).tolist()):
            slot = int(uniform * (self.offered + row + 1))
            if len(examples) < capacity:
                examples.append(example(row))
            elif slot < capacity:
                examples[slot] = example(row)
        return replace(self, examples=tuple(examples), offered=self.offered + count)

    def draw(self, count: int, rng: torch.Generator) -> list[Tensor]:
        """Return the columns of `count` examples drawn without replacement, or of all if there are fewer.

        Args:
            count: The number of examples.
            rng: A CPU generator.
        """
        rows = torch.randperm(len(self), generator=rng, device="cpu")[:count].tolist()
        return _stack_columns([self.examples[row] for row in rows])

    def state_dict(self) -> Params:
        """Return the contents as named tensors, for saving. An empty reservoir has none."""
        if not self.examples:
            return {}
        tensors = {f"column{index}": column for index, column in enumerate(_stack_columns(self.examples))}
        return tensors | {"counts": torch.tensor([self.offered, *sorted(self.classes)], device="cpu")}

    @classmethod
    def from_state_dict(cls, state: Params) -> Reservoir:
        """Rebuild a reservoir, on the device of the tensors.

        Args:
            state: What `state_dict` returned.
        """
        if not state:
            return cls()
        columns = [state[f"column{index}"] for index in range(len(state) - 1)]
        offered, *classes = state["counts"].tolist()
        examples = tuple(tuple(part.clone() for part in example) for example in zip(*columns, strict=True))
        return cls(examples, offered, frozenset(classes))


def _stack_columns(examples: Sequence[tuple[Tensor, ...]]) -> list[Tensor]:
    return [torch.stack(column) for column in zip(*examples, strict=True)]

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
        return len(self.examples)

    def offer(self, columns: Sequence[Tensor], capacity: int, rng: torch.Generator) -> Reservoir:
        """Return the reservoir after a batch of new examples.

        Once it is full, the n-th example draws one of n slots, and replaces a stored example if that slot is among the
        first `capacity`.
        """
        examples = list(self.examples)
        count = len(columns[0])

        def example(row: int) -> tuple[Tensor, ...]:
            return tuple(column[row].clone() for column in columns)

        for row, uniform in enumerate(torch.rand(count, generator=rng, dtype=torch.float64).tolist()):
            slot = int(uniform * (self.offered + row + 1))
            if len(examples) < capacity:
                examples.append(example(row))
            elif slot < capacity:
                examples[slot] = example(row)
        return replace(self, examples=tuple(examples), offered=self.offered + count)

    def draw(self, count: int, rng: torch.Generator) -> list[Tensor]:
        """Return the columns of `count` examples drawn without replacement, or of all if there are fewer."""
        rows = torch.randperm(len(self), generator=rng)[:count].tolist()
        return _stack_columns([self.examples[row] for row in rows])

    def tensors(self, prefix: str) -> Params:
        """Return the contents for saving, under names that start with `prefix`. An empty reservoir has none."""
        if not self.examples:
            return {}
        tensors = {f"{prefix}/column{index}": column for index, column in enumerate(_stack_columns(self.examples))}
        tensors[f"{prefix}/counts"] = torch.tensor([self.offered, *sorted(self.classes)])
        return tensors

    @classmethod
    def from_tensors(cls, tensors: Params, prefix: str, device: torch.device) -> Reservoir:
        """Rebuild a reservoir on `device` from the tensors that were saved under `prefix`."""
        columns = [tensors[name].to(device) for name in sorted(tensors) if name.startswith(f"{prefix}/column")]
        if not columns:
            return cls()
        offered, *classes = tensors[f"{prefix}/counts"].tolist()
        examples = tuple(tuple(part.clone() for part in example) for example in zip(*columns, strict=True))
        return cls(examples, offered, frozenset(classes))


def _stack_columns(examples: Sequence[tuple[Tensor, ...]]) -> list[Tensor]:
    return [torch.stack(column) for column in zip(*examples, strict=True)]

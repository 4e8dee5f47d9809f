"""A uniform sample of all the examples that have been offered (Vitter 1985, algorithm R)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tacl.core import Tensor, torch
from tacl.model import Params


@dataclass(frozen=True)
class Reservoir:
    """It never changes. Each example is a tuple of tensors of its own, so that a step copies no stored data."""

    examples: tuple[tuple[Tensor, ...], ...] = ()
    offered: int = 0
    classes: frozenset[int] = frozenset()  # all that were offered, for the memories that note them

    def __len__(self) -> int:
        return len(self.examples)

    def offer(self, columns: Sequence[Tensor], capacity: int, rng: torch.Generator) -> Reservoir:
        """The n-th example takes a random one of n places, of which the first `capacity` are kept."""
        examples, count = list(self.examples), len(columns[0])
        for row, draw in enumerate(torch.rand(count, generator=rng, dtype=torch.float64).tolist()):
            place = len(examples) if len(examples) < capacity else int(draw * (self.offered + row + 1))
            if place < capacity:
                examples[place : place + 1] = [tuple(column[row].clone() for column in columns)]
        return replace(self, examples=tuple(examples), offered=self.offered + count)

    def draw(self, count: int, rng: torch.Generator) -> list[Tensor]:
        """The columns of `count` different examples, or of all if there are fewer."""
        return _columns([self.examples[row] for row in torch.randperm(len(self), generator=rng)[:count].tolist()])

    def tensors(self, prefix: str) -> Params:
        columns = {f"{prefix}/column{index}": column for index, column in enumerate(_columns(self.examples))}
        return columns and columns | {f"{prefix}/counts": torch.tensor([self.offered, *sorted(self.classes)])}

    @classmethod
    def restored(cls, tensors: Params, prefix: str, device: torch.device) -> Reservoir:
        columns = [tensors[name].to(device) for name in sorted(tensors) if name.startswith(f"{prefix}/column")]
        offered, *classes = tensors[f"{prefix}/counts"].tolist() if columns else [0]
        examples = (tuple(part.clone() for part in example) for example in zip(*columns, strict=True))
        return cls(tuple(examples), offered, frozenset(classes))


def _columns(examples: Sequence[tuple[Tensor, ...]]) -> list[Tensor]:
    return [torch.stack(column) for column in zip(*examples, strict=True)]

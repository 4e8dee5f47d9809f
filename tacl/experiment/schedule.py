"""Which tasks each batch comes from. The stream reads a schedule, and no learner does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np

from tacl.benchmarks.base import Problem
from tacl.core import InputError
from tacl.randomness import derive_seed


class Segment(NamedTuple):
    """Steps whose batches all hold so many `examples` of each task."""

    steps: int
    examples: dict[int, int]


@dataclass(frozen=True)
class Schedule:
    """`checkpoints` are the steps after which a run is evaluated, one for each task, with the tasks seen by then."""

    kind: Literal["blocks", "gradual", "recurring", "joint"]
    segments: list[Segment]
    evaluation_points: list[tuple[int, list[int]]]

    @classmethod
    def of(cls, problem: Problem, setting: Any, seed: int) -> Schedule:
        """Every kind takes as many steps as the blocks do."""
        sizes = [min(problem.batch_size, len(task.train.y)) for task in problem.tasks]
        segments = [Segment(steps, {task: sizes[task]}) for task, steps in enumerate(problem.task_steps)]
        ends, rng = list(accumulate(problem.task_steps)), np.random.default_rng(derive_seed(seed, "schedule"))
        kind, number = next(iter(setting.items())) if isinstance(setting, dict) else (setting, 0)
        if kind != "blocks" and problem.iterations is None:
            raise InputError(f"A {kind} schedule needs tasks, and this data has none. Name a `task` or a `scenario`.")
        if kind == "gradual":
            margins = [int(number * min(a.steps, b.steps)) for a, b in pairwise(segments)]
            segments = list(_crossing(segments, margins, rng))
            ends = [max(1, end - margin) for end, margin in zip(ends, [*margins, 0], strict=True)]
        elif kind != "blocks":
            segments = list(_recurring(sizes, ends[-1], number, rng) if number else _shuffled(segments, rng))
        first_seen: dict[int, int] = {}
        for start, segment in zip(accumulate((s.steps for s in segments), initial=0), segments, strict=False):
            first_seen.update(dict.fromkeys((task for task in segment.examples if task not in first_seen), start))
        return cls(kind, segments, [(end, sorted(t for t, at in first_seen.items() if at < end)) for end in ends])

    @property
    def steps(self) -> int:
        return self.evaluation_points[-1][0]

    @property
    def is_sequential(self) -> bool:
        """Each task comes once, in order, so that it can be just learned and then forgotten."""
        return self.kind in ("blocks", "gradual")

    def shuffled(self, seed: int) -> Schedule:
        """The very same examples in random order, to be evaluated at the same steps on the same tasks."""
        rng = np.random.default_rng(derive_seed(seed, "shuffled"))
        return replace(self, kind="joint", segments=list(_shuffled(self.segments, rng)))


def _recurring(sizes: list[int], steps: int, stay: float, rng: np.random.Generator) -> Iterator[Segment]:
    """At each step the task stays with probability `stay`, or else gives way to any other (Caccia et al. 2020)."""
    task = 0
    while steps:
        yield Segment(length := min(steps, int(rng.geometric(1 - stay))), {task: sizes[task]})
        steps, task = steps - length, (task + int(rng.integers(1, max(2, len(sizes))))) % len(sizes)


def _crossing(blocks: list[Segment], margins: list[int], rng: np.random.Generator) -> Iterator[Segment]:
    """Two tasks' shares cross linearly, over `margin` steps on either side of their boundary (Zeno et al. 2018)."""
    for task, (before, after) in enumerate(pairwise([0, *margins, 0])):
        if alone := blocks[task].steps - before - after:
            yield Segment(alone, blocks[task].examples)
        for step in range(2 * after):
            size = min(blocks[task].examples[task], blocks[task + 1].examples[task + 1])
            of_next = int(size * (step + 0.5) / (2 * after) + rng.random())
            yield Segment(1, {t: count for t, count in ((task, size - of_next), (task + 1, of_next)) if count})


def _shuffled(segments: list[Segment], rng: np.random.Generator) -> Iterator[Segment]:
    left = np.zeros(1 + max(task for segment in segments for task in segment.examples), np.int64)
    for steps, examples in segments:
        left[list(examples)] += steps * np.array(list(examples.values()))
    for steps, examples in segments:
        for _ in range(steps):
            drawn = rng.multivariate_hypergeometric(left, sum(examples.values()))
            left -= drawn
            yield Segment(1, {task: count for task, count in enumerate(drawn.tolist()) if count})

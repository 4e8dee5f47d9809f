"""Schedules, which say from which tasks each batch of a run comes, and when the run is evaluated.

Learners never see the schedule. There are four kinds, and all take the same number of steps:

- `blocks`: one task after another.
- `gradual`: like blocks, but each task fades into the next.
- `recurring`: the task switches at random, so tasks come back.
- `joint`: the examples of all tasks are shuffled together.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from tacl.benchmarks.base import Problem
from tacl.core import InputError, unknown
from tacl.randomness import derive_seed

ScheduleKind = Literal["blocks", "gradual", "recurring", "joint"]


class Segment(NamedTuple):
    """Consecutive steps whose batches have the same composition.

    Attributes:
        steps: The number of steps.
        examples: For each task in these batches, how many of its examples a batch holds.
    """

    steps: int
    examples: dict[int, int]


class EvaluationPoint(NamedTuple):
    """A step after which a run is evaluated, and the tasks that have appeared in the stream by then."""

    step: int
    seen_tasks: list[int]


@dataclass(frozen=True)
class Schedule:
    """The composition of every batch of a run, and its evaluation points.

    Attributes:
        kind: How the tasks are arranged.
        segments: The whole stream, in order.
        evaluation_points: One for each task, at the step where that task's block would end. In a gradual schedule it
            comes earlier, just before the next task starts to fade in.
    """

    kind: ScheduleKind
    segments: list[Segment]
    evaluation_points: list[EvaluationPoint]

    @classmethod
    def of(cls, problem: Problem, setting: Any, seed: int) -> Schedule:
        """Build the schedule that a benchmark's `schedule` setting describes.

        Args:
            problem: The tasks, with their numbers of steps and the batch size.
            setting: `"blocks"`, `"joint"`, `{"recurring": p}` with the probability p that the task stays the same at a
                step, or `{"gradual": f}` with the fraction f of a task that is mixed on either side of a boundary.
            seed: The run's seed.

        Raises:
            InputError: If the schedule is unknown, or if it needs tasks and the data has none.
        """
        kind, parameter = _parse_setting(setting)
        if kind != "blocks" and not problem.has_tasks:
            raise InputError(f"A {kind} schedule needs tasks, and this data has none. Name a `task` or a `scenario`.")
        batch_sizes = [min(problem.batch_size, len(task.train.y)) for task in problem.tasks]
        blocks = [Segment(steps, {task: batch_sizes[task]}) for task, steps in enumerate(problem.task_steps)]
        evaluation_steps = list(accumulate(problem.task_steps))
        rng = np.random.default_rng(derive_seed(seed, "schedule"))
        match kind:
            case "blocks":
                segments = blocks
            case "gradual":
                margins = [int(parameter * min(left.steps, right.steps)) for left, right in pairwise(blocks)]
                segments = list(_gradual_segments(blocks, margins, rng))
                ends_and_margins = zip(evaluation_steps, [*margins, 0], strict=True)
                evaluation_steps = [max(1, end - margin) for end, margin in ends_and_margins]
            case "recurring":
                segments = list(_recurring_segments(batch_sizes, sum(problem.task_steps), parameter, rng))
            case "joint":
                segments = list(_shuffled_segments(blocks, rng))
        return cls(kind, segments, _evaluation_points(segments, evaluation_steps))

    @property
    def steps(self) -> int:
        """The total number of steps."""
        return self.evaluation_points[-1].step

    @property
    def is_sequential(self) -> bool:
        """Whether each task comes once and in order. Only then can a task be "just learned", and later forgotten."""
        return self.kind in ("blocks", "gradual")

    def shuffled(self, seed: int) -> Schedule:
        """Return a joint schedule with the same examples in random order, and the same evaluation points."""
        rng = np.random.default_rng(derive_seed(seed, "shuffled"))
        return replace(self, kind="joint", segments=list(_shuffled_segments(self.segments, rng)))


def _parse_setting(setting: Any) -> tuple[ScheduleKind, Any]:
    """Return the kind of schedule that `setting` names, and its parameter or None."""
    if isinstance(setting, dict) and len(setting) == 1:
        [(kind, parameter)] = setting.items()
    else:
        kind, parameter = setting, None
    if kind not in get_args(ScheduleKind):
        raise InputError(unknown("schedule", kind, get_args(ScheduleKind)))
    if kind in ("gradual", "recurring") and parameter is None:
        raise InputError(f"A {kind} schedule needs a number, as in {{{kind}: 0.25}}.")
    return kind, parameter


def _evaluation_points(segments: list[Segment], steps: list[int]) -> list[EvaluationPoint]:
    """Pair each of `steps` with the tasks that `segments` have shown by then."""
    first_steps: dict[int, int] = {}
    segment_start = 0
    for segment in segments:
        for task in segment.examples:
            first_steps.setdefault(task, segment_start)
        segment_start += segment.steps
    return [
        EvaluationPoint(step, sorted(task for task, first_step in first_steps.items() if first_step < step))
        for step in steps
    ]


def _recurring_segments(
    batch_sizes: list[int], total_steps: int, stay_probability: float, rng: np.random.Generator
) -> Iterator[Segment]:
    """Yield segments in which, at each step, the task stays or switches to a random other (Caccia et al. 2020)."""
    task_count = len(batch_sizes)
    task = 0
    steps_left = total_steps
    while steps_left:
        steps = min(steps_left, int(rng.geometric(1 - stay_probability)))
        yield Segment(steps, {task: batch_sizes[task]})
        steps_left -= steps
        offset = int(rng.integers(1, max(2, task_count)))  # the range must not be empty if there is only one task
        task = (task + offset) % task_count


def _gradual_segments(blocks: list[Segment], margins: list[int], rng: np.random.Generator) -> Iterator[Segment]:
    """Yield segments in which each task's share of the batch passes linearly to the next task (Zeno et al. 2018).

    The transition from task i to task i + 1 takes `margins[i]` steps on either side of their boundary.
    """
    for task, (margin_before, margin_after) in enumerate(pairwise([0, *margins, 0])):
        unmixed_steps = blocks[task].steps - margin_before - margin_after
        if unmixed_steps:
            yield Segment(unmixed_steps, blocks[task].examples)
        transition_steps = 2 * margin_after
        for step in range(transition_steps):
            batch_size = min(blocks[task].examples[task], blocks[task + 1].examples[task + 1])
            # Rounding at random makes the expected share exactly linear.
            from_next_task = int(batch_size * (step + 0.5) / transition_steps + rng.random())
            counts = {task: batch_size - from_next_task, task + 1: from_next_task}
            yield Segment(1, {index: count for index, count in counts.items() if count})


def _shuffled_segments(segments: list[Segment], rng: np.random.Generator) -> Iterator[Segment]:
    """Yield one segment for each step of `segments`, drawing its batch from all their examples without replacement."""
    task_count = 1 + max(task for segment in segments for task in segment.examples)
    examples_left = np.zeros(task_count, np.int64)
    for steps, examples in segments:
        examples_left[list(examples)] += steps * np.array(list(examples.values()))
    for steps, examples in segments:
        for _ in range(steps):
            counts = rng.multivariate_hypergeometric(examples_left, sum(examples.values()))
            examples_left -= counts
            yield Segment(1, {task: count for task, count in enumerate(counts.tolist()) if count})

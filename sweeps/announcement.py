"""What is said before a sweep starts: the plan, and how long it may take."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from sweeps.progress import LearnerProgress, Pace
from sweeps.provenance import Provenance
from sweeps.search.standings import Standings
from sweeps.spec.model import LearnerSpec, Spec
from sweeps.wording import counted, duration


def plan(standings: Standings, provenance: Provenance, progress: list[LearnerProgress], folder: Path) -> Iterator[str]:
    spec, options = standings.spec, standings.spec.options
    yield f"Benchmark  {spec.benchmark_in_words()}: {provenance.steps:,} steps a run"
    yield from (f"           {note}" for note in provenance.data_notes)
    yield from (f"Learner    {each.title}: {'; '.join(_stages(spec, each))}" for each in spec.learners.values())
    if spec.left_out:
        yield f"Left out   {', '.join(spec.left_out)}: name one with --learner to add it"
    searching = any(each.space for each in spec.learners.values())
    search = f"{options.sampler} search on validation data, then " if searching else ""
    yield f"Scoring    {standings.metric.name}; {search}{counted(options.final_seeds, 'fresh seed')} on test data"
    done, remaining = sum(each.done for each in progress), sum(each.remaining for each in progress)
    yield f"Runs       {remaining:,} to go{f', {done:,} already done' if done else ''}, in {folder}"


def estimate(spec: Spec, pace: Pace, progress: list[LearnerProgress], embedded: bool) -> str:
    if (seconds := pace.seconds_left(progress, slots=1)) is None:
        return "Estimate   comes with the first seeds, as it can't be measured on this machine"
    about = "at most about" if spec.options.racing else "about"
    if spec.resources.gpu or not embedded:
        return f"Estimate   {about} {duration(seconds)} of one seed at a time, to be shared among the workers"
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slots = max(1, int(cpus / spec.resources.cpu))
    return (
        f"Estimate   {about} {duration(seconds / slots)} of learning, {counted(slots, 'seed')} at a time, measured here"
    )


def _stages(spec: Spec, learner: LearnerSpec) -> Iterator[str]:
    if learner.space:
        seeds = ("up to " if spec.options.racing else "") + counted(spec.options.seeds, "seed")
        yield f"{counted(spec.budget(learner), 'config')} × {seeds} over {', '.join(learner.space)}"
        yield "final"
    if spec.reference_values(learner) is not None:
        yield "reference"

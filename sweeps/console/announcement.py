"""What is said around a sweep: the plan and how long it may take, and then where the results are."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from sweeps.search import racing
from sweeps.search.progress import LearnerProgress, Pace
from sweeps.search.standings import Standings
from sweeps.spec import LearnerSpec, Spec
from sweeps.state import Provenance, SweepFolder
from sweeps.tracking.store import Store
from tacl.core import counted, duration


def plan(standings: Standings, provenance: Provenance, progress: list[LearnerProgress], folder: Path) -> Iterator[str]:
    spec, options = standings.spec, standings.spec.options
    yield f"Benchmark  {spec.benchmark_in_words()}: {provenance.steps:,} steps a run"
    yield from (f"           {note}" for note in provenance.data_notes)
    yield from (f"Learner    {each.title}: {'; '.join(_stages(spec, each))}" for each in spec.learners.values())
    if spec.left_out:
        yield f"Left out   {', '.join(spec.left_out)}: name one with --learner to add it"
    searching = any(each.space for each in spec.learners.values())
    search = f"{options.sampler} search on validation data, then " if searching else ""
    score = f"{options.score} " * (options.score != "adapted") + standings.metric.name
    yield f"Scoring    {score}; {search}{counted(options.final_seeds, 'fresh seed')} on test data"
    if options.time_limit:
        yield f"Time limit {options.time_limit} for all invocations together: the searches end early if they must"
    done, remaining = sum(each.done for each in progress), sum(each.remaining for each in progress)
    yield f"Runs       {remaining:,} to go{f', {done:,} already done' if done else ''}, in {folder}"


def estimate(spec: Spec, pace: Pace, progress: list[LearnerProgress], embedded: bool) -> str:
    if (seconds := pace.seconds_left(progress, slots=1)) is None:
        return "Estimate   comes with the first seeds, as it can't be measured on this machine"
    if spec.resources.gpu or not embedded:
        return f"Estimate   about {duration(seconds)} of one seed at a time, to be shared among the workers"
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    slots = max(1, int(cpus / spec.resources.cpu))
    return (
        f"Estimate   about {duration(seconds / slots)} of learning, {counted(slots, 'seed')} at a time, measured here"
    )


def report_line(folder: SweepFolder) -> str:
    return f"Report  {_short(folder.report / 'index.html')}"


def mlflow_line(folder: SweepFolder, store: Store, has_everything: bool) -> str:
    if not has_everything:
        again = command("sweeps", "report", _short(folder.path)) + (" --tracking-uri URI" if store.server else "")
        return f"MLflow  lacks some runs. Once it is back, this fills them in: {again}"
    if store.server:
        return f"MLflow  {store}, experiment {folder.path.name}"
    return f"MLflow  {command('sweeps', 'ui', '--output', _short(store.output))}"


def command(*words: object) -> str:
    """As the user would type it, with the interpreter that has this package."""
    python = "python" if shutil.which("python") == sys.executable else _short(Path(sys.executable))
    return shlex.join([python, "-m", *map(str, words)])


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _stages(spec: Spec, learner: LearnerSpec) -> Iterator[str]:
    if learner.space:
        configs, seeds = spec.budget(learner), spec.options.seeds
        (_, seeds), *later = racing.rounds(configs, seeds) if spec.options.racing else [(configs, seeds)]
        rounds = "".join(f", the best {count} × {more}" for count, more in later)
        yield f"{counted(configs, 'config')} × {counted(seeds, 'seed')}{rounds} over {', '.join(learner.space)}"
        yield "final"
    if spec.reference_values(learner) is not None:
        yield "reference"

"""What is said around a sweep: the plan and how long it may take, and then where the results are."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sweeps.results import Results
from sweeps.results.results import KeptRuns
from sweeps.search.progress import EARLIER_RUNS, LearnerProgress, Timing
from sweeps.spec import LearnerSpec, Spec
from sweeps.store import Job, RunRecord, SweepFolder
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore
from tacl.catalog import Component
from tacl.core import counted, duration, listed


def plan(standings: Results) -> Iterator[str]:
    spec, options = standings.spec, standings.spec.options
    provenance = standings.provenance
    yield f"Benchmark  {spec.benchmark_in_words()}: {provenance.steps:,} steps a run"
    yield from (f"           {note}" for note in provenance.data_notes)
    yield from (f"Learner    {each.title}: {'; '.join(_stages(standings, each))}" for each in spec.learners.values())
    if spec.left_out:
        yield f"Left out   {', '.join(spec.left_out)}: name one with --learner to add it"
    searching = any(each.space for each in spec.learners.values())
    search = f"{options.sampler} search on validation data, then " if searching else ""
    score = f"{options.score} " * (options.score != "adapted") + standings.metric.name
    yield f"Scoring    {score}; {search}{counted(options.final_seeds, 'fresh seed')} on test data"
    if options.time_limit:
        yield f"Time limit {options.time_limit} for all invocations together: a search loses seeds first, then configs"


def saved_code_lines(components: Iterable[Component]) -> list[str]:
    """Return a line for each piece of user code that is loaded from a sweep's saved copy."""
    copies = {each.name: each.code.loaded_from for each in components if each.code and each.code.loaded_from}
    return [f"Code       {name} comes from the saved copy {_short(path)}" for name, path in copies.items()]


def change_line(learner: LearnerSpec, reasons: list[str], now_stale: int, restored: int) -> str:
    """Return the plan's line about a learner that has changed, with how many of its runs that affects."""
    effects = []
    if now_stale:
        effects.append(f"{counted(now_stale, 'run')} now stale")
    if restored:
        effects.append(f"{restored:,} current again")
    line = f"Changed    {learner.title}: {'; '.join(reasons)}"
    return f"{line} ({', '.join(effects)})" if effects else line


def kept_line(learner: LearnerSpec, kept: KeptRuns) -> str:
    return f"Kept       {learner.title}: {kept}"


def written_files_line(files: list[str]) -> str:
    return f"Output     {listed(files)} changed while the sweep ran, so later changes to it make no run stale"


def runs_line(progress: list[LearnerProgress], reused: list[RunRecord], folder: Path) -> str:
    done, remaining = sum(each.done for each in progress) - len(reused), sum(each.remaining for each in progress)
    sources = listed(sorted({run.reused_from for run in reused}), most=3)
    earlier = f", {done:,} already done" * (done > 0) + f", {len(reused):,} reused from {sources}" * bool(reused)
    return f"Runs       {remaining:,} to go{earlier}, in {folder}"


def estimate(spec: Spec, timings: Mapping[str, Timing], progress: list[LearnerProgress], embedded: bool) -> str:
    due = [(each.remaining, timings.get(each.learner.label)) for each in progress if each.remaining]
    if not (known := [timing for _, timing in due if timing]):
        return "Estimate   comes with the first seeds, as it can't be measured on this machine"
    usual = sum(timing.seconds for timing in known) / len(known)
    seconds = sum(runs * (timing.seconds if timing else usual) for runs, timing in due)
    sources = sorted({timing.source for timing in known})
    # A recorded run had its share of a GPU. The other sources time a run that has it to itself.
    share = spec.resources.gpu if sources == [EARLIER_RUNS] else 1
    seconds_of_one, unit = (seconds * share, "GPU") if spec.resources.gpu else (seconds * spec.resources.cpu, "core")
    hours = float(f"{seconds_of_one / 3600:.2g}")
    line = f"Estimate   {f'{hours:,g}' if hours >= 0.01 else 'under 0.01'} {unit}-hours of learning"
    if embedded and not spec.resources.gpu:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        slots = max(1, int(cpus / spec.resources.cpu))
        line += f", about {duration(seconds / slots)} with {counted(slots, 'seed')} at a time"
    return f"{line}, from {' and '.join(sources)}"


def rerun_line(folder: SweepFolder, job: Job) -> str:
    which = ["--config", job.config, "--seed", job.seed]
    return f"To debug it: {command('sweeps', 'rerun', _short(folder.path), job.learner, *which)}"


def report_line(folder: SweepFolder) -> str:
    return f"Report  {_short(folder.report / 'index.html')}"


def comparison_line(folder: Path) -> str:
    return f"Comparison  {_short(folder / 'index.html')}"


def mlflow_line(folder: SweepFolder, store: MlflowStore, mirror: MirrorProcess | None, has_everything: bool) -> str:
    if not has_everything:
        again = command("sweeps", "report", _short(folder.path)) + (" --tracking-uri URI" if store.server else "")
        when = "you have restored its experiment" if mirror and mirror.is_deleted else "it is back"
        return f"MLflow  lacks some runs. Once {when}, this fills them in: {again}"
    if store.server:
        return f"MLflow  {store}" + (f", experiment {mirror.experiment}" if mirror else "")
    return f"MLflow  {command('sweeps', 'ui', '--output', _short(store.output))}"


def command(*words: object) -> str:
    """As the user would type it, with the interpreter that has this package."""
    python = "python" if shutil.which("python") == sys.executable else _short(Path(sys.executable))
    return shlex.join([python, "-m", *map(str, words)])


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _stages(results: Results, learner: LearnerSpec) -> Iterator[str]:
    spec = results.spec
    if learner.space:
        (configs, seeds), *later = results.scheduler(learner).with_budget(results.full_budget(learner)).rounds()
        rounds = "".join(f", the best {count} × {more}" for count, more in later)
        yield f"{counted(configs, 'config')} × {counted(seeds, 'seed')}{rounds} over {', '.join(learner.space)}"
        yield "final"
    if spec.reference_values(learner) is not None:
        yield "reference"

"""Formats the lines printed before a sweep (the plan and the estimate) and after it (where the results are)."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from sweeps.report.protocol import describe_overlap, tuning_stream
from sweeps.results import Results, audit
from sweeps.results.results import PossiblyStaleRuns
from sweeps.search.progress import EARLIER_RUNS, LearnerProgress, Timing
from sweeps.spec import LearnerSpec
from sweeps.store import Job, RunRecord, SweepFolder
from sweeps.tracking import links
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore
from tacl.catalog import Component
from tacl.core import counted, duration, listed

_SECONDS_PER_HOUR = 3600


def plan(results: Results) -> Iterator[str]:
    """Yield the plan's first lines: the benchmark, each learner's stages, the scoring and the time limit."""
    spec = results.spec
    pretraining = f", after {spec.pretraining_steps:,} of pretraining" if spec.pretraining else ""
    yield f"Benchmark  {spec.benchmark_summary()}: {results.provenance.steps:,} steps per run{pretraining}"
    for note in results.provenance.data_notes:
        yield f"           {note}"
    yield from _tuning_lines(results)
    for learner in spec.learners.values():
        yield f"Learner    {learner.title}: {'; '.join(_describe_stages(results, learner))}"
    if spec.left_out:
        yield f"Left out   {', '.join(spec.left_out)}: name one with --learner to add it"
    yield _scoring_line(results)
    if imbalance := audit.imbalance_warning(results):
        yield f"Warning    {imbalance}"
    if spec.options.time_limit:
        yield (
            f"Time limit {spec.options.time_limit} in total, also if the sweep is resumed: "
            "to fit, a search gets fewer seeds first, then fewer configs"
        )


def saved_code_lines(components: Iterable[Component]) -> list[str]:
    """Return a line for each piece of user code that is loaded from a sweep's saved copy."""
    copies = {}
    for component in components:
        if component.code and component.code.loaded_from:
            copies[component.name] = component.code.loaded_from
    return [f"Code       {name} comes from the saved copy {_display_path(path)}" for name, path in copies.items()]


def change_line(learner: LearnerSpec, reasons: list[str], now_stale: int, restored: int) -> str:
    """Return the plan's line about a learner that has changed, with how many of its runs that affects."""
    effects = []
    if now_stale:
        effects.append(f"{counted(now_stale, 'run')} now stale")
    if restored:
        effects.append(f"{restored:,} current again")
    line = f"Changed    {learner.title}: {'; '.join(reasons)}"
    return f"{line} ({', '.join(effects)})" if effects else line


def possibly_stale_line(learner: LearnerSpec, kept: PossiblyStaleRuns) -> str:
    """Return the plan's line about a learner's runs that still count, though the library or the machine has changed."""
    return f"Kept       {learner.title}: {kept}"


def written_files_line(files: list[str]) -> str:
    """Return the line about files that a learner's settings name, and that turn out to be its output."""
    return (
        f"Output     {listed(files)} changed while the sweep ran, and is ignored as an output. "
        "If it is an input, start a new sweep with --set name=…"
    )


def runs_line(progress: list[LearnerProgress], reused: list[RunRecord], folder: Path) -> str:
    """Return the plan's line that counts the runs. `progress` counts the `reused` runs among those that are done."""
    counts = [f"{sum(learner.remaining for learner in progress):,} to go"]
    already_done = sum(learner.done for learner in progress) - len(reused)
    if already_done > 0:
        counts.append(f"{already_done:,} already done")
    if reused:
        sources = listed(sorted({run.reused_from for run in reused}), most=3)
        counts.append(f"{len(reused):,} reused from {sources}")
    return f"Runs       {', '.join(counts)}, in {folder}"


def estimate(results: Results, timings: Mapping[str, Timing], progress: list[LearnerProgress], cpus: int | None) -> str:
    """Return the plan's line about how much compute the remaining runs need.

    Args:
        results: The sweep.
        timings: The time of a search's run, by the learner's label. A learner without one gets the mean of the others.
        progress: Each learner's progress.
        cpus: The cores that Ray gets, if it runs on this machine alone. Only then is the wall-clock time estimated too.
    """
    remaining = [item.learner.label for item in progress if item.remaining]
    known = [timings[label] for label in remaining if label in timings]
    if not known:
        return "Estimate   comes after the first runs, because a run can't be timed on this machine"
    seconds = results.pace(timings).work_left(progress)
    sources = sorted({timing.source for timing in known})

    resources = results.spec.resources
    if resources.gpu:
        # A recorded run had only its share of a GPU. The other sources time a run that has a whole one.
        share = resources.gpu if sources == [EARLIER_RUNS] else 1
        line = f"Estimate   {_format_hours(seconds * share)} GPU-hours of learning"
    else:
        line = f"Estimate   {_format_hours(seconds * resources.cpu)} core-hours of learning"
        if cpus:
            slots = max(1, int(cpus / resources.cpu))
            line += f", about {duration(seconds / slots)} with {counted(slots, 'run')} at a time"
    return f"{line}, from {' and '.join(sources)}"


def rerun_line(folder: SweepFolder, job: Job) -> str:
    """Return the hint with the command that repeats a failed run in one process."""
    arguments = [_display_path(folder.path), job.learner, "--config", job.config, "--seed", job.seed]
    return f"To debug it: {command('sweeps', 'rerun', *arguments)}"


def report_line(folder: SweepFolder) -> str:
    return f"Report  {_display_path(folder.report / 'index.html')}"


def comparison_line(folder: Path) -> str:
    return f"Comparison  {_display_path(folder / 'index.html')}"


def mlflow_lines(folder: SweepFolder, store: MlflowStore, mirror: MirrorProcess | None, has_everything: bool) -> str:
    """Return the lines that say how to see the sweep in MLflow and, if something is missing there, how to add it."""
    lines = []
    if mirror and mirror.experiment_id and (has_everything or mirror.lacks_only_artifacts):
        lines += _mlflow_link(store, links.view_link(mirror.experiment_id, links.RESULTS_VIEW))
        if not store.ui_address():
            lines.append(f"{store}, experiment {mirror.experiment}")
    elif has_everything:  # A running sweep writes to MLflow itself.
        lines.append(str(store) if store.server else _ui_command(store))
    if mirror and not has_everything:
        fix = command("sweeps", "report", _display_path(folder.path))
        if store.server:
            fix += " --tracking-uri URI"  # Not the real one, which can hold a password.
        condition = "you have restored the experiment" if mirror.is_deleted else "it is available again"
        if mirror.lacks_only_artifacts:
            lines.append(f"Some artifacts are missing. Once uploads work again, add them with: {fix}")
        else:
            lines.append(f"is missing some runs. Once {condition}, add them with: {fix}")
    return _under_heading("MLflow  ", lines)


def mlflow_comparison_lines(store: MlflowStore, experiment_ids: list[str]) -> str:
    """Return the lines that say how to see several sweeps side by side in MLflow, or "" if its address is unknown."""
    return _under_heading("MLflow      ", _mlflow_link(store, links.sweeps_link(experiment_ids)))


def _mlflow_link(store: MlflowStore, link: str) -> list[str]:
    """Return a link into the store's UI, after the command that starts that UI if it is the local one."""
    address = store.ui_address()
    if address is None:
        return []
    return [address + link] if store.server else [_ui_command(store), f"and then open {address}{link}"]


def _ui_command(store: MlflowStore) -> str:
    return command("sweeps", "ui", "--output", _display_path(store.output))


def _under_heading(heading: str, lines: list[str]) -> str:
    return "\n".join(f"{' ' * len(heading) if index else heading}{line}" for index, line in enumerate(lines))


def command(*words: object) -> str:
    """Return the shell command `python -m WORDS`, with the interpreter's path if `python` would find another one."""
    python = "python" if shutil.which("python") == sys.executable else _display_path(Path(sys.executable))
    return shlex.join([python, "-m", *map(str, words)])


def _tuning_lines(results: Results) -> Iterator[str]:
    """Yield the plan's lines about the stream of the search, unless that is the default, and about repeating it."""
    spec, stream = results.spec, results.provenance.search_stream
    if stream and not spec.tune_on.is_default and any(learner.space for learner in spec.learners.values()):
        other = spec.with_search_benchmark()
        settings = f", {other.benchmark_summary()}" if spec.tune_on.benchmark else ""
        yield f"Tuning     on {tuning_stream(results)}{settings}: {stream.steps:,} steps per run"
        if spec.tune_on.first_tasks and other.has_custom_benchmark:
            yield "           Later tasks leak into the search if your benchmark takes scaling or a baseline from them."
        if overlap := describe_overlap(spec):
            yield f"           {overlap} To rule that out, set benchmark.order."
    if spec.options.searches > 1:
        yield f"Searches   {spec.options.searches} for each learner, each with validation and test seeds of its own"


def _describe_stages(results: Results, learner: LearnerSpec) -> Iterator[str]:
    """Yield a description of each stage that a learner has. The search's lists its rounds and its hyperparameters."""
    if learner.space:
        scheduler = results.scheduler(learner).with_budget(results.full_budget(learner))
        (first_configs, first_seeds), *later_rounds = scheduler.rounds()
        rounds = [f"{counted(first_configs, 'config')} × {counted(first_seeds, 'seed')}"]
        rounds += [f"the best {configs} × {seeds}" for configs, seeds in later_rounds]
        yield f"{', '.join(rounds)} over {', '.join(learner.space)}"
        yield "final"
    if results.spec.reference_values(learner) is not None:
        yield "reference"


def _scoring_line(results: Results) -> str:
    options = results.spec.options
    score = results.metric.name
    if options.score != "adapted":
        score = f"{options.score} {score}"
    protocol = f"{counted(options.final_seeds, 'test seed')} on test data"
    if any(learner.space for learner in results.spec.learners.values()):
        protocol = f"{options.sampler} search on validation data, then {protocol}"
    return f"Scoring    {score}; {protocol}"


def _format_hours(seconds: float) -> str:
    """Return a time as a number of hours, with two significant digits."""
    hours = float(f"{seconds / _SECONDS_PER_HOUR:.2g}")
    return f"{hours:,g}" if hours >= 0.01 else "under 0.01"


def _display_path(path: Path) -> str:
    """Return a path relative to the working directory if it is inside that, and otherwise unchanged."""
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)

"""One recorded run again, in this process and with no Ray, so that a debugger works."""

import math
from dataclasses import replace
from pathlib import Path

from sweeps.console.terminal import Terminal
from sweeps.execution.workload import Workload
from sweeps.search.standings import Standings
from sweeps.spec import LearnerSpec, overlays
from sweeps.state import SeedRun, Sweep, revisions
from tacl.core import InputError, listed, prepare_process, torch, unknown
from tacl.experiment import Run

_ROUNDING = 1e-4


def rerun(
    sweep: Sweep, name: str, config: int | None, seed: int | None, data_dir: Path | None, terminal: Terminal
) -> bool:
    """Says whether the score is the recorded one. An exception of the learner's is left to rise."""
    if not (label := overlays.matching(name, sweep.spec.learners)):
        raise InputError(unknown("learner", name, sweep.spec.learners))
    learner, options = sweep.spec.learners[label], sweep.spec.options
    recorded = _chosen(sweep, learner, config, seed)
    job, stored = recorded.job, sweep.records.config_of(recorded.job)
    workload = Workload(replace(sweep.spec, learners={label: learner}), sweep.provenance.profile, data_dir)
    experiment = workload.experiment(label, job.stage, stored.values, job.seed)
    device = recorded.device if torch.cuda.is_available() else "cpu"
    terminal.say(f"{learner.title} #{job.config}, seed {job.seed}, on {experiment.split} data, on the {device}")
    terminal.say(", ".join(f"{key}={value}" for key, value in experiment.values.items()))
    prepare_process(workload.threads, options.precision)
    (run := Run(experiment, workload.dataset.arrays(experiment.split), device, job.stage != "search")).advance()
    result, then = run.result(), recorded.result
    now = f"{sweep.metric.name} {result.score!r}" if result.status == "ok" else f"Diverged by step {result.steps}"
    if then and then.status == result.status and math.isclose(then.score, result.score, rel_tol=_ROUNDING):
        terminal.say(f"{now}: the same as recorded{'' if then.score == result.score else ', but for rounding'}.")
        return True
    before = revisions.history(sweep, label)[stored.revision] | {"device": recorded.device}
    today = revisions.identity(sweep.spec, learner, workload.provenance) | {"device": device}
    causes = listed([key for key in before if before[key] != today[key]])
    cause = (
        f"What has changed since: {causes}." if causes else "Another processor or library version rounds differently."
    )
    terminal.say(
        f"{now}: not as recorded, which was {then.score if then and then.status == 'ok' else recorded.status}. {cause}"
    )
    return False


def _chosen(sweep: Sweep, learner: LearnerSpec, config: int | None, seed: int | None) -> SeedRun:
    """By default the config of the results table, and the first fresh seed that it has."""
    standings = Standings.of(sweep)
    runs = [run for job, run in sweep.records.runs.items() if job.learner == learner.label]
    shown = standings.final(learner) or standings.best(standings.searched(learner)) or standings.reference(learner)
    if config is None and shown:
        config = shown.config.number
    if not (of_config := [run for run in runs if config in (None, run.job.config)]):
        known = listed(list(map(str, sorted({run.job.config for run in runs})))) or "none yet"
        raise InputError(f"{learner.label} has no run of config {config}. Configs with runs: {known}.")
    if not (fitting := [run for run in of_config if seed in (None, run.job.seed)]):
        known = listed(list(map(str, sorted({run.job.seed for run in of_config}))), most=30)
        raise InputError(f"{learner.label} #{config} has no run with seed {seed}. Its seeds: {known}.")
    return min(fitting, key=lambda run: (run.job.stage == "search", run.job.seed))

"""Sweeps with scores that a test makes up in place of runs."""

import csv
from dataclasses import replace

from sweeps.results import Results
from sweeps.search.planner import Planner
from sweeps.store import Journal, RunRecord, Sweep, SweepFolder
from sweeps.store.workload import Workload
from tacl.experiment import Result
from tacl.experiment.evaluation import Score
from tests.helpers import TINY_SINE, spec_of

DIVERGED = 0
FAILED = "failed"


def made_up_results(folder, learners, score=lambda job, values: 1.0, stop_after=None, **options):
    """Run a sweep in which `score(job, values)` gives each run's score, DIVERGED or FAILED. It may stop early."""
    folder.mkdir(exist_ok=True)
    defaults = {"benchmark": TINY_SINE, "sampler": "random", "configs": 3, "seeds": 2}
    spec = spec_of({**defaults, "learners": learners, **options})
    provenance = Workload(spec, "full", None).provenance
    results = Results.of(Sweep(SweepFolder(folder), spec, provenance, Journal(folder / "records.jsonl")))
    planner = Planner(results)
    while len(results.records.runs) != stop_after and (job := planner.next_job()):
        value = score(job, results.records.config_of(job).values)
        planner.record(made_up_run(results, job, value))
    return results


def made_up_run(results, job, score):
    details = {"environment": results.provenance.environment[job.learner], "finished_at": 1e9}
    if score == FAILED:
        return RunRecord(job, None, error="made up", failure="exception", **details)
    if score == DIVERGED:
        return RunRecord(job, Result("diverged", 5.0, 1), **details)
    return RunRecord(job, Result("ok", score, 1, online_steps=[1], online=[score], online_is_held_out=True), **details)


def results_with_scores(folder, scores, **options):
    """Run a sweep with nothing to search, from a list of the test seeds' scores for each learner's label."""
    learners = {label: {"method": "adam"} for label in scores}
    seeds = len(next(iter(scores.values())))
    return made_up_results(
        folder, learners, lambda job, _: scores[job.learner][job.seed - 1000], final_seeds=seeds, **options
    )


def add_task_scores(results, scores):
    """Give each run two tasks at the end, with the (with context, without) pair of `scores` for its learner."""
    for job, run in results.records.runs.items():
        for adapted, score in zip((True, False), scores[job.learner], strict=True):
            run.result.scores.extend(Score(task, "end", adapted, score) for task in range(2))


def csv_rows(table):
    return list(csv.DictReader(table.csv().splitlines()))


def eta_as_score(job, values):
    return values["eta"]


def with_provenance(results, **changes):
    return Results.of(replace(results.sweep, provenance=replace(results.provenance, **changes)))


def with_spec(results, **changes):
    return Results.of(replace(results.sweep, spec=replace(results.spec, **changes)))

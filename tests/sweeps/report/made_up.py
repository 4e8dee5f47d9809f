"""Sweeps with scores that a test makes up in place of runs."""

from dataclasses import replace

from sweeps.results import Results
from sweeps.search.planner import Planner
from sweeps.store import Journal, RunRecord, Sweep, SweepFolder
from sweeps.store.workload import Workload
from tacl.experiment import Result
from tests.helpers import TINY_SINE, spec_of

DIVERGED = 0


def made_up_results(folder, learners, score=lambda job, values: 1.0, stop_after=None, **options):
    """Run a sweep in which `score(job, values)` gives each run's score, or DIVERGED. It may stop after some runs."""
    folder.mkdir(exist_ok=True)
    defaults = {"benchmark": TINY_SINE, "sampler": "random", "configs": 3, "seeds": 2}
    spec = spec_of({**defaults, "learners": learners, **options})
    provenance = Workload(spec, "full", None).provenance
    results = Results.of(Sweep(SweepFolder(folder), spec, provenance, Journal(folder / "records.jsonl")))
    planner = Planner(results)
    while len(results.records.runs) != stop_after and (job := planner.next_job()):
        value = score(job, results.records.config_of(job).values)
        if value == DIVERGED:
            result = Result("diverged", 5.0, 1)
        else:
            result = Result("ok", value, 1, online_steps=[1], online=[value])
        planner.record(RunRecord(job, result, environment=provenance.environment[job.learner]))
    return results


def eta_as_score(job, values):
    return values["eta"]


def with_provenance(results, **changes):
    return Results.of(replace(results.sweep, provenance=replace(results.provenance, **changes)))


def with_spec(results, **changes):
    return Results.of(replace(results.sweep, spec=replace(results.spec, **changes)))

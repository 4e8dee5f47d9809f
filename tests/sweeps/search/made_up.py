"""A planner, with scores that a test makes up in place of runs."""

import math

from sweeps.search.history import History
from sweeps.search.planner import Planner
from sweeps.store import Records, RunRecord
from tacl.core import MSE, Accuracy
from tacl.experiment import Result
from tests.helpers import ETA, spec_of

DIVERGED = Result("diverged", 5.0, 1)


def planner_for(records=None, loss="mse", learners=None, revision=0, **options):
    keys = {"configs": 6, "seeds": 3, "final_seeds": 2, "sampler": "random"} | options
    spec = spec_of({"benchmark": "sine", "learners": learners or {"bgd": {"eta": ETA}}, **keys})
    metric = MSE(baseline=5.0) if loss == "mse" else Accuracy(baseline=0.1)
    return Planner(History(spec, records or Records(), metric, dict.fromkeys(spec.learners, revision)))


def bowl(values, seed):
    """An MSE that is lowest at eta = 5, and differs threefold between seeds."""
    return Result("ok", (0.1 + math.log(values.get("eta", 5) / 5) ** 2) * (1 + seed % 3), 1)


def run_all(planner, objective=bowl):
    """Run jobs one at a time until none is left, and return them. An objective that returns None has raised."""
    jobs = []
    while job := planner.next_job():
        jobs.append(job)
        result = objective(planner.history.records.config_of(job).values, job.seed)
        planner.record(RunRecord(job, result, failure=None if result else "exception"))
    return jobs


def winner(planner):
    history = planner.history
    best = history.best(history.searched(history.spec.learners["bgd"]))
    return best and best.config.values["eta"]

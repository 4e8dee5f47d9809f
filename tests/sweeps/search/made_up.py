"""A planner, with scores that a test makes up in place of runs."""

import math

from sweeps.search.cost import Cost
from sweeps.search.planner import Planner
from sweeps.search.standings import Standings
from sweeps.state import Records, SeedRun
from tacl.core import default_metric
from tacl.experiment import Result
from tests.helpers import ETA, spec_of

DIVERGED = Result("diverged", 5.0, 1)


def planner_for(records=None, loss="mse", learners=None, **options):
    keys = {"configs": 6, "seeds": 3, "final_seeds": 2, "sampler": "random"} | options
    spec = spec_of({"benchmark": "sine", "learners": learners or {"bgd": {"eta": ETA}}, **keys})
    return Planner(
        Standings(
            spec,
            records or Records(),
            Cost(default_metric(loss, 5.0 if loss == "mse" else 0.1), 5.0 if loss == "mse" else 0.1),
        )
    )


def bowl(values, seed):
    return Result("ok", (0.1 + math.log(values.get("eta", 5) / 5) ** 2) * (1 + seed % 3), 1)


def run_all(planner, objective=bowl):
    jobs = []
    while job := planner.next_job():
        jobs.append(job)
        planner.record(SeedRun(job, objective(planner.standings.records.config_of(job).values, job.seed), error="x"))
    return jobs


def winner(planner):
    standings = planner.standings
    best = standings.best(standings.searched(standings.spec.learners["bgd"]))
    return best and best.config.values["eta"]

"""The planner, with scores that the test makes up in place of runs."""

import math
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeps.search.planner import ATTEMPTS, Planner
from sweeps.search.standings import Standings
from sweeps.state.records import Records, SeedRun
from tacl.core.losses import METRICS
from tacl.experiment.result import Result
from tests.helpers import ETA, spec_of


def planner_for(records=None, loss="mse", learners=None, **options):
    keys = {"configs": 6, "seeds": 3, "final_seeds": 2, "sampler": "random"} | options
    spec = spec_of({"benchmark": "sine", "learners": learners or {"bgd": {"eta": ETA}}, **keys})
    return Planner(Standings(spec, records or Records(), METRICS[loss]))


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


def test_diverged_seeds_stay_in_the_mean():
    def objective(values, seed):
        if values["eta"] == 1:
            return Result("ok", 0.99, 1) if seed == 0 else Result("diverged", 0.1, 1)
        return Result("ok", 0.8, 1)

    planner = planner_for(loss="cross_entropy", learners={"bgd": {"eta": {"choices": [1, 2]}}})
    assert len(run_all(planner, objective)) == 2 * 3 + 2
    assert winner(planner) == 2


def test_a_config_is_never_scored_on_its_survivors():
    planner = planner_for(learners={"bgd": {"eta": {"choices": [1, 2]}}})
    run_all(planner, lambda values, seed: None if (values["eta"], seed) == (1, 2) else Result("ok", values["eta"], 1))
    assert winner(planner) == 2
    assert not planner.standings.is_complete(planner.standings.spec.learners["bgd"])


def test_no_winner_is_tested_where_every_config_diverges():
    jobs = run_all(planner := planner_for(), lambda *_: Result("diverged", 5.0, 1))
    assert winner(planner) is None
    assert {job.stage for job in jobs} == {"search"}


def test_a_crash_is_retried_up_to_a_cap_and_is_no_divergence():
    planner = planner_for(learners={"adam": {}}, final_seeds=1)
    outcomes = [planner.worker_died(planner.next_job()) for _ in range(ATTEMPTS)]
    assert [run and run.status for run in outcomes] == [None, None, "failed"]
    assert planner.next_job() is None


def test_a_learner_whose_runs_all_fail_alike_is_stopped_and_others_go_on():
    planner = planner_for(learners={"bgd": {"eta": ETA}, "adam": {}}, configs=50)
    jobs = run_all(planner, lambda values, seed: None if "eta" in values else bowl(values, seed))
    assert Counter(job.learner for job in jobs) == {"bgd": 3, "adam": 2}


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_model_based_proposals_close_in_on_the_optimum(sampler):
    planner = planner_for(
        learners={"bgd": {"eta": {"low": 1e-3, "high": 1e6, "log": True}}}, sampler=sampler, configs=21, seeds=1
    )
    run_all(planner)
    configs = planner.standings.records.configs["bgd"]
    assert [config.origin for config in configs] == ["random"] * 7 + ["model"] * 14
    assert 2.5 < winner(planner) < 10


def test_a_wide_cluster_gets_bounded_configs_and_work_from_every_learner():
    planner = planner_for(
        learners={"bgd": {"eta": ETA}, "metabgd": {"eta": ETA}, "adam": {}}, configs=40, sampler="tpe"
    )
    assert Counter(job.learner for job in iter(planner.next_job, None)) == {"bgd": 4 * 3, "metabgd": 4 * 3, "adam": 2}


def test_racing_spends_fewer_seeds_on_the_same_winner():
    full, raced = (planner_for(configs=30, seeds=10, racing=racing) for racing in (False, True))
    assert len(run_all(raced)) < len(run_all(full)) / 2
    assert winner(raced) == winner(full)
    records = raced.standings.records
    assert {dropped.reason for dropped in records.dropped.values()} == {"worse"}
    history = raced.plans["bgd"]._history()
    assert [cost for _, cost in history] == pytest.approx([cost for _, cost in full.plans["bgd"]._history()])
    run_all(planner_for(records, configs=30, seeds=10))  # with racing off again, the dropped configs are made up
    assert sum(job.stage == "search" for job in records.runs) == 300


def test_racing_drops_a_config_at_its_first_divergence():
    planner = planner_for(racing=True, seeds=10)
    assert len(run_all(planner, lambda *_: Result("diverged", 5.0, 1))) == 6


def test_changing_ones_mind_reuses_all_that_was_done():
    first = run_all(planner := planner_for())
    records = planner.standings.records
    wider = {"bgd": {"eta": ETA | {"high": 100}}, "adam": {}}
    second = run_all(planner_for(records, learners=wider, configs=8, seeds=4, final_seeds=3))
    assert not set(first) & set(second)
    assert sum(job.stage == "search" for job in first + second) == 8 * 4
    narrower = planner_for(records, learners={"bgd": {"eta": {"low": 20, "high": 30}}})
    run_all(narrower)
    assert winner(narrower) >= 20


@given(st.integers(0, 2**32), st.sampled_from(["random", "tpe"]), st.booleans(), st.integers(1, 12))
def test_any_order_of_completions_failures_and_restarts(seed, sampler, racing, width):
    rng, records, running = random.Random(seed), Records(), []
    learners = {"bgd": {"eta": ETA, "reference": "paper"}, "metabgd": {"samples": {"low": 1, "high": 3}}, "adam": {}}

    def restart():
        running.clear()
        return planner_for(records, learners=learners, sampler=sampler, racing=racing, configs=5, seeds=4)

    planner = restart()
    while not all(map(planner.standings.is_complete, planner.standings.spec.learners.values())):
        while len(running) < width and (job := planner.next_job()):
            assert job not in running
            assert job not in records.runs or not records.runs[job].result
            running.append(job)
        event = rng.random()
        if event < 0.05 or not running:
            planner = restart()
            continue
        job = running.pop(rng.randrange(len(running)))
        if event < 0.15:
            planner.worker_died(job)
        else:
            planner.record(
                SeedRun(job, None if event < 0.2 else bowl(records.config_of(job).values, job.seed), error="x")
            )
    for label, count in {"bgd": 5, "metabgd": 3}.items():
        searched = [str(config.values) for config in records.configs[label] if config.origin != "reference"]
        assert len(searched) == len(set(searched)) == count
        learner = planner.standings.spec.learners[label]
        assert (
            planner.standings.final(learner).config
            == planner.standings.best(planner.standings.searched(learner)).config
        )
    stages = Counter(job.stage for job in records.runs)
    assert stages["reference"] == 4
    assert racing or stages["search"] == 8 * 4

import math
from collections import Counter, deque

import pytest

from sweeps.search.progress import LearnerProgress
from sweeps.search.racing import Racing
from sweeps.search.scheduler import Budget
from sweeps.store import RunRecord
from tacl.experiment import Result
from tests.sweeps.search.made_up import DIVERGED, bowl, planner_for, run_all, winner


def raced(records=None, **options):
    return planner_for(records, **{"racing": True, "configs": 26, "seeds": 10} | options)


def seeds_by_config(planner):
    return Counter(job.config for job in planner.history.records.runs if job.stage == "search")


def test_rounds():
    assert Racing(Budget(26, 10)).rounds() == [(26, 1), (7, 3), (2, 10)]
    assert Racing(Budget(200, 100)).rounds() == [(200, 1), (50, 3), (15, 10), (5, 30), (2, 100)]
    assert (Racing(Budget(1, 2)).rounds(), Racing(Budget(9, 1)).rounds()) == ([(1, 1), (1, 2)], [(9, 1)])


@pytest.mark.parametrize("width", [1, 8, 100])
def test_all_share_one_seed_the_best_get_more_and_the_plan_counts_them(width):
    planner, flying = raced(), deque()
    history = planner.history
    planned = LearnerProgress.of(history, history.spec.learners["bgd"]).remaining
    while True:
        while len(flying) < width and (job := planner.next_job()):
            flying.append(job)
        if not flying:
            break
        job = flying.pop()  # the last to start ends first
        planner.record(RunRecord(job, bowl(history.records.config_of(job).values, job.seed)))
    assert Counter(seeds_by_config(planner).values()) == {1: 19, 3: 5, 10: 2}
    assert len(history.records.runs) == planned == 54 + 2
    assert winner(planner) == min(
        (c.values["eta"] for c in history.records.configs["bgd"]), key=lambda eta: abs(math.log(eta / 5))
    )
    assert history.complete


def test_each_of_several_searches_races_on_its_own_seeds():
    run_all(planner := raced(searches=3, configs=12))
    history = planner.history
    for search, groups in enumerate(history.searches(history.spec.learners["bgd"])):
        assert Counter(len(group.costs) for group in groups) == {1: 9, 3: 1, 10: 2}
        assert {seed for group in groups for seed in group.costs} == set(range(10_000 * search, 10_000 * search + 10))
        closest = min(groups, key=lambda group: abs(math.log(group.config.values["eta"] / 5)))
        assert history.finals(history.spec.learners["bgd"])[search].config == closest.config
    assert history.complete


def test_a_kill_after_any_run_changes_nothing():
    whole, records = run_all(raced()), None
    for expected in whole:
        planner = raced(records)
        job = planner.next_job()
        assert job == expected
        records = planner.history.records
        planner.record(RunRecord(job, bowl(records.config_of(job).values, job.seed)))
    assert raced(records).next_job() is None


def test_more_configs_join_the_race_and_no_racing_makes_up_all_seeds():
    first = run_all(planner := raced(configs=10))
    second = run_all(planner := raced(planner.history.records))
    assert not set(first) & set(second)
    assert len(seeds_by_config(planner)) == 26
    assert planner.history.complete
    run_all(planner := raced(planner.history.records, racing=False))
    assert set(seeds_by_config(planner).values()) == {10}


def test_a_dropped_config_comes_back_when_its_betters_no_longer_compete():
    run_all(planner := raced(learners={"bgd": {"eta": {"choices": [4, 5, 20, 30]}}}))
    history = planner.history
    assert {g.config.values["eta"] for g in history.searched(history.spec.learners["bgd"]) if g.dropped} == {20, 30}
    run_all(planner := raced(history.records, learners={"bgd": {"eta": {"choices": [20, 30]}}}))
    assert (winner(planner), len(history.records.configs["bgd"])) == (20, 4)


@pytest.mark.parametrize("trouble", [DIVERGED, None])
@pytest.mark.parametrize("bad_seed", [0, 2, 7])
def test_where_the_leaders_go_wrong_late_the_next_in_line_wins(trouble, bad_seed):
    planner = raced(learners={"bgd": {"eta": {"choices": list(range(1, 13))}}})
    run_all(
        planner,
        lambda values, seed: trouble if values["eta"] < 6 and seed == bad_seed else Result("ok", values["eta"], 1),
    )
    assert (winner(planner), planner.history.complete) == (6, True)


def test_where_all_diverge_on_some_seed_the_one_that_lasted_longest_gets_all_seeds():
    planner = raced(learners={"bgd": {"eta": {"choices": [1, 2, 3]}}})
    run_all(planner, lambda values, seed: DIVERGED if seed == values["eta"] else Result("ok", 1.0, 1))
    assert (winner(planner), planner.history.complete) == (3, True)


def test_where_every_run_diverges_few_are_spent():
    assert len(run_all(planner := raced(configs=6), lambda *_: DIVERGED)) == 6 + 9
    assert winner(planner) is None

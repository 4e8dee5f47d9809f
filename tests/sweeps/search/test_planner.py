"""The planner, with scores that the test makes up in place of runs."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweeps.search.cost import cost_for_sampler, run_cost
from sweeps.search.planner import ATTEMPTS
from sweeps.store.records import Records, RunRecord
from tacl.experiment.result import Result
from tests.helpers import ETA
from tests.sweeps.search.made_up import DIVERGED, bowl, planner_for, run_all, winner


def test_a_config_is_never_scored_on_its_survivors():
    def objective(values, seed):
        if values["eta"] == 1:
            return Result("ok", 0.99, 1) if seed == 0 else Result("diverged", 0.1, 1)
        return Result("ok", 0.8, 1)

    planner = planner_for(loss="cross_entropy", learners={"bgd": {"eta": {"choices": [1, 2]}}})
    assert len(run_all(planner, objective)) == 2 * 3 + 2
    assert winner(planner) == 2


def test_a_config_that_diverged_wins_only_if_all_did():
    def objective(values, seed):
        return DIVERGED if seed < values["eta"] - 1 else Result("ok", 40 / values["eta"] ** 9, 1)

    for choices, expected in [([1, 2, 3], 1), ([2, 3, 4], 2)]:
        run_all(planner := planner_for(learners={"bgd": {"eta": {"choices": choices}}}), objective)
        assert winner(planner) == expected


def test_mse_is_compared_in_ratios_so_that_no_hard_seed_decides_alone():
    scores = {1: [0.1, 0.1, 12], 2: [0.5, 0.5, 8]}
    planner = planner_for(learners={"bgd": {"eta": {"choices": [1, 2]}}})
    run_all(planner, lambda values, seed: Result("ok", scores[values["eta"]][seed % 3], 1))
    assert winner(planner) == 1


@pytest.mark.parametrize(("loss", "worst_finished"), [("mse", 50.0), ("cross_entropy", 0.0)])
def test_diverging_or_failing_costs_more_than_any_finished_run(loss, worst_finished):
    metric = planner_for(loss=loss).history.metric
    finished = run_cost(metric, Result("ok", worst_finished, 1))
    diverged = run_cost(metric, Result("diverged", metric.baseline, 1))
    assert finished < diverged == run_cost(metric, None)
    assert cost_for_sampler(metric, finished) < cost_for_sampler(metric, diverged)


def test_a_config_that_raises_cannot_win_and_the_sweep_is_complete_without_it():
    planner = planner_for(learners={"bgd": {"eta": {"choices": [1, 2]}}})
    run_all(planner, lambda values, seed: None if (values["eta"], seed) == (1, 2) else Result("ok", values["eta"], 1))
    assert winner(planner) == 2
    assert planner.history.complete


@pytest.mark.parametrize("racing", [False, True])
@pytest.mark.parametrize("search_seed", range(5))
def test_a_search_finds_the_small_part_of_a_range_that_works(racing, search_seed):
    learners = {"bgd": {"eta": {"low": 1, "high": 100}}}
    planner = planner_for(learners=learners, configs=8, sampler="tpe", racing=racing, search_seed=search_seed)
    run_all(planner, lambda values, seed: None if values["eta"] > 5 else bowl(values, seed))
    assert planner.history.complete


def test_the_sampler_stays_away_from_where_configs_raise():
    def failures(sampler):
        planner = planner_for(configs=40, seeds=1, sampler=sampler)
        run_all(planner, lambda values, seed: None if values["eta"] > 3 else bowl({"eta": 3 * values["eta"]}, seed))
        return sum(not run.result for run in planner.history.records.runs.values())

    assert failures("tpe") < 0.6 * failures("random")


def test_a_lost_worker_is_no_verdict_and_the_next_invocation_tries_again():
    planner = planner_for(learners=(learners := {"bgd": {"eta": {"choices": [5, 9]}}}))
    for _ in range(ATTEMPTS):
        planner.worker_failed(lost := planner.next_job(), "")
    run_all(planner)
    assert not planner.history.complete
    assert lost in run_all(again := planner_for(planner.history.records, learners=learners))
    assert (again.history.complete, winner(again)) == (True, 5)


@pytest.mark.parametrize(("reference", "origins"), [({"eta": 7}, ["start", "random"]), ({"eta": 99}, ["random"] * 2)])
def test_a_reference_inside_the_ranges_is_the_first_config(reference, origins):
    run_all(planner := planner_for(learners={"bgd": {"eta": ETA, "reference": reference}}, configs=2))
    configs = planner.history.records.configs["bgd"]
    assert [config.origin for config in configs] == [*origins, "reference"]
    assert (configs[0].values["eta"] == reference["eta"]) == ("start" in origins)


def test_no_winner_is_tested_where_every_config_diverges():
    jobs = run_all(planner := planner_for(), lambda *_: Result("diverged", 5.0, 1))
    assert winner(planner) is None
    assert {job.stage for job in jobs} == {"search"}


def test_a_crash_is_retried_up_to_a_cap_and_is_no_divergence():
    planner = planner_for(learners={"adam": {}}, final_seeds=1)
    outcomes = [planner.worker_failed(planner.next_job(), "") for _ in range(ATTEMPTS)]
    assert [run and run.status for run in outcomes] == [None, None, "failed"]
    assert planner.next_job() is None


def test_a_learner_whose_runs_all_fail_alike_is_stopped_and_others_continue():
    planner = planner_for(learners={"bgd": {"eta": ETA}, "adam": {}}, configs=50)
    jobs = run_all(planner, lambda values, seed: None if "eta" in values else bowl(values, seed))
    assert Counter(job.learner for job in jobs) == {"bgd": 5, "adam": 2}


@pytest.mark.parametrize(
    "change", [{"revision": 1}, {"learners": {"bgd": {"eta": ETA, "samples": 3}}}], ids=["code", "value"]
)
def test_a_learner_that_a_change_has_broken_is_stopped_as_early_as_a_new_one(change):
    run_all(working := planner_for(configs=1))
    broken = run_all(planner_for(working.history.records, configs=50, **change), lambda *_: None)
    new = run_all(planner_for(configs=50), lambda *_: None)
    assert len(broken) == len(new) == 5


def test_failures_are_alike_by_their_origin_whatever_their_messages_say():
    def runs_until_stopped(origin_of):
        planner = planner_for(learners={"adam": {}}, final_seeds=10)
        while job := planner.next_job():
            error = f"The worker died, says seed {job.seed}"
            planner.record(RunRecord(job, None, error=error, failure="exception", failure_origin=origin_of(job)))
        return len(planner.history.records.runs)

    assert runs_until_stopped(lambda job: "ValueError at mine.py:7") == 3
    assert runs_until_stopped(lambda job: f"ValueError at mine.py:{job.seed}") == 10


def test_an_exception_that_reads_like_a_dead_worker_is_still_the_configs_own_failure():
    planner = planner_for(learners={"bgd": {"eta": {"choices": [5, 9]}}})
    planner.record(RunRecord(planner.next_job(), None, error="The worker died 3 times.", failure="exception"))
    run_all(planner)
    assert planner.history.complete


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_model_based_proposals_close_in_on_the_optimum(sampler):
    planner = planner_for(
        learners={"bgd": {"eta": {"low": 1e-3, "high": 1e6, "log": True}}}, sampler=sampler, configs=21, seeds=1
    )
    run_all(planner)
    configs = planner.history.records.configs["bgd"]
    assert [config.origin for config in configs] == ["random"] * 7 + ["model"] * 14
    assert 2.5 < winner(planner) < 10


def test_a_wide_cluster_gets_bounded_configs_and_work_from_every_learner():
    planner = planner_for(
        learners={"bgd": {"eta": ETA}, "metabgd": {"eta": ETA}, "adam": {}}, configs=40, sampler="tpe"
    )
    assert Counter(job.learner for job in iter(planner.next_job, None)) == {"bgd": 4 * 3, "metabgd": 4 * 3, "adam": 2}


def test_changing_ones_mind_reuses_all_that_was_done():
    first = run_all(planner := planner_for())
    records = planner.history.records
    wider = {"bgd": {"eta": ETA | {"high": 100}}, "adam": {}}
    second = run_all(planner_for(records, learners=wider, configs=8, seeds=4, final_seeds=3))
    assert not set(first) & set(second)
    assert sum(job.stage == "search" for job in first + second) == 8 * 4
    narrower = planner_for(records, learners={"bgd": {"eta": {"low": 20, "high": 30}}})
    run_all(narrower)
    assert winner(narrower) >= 20


@given(st.integers(0, 2**32), st.sampled_from(["random", "tpe"]), st.booleans(), st.integers(1, 12), st.integers(1, 2))
def test_any_order_of_completions_failures_and_restarts(seed, sampler, racing, width, searches):
    rng, records, running = random.Random(seed), Records(), []
    learners = {"bgd": {"eta": ETA, "reference": "paper"}, "metabgd": {"samples": {"low": 1, "high": 3}}, "adam": {}}

    def restart():
        running.clear()
        return planner_for(
            records, learners=learners, sampler=sampler, racing=racing, configs=5, seeds=4, searches=searches
        )

    planner = restart()
    while not all(map(planner.history.is_complete, planner.history.spec.learners.values())):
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
            planner.worker_failed(job, "")
        else:
            planner.record(RunRecord(job, None if event < 0.2 else bowl(records.config_of(job).values, job.seed)))
    for label, count in {"bgd": 5, "metabgd": 3}.items():
        configs = [config for config in records.configs[label] if config.origin != "reference"]
        searched = [(config.search_number, str(config.values)) for config in configs]
        assert len(searched) == len(set(searched)) == count * searches
        learner = planner.history.spec.learners[label]
        assert planner.history.final(learner).config == planner.history.best(planner.history.searched(learner)).config
    stages = Counter(job.stage for job in records.runs)
    assert stages["reference"] == 4 * searches
    for learner in [] if racing else planner.history.spec.learners.values():
        assert all(len(group.results) == 4 or group.failed for group in planner.history.searched(learner))

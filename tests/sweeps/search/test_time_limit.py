"""A planner against a made-up clock."""

import heapq
from collections import Counter

import pytest

from sweeps.search.progress import Pace
from sweeps.search.time_limit import TimeLimit, seconds_used
from sweeps.spec.durations import parse_duration
from sweeps.store import Job, Records, RunRecord
from tacl import InputError
from tests.helpers import ETA
from tests.sweeps.search.made_up import DIVERGED, bowl, planner_for

SECONDS = {"bgd": 5, "metabgd": 20}


def run_within(limit, records, first_guess=1, slots=2, objective=bowl, reference=None, **options):
    """Return the history and the time at the end. The first guess at each run's length is off by that factor."""
    learners = {label: {"eta": ETA, "reference": reference} for label in SECONDS}
    options = {"configs": 500, "seeds": 10, "final_seeds": 10, "time_limit": limit} | options
    planner = planner_for(records, learners=learners, **options)
    now, flying = seconds_used(planner.history), []
    pace = Pace({label: first_guess * seconds for label, seconds in SECONDS.items()} if first_guess else {})
    planner.time_limit = TimeLimit(parse_duration(limit), parse_duration(limit), pace, slots, lambda: now)
    while True:
        while len(flying) < slots and (job := planner.next_job()):
            heapq.heappush(flying, (now + SECONDS[job.learner], job))
        if not flying:
            return planner.history, now
        now, job = heapq.heappop(flying)
        run = RunRecord(job, objective(records.config_of(job).values, job.seed), SECONDS[job.learner], 0, now)
        planner.record(run)
        pace.add(run)


def searched(records, learner):
    """The configs and the seeds that have run."""
    jobs = [job for job in records.runs if job[:2] == (learner, "search")]
    return len({job.config for job in jobs}), len({job.seed for job in jobs})


def configs_tested(records):
    return Counter(
        learner for learner, _ in {(job.learner, job.config) for job in records.runs if job.stage == "final"}
    )


@pytest.mark.parametrize("racing", [False, True])
def test_the_winners_are_tested_in_time_after_fair_shares_and_a_longer_limit_resumes(racing):
    records = Records()
    for limit in ("10m", "20m"):
        history, ended = run_within(limit, records, racing=racing)
        assert 0.85 * parse_duration(limit) < ended <= parse_duration(limit)
        assert history.complete
        runs = Counter(job.learner for job in records.runs if job.stage == "search")
        assert runs["bgd"] * 5 == pytest.approx(runs["metabgd"] * 20, rel=0.2)
        before = len(records.entries)
        run_within(limit, records, racing=racing)
        assert len(records.entries) == before


@pytest.mark.parametrize("racing", [False, True])
def test_seeds_are_cut_before_configs(racing):
    # The two workers have 680 s. The tests take 250 s of that, and 12 configs on one seed take 300 s.
    history, ended = run_within("6m", records := Records(), configs=12, racing=racing)
    assert [searched(records, label)[0] for label in SECONDS] == [12, 12]
    assert searched(records, "metabgd")[1] < searched(records, "bgd")[1]
    assert history.complete
    assert 0.8 * 360 < ended <= 360


@pytest.mark.parametrize("racing", [False, True])
@pytest.mark.parametrize("first_guess", [None, 0.1, 10])
def test_a_wrong_first_guess_is_corrected_and_test_data_is_consulted_once(first_guess, racing):
    history, ended = run_within("10m", records := Records(), first_guess, configs=40, racing=racing)
    assert 0.9 * 600 < ended <= 600
    assert searched(records, "metabgd")[0] >= 20
    assert configs_tested(records) == dict.fromkeys(SECONDS, 1)
    assert history.complete


@pytest.mark.parametrize("racing", [False, True])
@pytest.mark.parametrize("slots", [1, 7, 200])
def test_any_number_of_workers_ends_in_time_although_configs_diverge_or_fail(slots, racing):
    def troubled(values, seed):
        return DIVERGED if values["eta"] > 12 else None if values["eta"] < 1.5 else bowl(values, seed)

    history, ended = run_within("8m", records := Records(), 1, slots, troubled, configs=60, racing=racing)
    assert ended <= 480
    assert configs_tested(records) == dict.fromkeys(SECONDS, 1)
    assert history.complete


def test_a_limit_that_is_ample_cuts_nothing():
    _, ended = run_within("1h", records := Records(), configs=12, racing=True)
    assert not records.out_of_time
    assert len(records.runs) == 2 * (12 + 3 * 2 + 2 * 7 + 10)
    assert ended < 600


def test_a_limit_that_is_too_short_tests_one_config_after_one_validation_seed():
    history, _ = run_within("1s", records := Records())
    assert history.complete
    assert [searched(records, label) for label in SECONDS] == [(1, 1), (1, 1)]


@pytest.mark.parametrize(
    "change", [{"revision": 1}, {"learners": {"bgd": {"eta": ETA, "samples": 1}}}], ids=["code", "value"]
)
def test_a_cut_does_not_outlast_a_change_of_the_learner_and_holds_again_when_that_is_undone(change):
    run_within("1s", records := Records())

    def budget(**keys):
        history = planner_for(records, configs=500, seeds=10, time_limit="1s", **keys).history
        return history.budget(history.spec.learners["bgd"])

    assert budget(**change) == (500, 10)
    assert budget() == (1, 1)


def test_finished_seeds_still_count_under_a_limit_that_is_used_up():
    run_within("1h", records := Records(), configs=3)
    before = dict(records.runs)
    history, _ = run_within("1s", records, configs=6)
    assert history.complete
    assert history.current().keys() == before.keys() == records.runs.keys()


def test_a_final_run_waits_for_the_same_run_of_the_reference():
    planner = planner_for(learners={"bgd": {"eta": ETA, "reference": {"eta": 5}}}, configs=1, seeds=1)
    search, reference = planner.next_job(), planner.next_job()
    planner.record(RunRecord(search, bowl({}, 0)))
    final = planner.next_job()
    assert [(job.stage, job.seed) for job in (reference, final)] == [("reference", 1000), ("final", 1001)]
    assert planner.next_job() is None


def test_lengths_of_time():
    assert list(map(parse_duration, ["2h", "1h30m", "90 min", "1.5 Hours", "1d 1s"])) == [7200, 5400, 5400, 5400, 86401]
    for text in ("120", "0h", "-2h", "2 months", "1:30", ""):
        with pytest.raises(InputError, match="as in 2h"):
            parse_duration(text)


@pytest.mark.parametrize("racing", [False, True])
def test_several_searches_share_the_time_and_all_their_winners_are_tested(racing):
    records = Records()
    history, ended = run_within("20m", records, racing=racing, searches=3)
    assert 0.85 * 1200 < ended <= 1200
    assert history.complete
    assert configs_tested(records) == {"bgd": 3, "metabgd": 3}
    runs = Counter(job.seed // 10_000 for job in records.runs if job[:2] == ("bgd", "search"))
    assert list(runs.values()) == pytest.approx([runs[0]] * 3, rel=0.1)


def test_test_runs_that_are_longer_than_those_of_the_search_are_expected_to_be():
    pace = Pace({"bgd": 2}, test_length=5)
    assert (pace.seconds("bgd", "search"), pace.seconds("bgd", "final")) == (2, 10)
    pace.add(RunRecord(Job("bgd", "reference", 0, 1000), bowl({}, 0), seconds=15))
    assert (pace.seconds("bgd", "search"), pace.seconds("bgd", "final")) == (3, 15)


def test_a_cut_that_was_lifted_does_not_hold_the_search_when_configs_is_raised():
    records = Records()
    run_within("1h", records, first_guess=100, configs=6, seeds=3, final_seeds=2)
    assert records.out_of_time
    run_within("1h", records, configs=12, seeds=3, final_seeds=2)
    assert searched(records, "bgd") == (12, 3)

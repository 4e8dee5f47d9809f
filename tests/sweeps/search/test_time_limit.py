"""Two workers and a made-up clock."""

import heapq
from collections import Counter

import pytest

from sweeps.search.progress import Pace
from sweeps.search.time_limit import TimeLimit, seconds_used
from sweeps.spec.durations import seconds_in
from sweeps.state import Records, SeedRun
from tacl import InputError
from tests.helpers import ETA
from tests.sweeps.search.made_up import bowl, planner_for

SECONDS = {"bgd": 5, "metabgd": 20}


def run_within(limit, records, **options):
    learners = {label: {"eta": ETA} for label in SECONDS}
    planner = planner_for(
        records, learners=learners, configs=500, seeds=10, final_seeds=10, time_limit=limit, **options
    )
    now, flying = seconds_used(planner.standings), []
    planner.time_limit = TimeLimit(seconds_in(limit), seconds_in(limit), Pace(SECONDS), 2, lambda: now)
    while True:
        while len(flying) < 2 and (job := planner.next_job()):
            heapq.heappush(flying, (now + SECONDS[job.learner], job))
        if not flying:
            return planner.standings, now
        now, job = heapq.heappop(flying)
        planner.record(SeedRun(job, bowl(records.config_of(job).values, job.seed), SECONDS[job.learner], 0, now))


@pytest.mark.parametrize("racing", [False, True])
def test_the_winners_are_tested_in_time_after_fair_shares_and_a_longer_limit_goes_on(racing):
    records = Records()
    for limit in ("30m", "1h"):
        standings, ended = run_within(limit, records, racing=racing)
        assert 0.75 * seconds_in(limit) < ended <= seconds_in(limit)
        assert standings.complete
        runs = Counter(job.learner for job in records.runs if job.stage == "search")
        assert runs["bgd"] * 5 == pytest.approx(runs["metabgd"] * 20, rel=0.2)
        before = len(records.entries)
        run_within(limit, records, racing=racing)
        assert len(records.entries) == before


def test_a_limit_that_is_too_short_still_gives_a_winner():
    standings, _ = run_within("1s", Records())
    assert standings.complete
    assert [len(configs) for configs in standings.records.configs.values()] == [1, 1]


def test_lengths_of_time():
    assert list(map(seconds_in, ["2h", "1h30m", "90 min", "1.5 Hours", "1d 1s"])) == [7200, 5400, 5400, 5400, 86401]
    for text in ("120", "0h", "-2h", "2 months", "1:30", ""):
        with pytest.raises(InputError, match="as in 2h"):
            seconds_in(text)

"""Each searcher of the search benchmark uses its budget, and finds the minimum of a quadratic."""

import math
from functools import partial

import pytest

from benchmarks import searchers
from benchmarks.search_problems import Objective
from tacl.experiment import Result


class Quadratic(Objective):
    """An objective that trains nothing, and is lowest at eta = 20."""

    def _run(self, values, stage, seed):
        return Result("ok", 0.1 + math.log(values["eta"] / 20) ** 2, 1)


@pytest.mark.parametrize(
    ("search", "in_flight", "budget"),
    [(partial(searchers.ours, "tpe"), 8, 30), (searchers.stock, 1, 120), (searchers.smac, 1, 30)],
    ids=["ours", "stock", "smac"],
)
def test_a_search_stays_within_its_budget_and_finds_the_optimum(search, in_flight, budget, monkeypatch):
    monkeypatch.setattr(searchers, "RUNS", 30)
    monkeypatch.setattr(searchers, "STOCK_RUNS", 120)
    objective = Quadratic("sine", 0)
    winner = search(objective, in_flight)
    assert budget - 2 <= objective.runs <= budget
    assert 5 < winner["eta"] < 80

"""Each side of the search benchmark spends its budget, and finds the bottom of a bowl."""

import math
from functools import partial

import pytest

from benchmarks import searchers
from benchmarks.search_problems import Objective
from tacl.experiment import Result


class Bowl(Objective):
    def _run(self, values, stage, seed):
        return Result("ok", 0.1 + math.log(values["eta"] / 20) ** 2, 1)


@pytest.mark.parametrize(
    ("search", "width", "runs"),
    [(partial(searchers.ours, "tpe"), 8, 30), (searchers.stock, 1, 120), (searchers.smac, 1, 30)],
)
def test_a_search_keeps_to_its_budget_and_finds_the_optimum(search, width, runs, monkeypatch):
    monkeypatch.setattr(searchers, "RUNS", 30)
    monkeypatch.setattr(searchers, "STOCK_RUNS", 120)
    winner = search(objective := Bowl("sine", 0), width)
    assert runs - 2 <= objective.runs <= runs
    assert 5 < winner["eta"] < 80

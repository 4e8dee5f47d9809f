"""Which evaluations a run makes, and how each kind of score is computed from them."""

import numpy as np
import pytest

from tacl.experiment import Run
from tacl.experiment.evaluation import Evaluator
from tests.helpers import TINY_SINE, finished, new_run

THREE_TASKS = TINY_SINE | {"tasks": 3}


def test_each_kind_of_score_matches_its_definition():
    results = [
        finished(new_run("sgd", THREE_TASKS, score=name)) for name in ("adapted", "unadapted", "online", "anytime")
    ]
    adapted, unadapted, online, anytime = results
    assert adapted.matrix[-1] == adapted.task_scores("end")
    assert np.diagonal(anytime.matrix[1:]).tolist() == adapted.task_scores("learned", adapted=False)
    assert unadapted.score == pytest.approx(np.mean(adapted.task_scores("end", adapted=False)))
    assert online.score == pytest.approx(np.mean(adapted.online))
    assert anytime.score == pytest.approx(np.mean([np.mean(anytime.matrix[i][:i]) for i in (1, 2, 3)]))
    assert len({result.score for result in results}) == 4


@pytest.mark.parametrize(("name", "evaluations"), [("adapted", 10), ("unadapted", 3), ("online", 0), ("anytime", 6)])
def test_a_search_run_gives_the_same_score_with_fewer_evaluations(name, evaluations, monkeypatch):
    full_run = new_run("bgd", THREE_TASKS, score=name)
    expected = finished(full_run).score
    calls = []
    original_score = Evaluator.score

    def counting_score(*arguments):
        calls.append(arguments)
        return original_score(*arguments)

    monkeypatch.setattr(Evaluator, "score", counting_score)
    result = finished(Run(full_run.experiment, {}, full_evaluation=False))
    assert result.score == expected
    assert len(calls) == evaluations
    assert bool(result.online) == (name in ("adapted", "online"))


def test_the_context_size_changes_the_context_batch_and_nothing_else():
    default = finished(new_run("metabgd", THREE_TASKS))
    small = finished(new_run("metabgd", THREE_TASKS | {"context_size": 2}))
    assert default.online == small.online
    assert default.task_scores("end", adapted=False) == small.task_scores("end", adapted=False)
    assert default.score != small.score
    assert default == finished(new_run("metabgd", THREE_TASKS | {"context_size": THREE_TASKS["batch_size"]}))

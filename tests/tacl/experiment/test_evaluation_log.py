import numpy as np
import pytest

from tacl.core import MSE, Accuracy
from tacl.experiment import Run, evaluation, summaries
from tests.helpers import TINY_SINE, finished, new_run

THREE = TINY_SINE | {"tasks": 3}


def test_each_score_is_what_its_name_says():
    adapted, unadapted, online, anytime = (
        finished(new_run("sgd", THREE, score=name)) for name in ("adapted", "unadapted", "online", "anytime")
    )
    assert adapted.matrix[-1] == adapted.task_scores("end")
    assert np.diagonal(anytime.matrix[1:]).tolist() == adapted.task_scores("learned", adapted=False)
    assert unadapted.score == pytest.approx(np.mean(adapted.task_scores("end", adapted=False)))
    assert online.score == pytest.approx(np.mean(adapted.online))
    assert anytime.score == pytest.approx(np.mean([np.mean(anytime.matrix[i][:i]) for i in (1, 2, 3)]))
    assert len({each.score for each in (adapted, unadapted, online, anytime)}) == 4


@pytest.mark.parametrize(("name", "evaluations"), [("adapted", 10), ("unadapted", 3), ("online", 0), ("anytime", 6)])
def test_a_search_run_gives_the_same_score_with_fewer_evaluations(name, evaluations, monkeypatch):
    full_evaluation, calls, original = new_run("bgd", THREE, score=name), [], evaluation.Evaluator.score
    expected = finished(full_evaluation).score
    monkeypatch.setattr(evaluation.Evaluator, "score", lambda *arguments: calls.append(1) or original(*arguments))
    result = finished(Run(full_evaluation.experiment, {}, full_evaluation=False))
    assert (result.score, len(calls)) == (expected, evaluations)
    assert bool(result.online) == (name in ("adapted", "online"))


def test_transfer_is_positive_for_a_gain():
    matrix = np.array([[0.1, 0.1, 0.2], [0.9, 0.3, 0.0], [0.7, 0.8, 0.6], [0.5, 0.6, 0.9]])
    assert summaries.transfer(matrix, Accuracy(0.1)) == pytest.approx((-0.3, 0.3))
    assert summaries.transfer(matrix, MSE(5.0)) == pytest.approx((0.3, -0.3))


def test_the_context_size_changes_the_cue_and_nothing_else():
    usual, small = (finished(new_run("metabgd", THREE | change)) for change in ({}, {"context_size": 2}))
    assert (usual.online, usual.task_scores("end", False)) == (small.online, small.task_scores("end", False))
    assert usual.score != small.score
    assert usual == finished(new_run("metabgd", THREE | {"context_size": THREE["batch_size"]}))

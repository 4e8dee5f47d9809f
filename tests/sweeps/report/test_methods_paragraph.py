"""The methods paragraph's account of the search."""

from dataclasses import replace

import pytest

from sweeps.report.methods_paragraph import methods_paragraph
from sweeps.results.comparison import Comparison
from tests.helpers import ETA
from tests.sweeps.report.made_up import eta_as_score, made_up_results, with_spec


@pytest.mark.parametrize("configs", [1, 2])
def test_a_learner_that_tried_one_config_was_not_tuned(tmp_path, configs):
    learners = {"bgd": {"eta": ETA, "reference": {"eta": 100}}}
    results = made_up_results(tmp_path, learners, eta_as_score, configs=configs)
    assert ("BGD was not tuned." in methods_paragraph(Comparison(results))) == (configs == 1)


def test_fixed_values_that_differ_from_the_reference_are_named(tmp_path):
    learners = {"metaella": {"eta": ETA, "inner_clip": 0.25, "samples": 2, "reference": {"inner_clip": None}}}
    paragraph = methods_paragraph(Comparison(made_up_results(tmp_path, learners, eta_as_score)))
    assert "Unlike its reference, MetaELLA was tuned with inner_clip = 0.25." in paragraph


def test_earlier_ranges_and_winners_are_disclosed(tmp_path):
    for eta in ({"low": 1, "high": 2}, {"low": 3, "high": 4}):
        results = made_up_results(tmp_path, {"bgd": {"eta": eta}}, eta_as_score)
    results = with_spec(results, options=replace(results.spec.options, sampler="gp"))
    paragraph = methods_paragraph(Comparison(results))
    assert "6 configurations of η for BGD. All were drawn at random." in paragraph
    assert "2 successive winners of BGD" in paragraph
    assert "t-tests" not in paragraph


def test_each_sampler_that_proposed_a_config_is_named(tmp_path):
    for configs, sampler in ((3, "tpe"), (4, "gp")):
        results = made_up_results(tmp_path, {"bgd": {"eta": ETA}}, eta_as_score, configs=configs, sampler=sampler)
    assert (
        "2 were drawn at random, 1 was proposed by a tree-structured Parzen estimator and 1 was proposed by Gaussian"
        in methods_paragraph(Comparison(results))
    )

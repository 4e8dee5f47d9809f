"""Tests that the shipped search spaces match He et al."""

import pytest

from reproduction import omniglot_recall
from sweeps.spec import document
from sweeps.spec.resolve import resolve
from tacl.catalog import paper
from tests.helpers import ROOT

PROFILES = ["full", "quick"]
META_LEARNERS = ["metabgd", "metacog", "metaella"]


def read_spec(path, profile="full"):
    return resolve(document.read(path), path, profile)


def shipped(name, profile):
    return read_spec(ROOT / "search_spaces" / f"{name}.yaml", profile)


@pytest.mark.parametrize("name", paper.PUBLISHED_VALUES)
def test_a_full_profile_searches_what_the_papers_appendix_searched(name):
    spec = shipped(name, "full")
    assert spec.options.seeds == 10
    assert not spec.options.racing
    assert "adam" in spec.learners
    for label, published in paper.PUBLISHED_VALUES[name].items():
        assert spec.learners[label].space.keys() - {"clip"} == published.keys()


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("name", "clip"), [("sine", 10), ("mnist", 1), ("omniglot", 5)])
def test_a_reference_has_the_published_values_and_resets_the_settings_that_the_search_fixes(name, clip, profile):
    spec = shipped(name, profile)
    outer = {"outer_reduction": "sum" if name == "mnist" else "mean"}
    meta = outer | {"clip": clip, "inner_reduction": "mean", "first_order": False, "inner_clip": None}
    defaults = {
        "metabgd": meta,
        "metacog": meta | {"weight_scale": 1, "inner_reduction": "mean" if name == "sine" else "sum"},
        "metaella": meta | {"dictionary_scale": 1},
        "bgd": outer | {"clip": None},
        "bgd_multihead": outer | {"clip": None},
    }
    for label in spec.learners.keys() - {"adam"}:
        values = spec.reference_values(spec.learners[label])
        expected = defaults[label] | paper.published_values(name, label)
        assert {key: values[key] for key in expected} == expected, label


@pytest.mark.parametrize("name", paper.PUBLISHED_VALUES)
def test_a_quick_profile_searches_every_learner_on_a_fixed_budget(name):
    spec = shipped(name, "quick")
    assert spec.options.time_limit is None
    assert spec.options.seeds >= 10
    assert spec.learners.keys() == shipped(name, "full").learners.keys() >= {*META_LEARNERS, "bgd", "adam"}
    for label in spec.learners.keys() - {"adam"}:
        assert spec.budget(spec.learners[label]) >= 12
        assert spec.learners[label].space.keys() >= paper.published_values(name, label).keys()


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("label", [*META_LEARNERS, "bgd"])
def test_the_values_that_recall_ten_alphabets_lie_well_inside_the_omniglot_ranges(label, profile):
    learner = shipped("omniglot", profile).learners[label]
    _, values = omniglot_recall.ROWS[label]
    for key, value in values.items():
        if key in learner.space:
            assert 0.2 < learner.space[key].position(value) < 0.8, key
        else:
            assert learner.fixed[key] == value, key

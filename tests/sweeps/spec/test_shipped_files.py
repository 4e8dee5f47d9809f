"""Tests that the shipped search spaces match He et al., and that the stored results match their files."""

import csv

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


def csv_rows(path):
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


@pytest.mark.parametrize("name", paper.TABLE_2)
def test_a_full_profile_searches_what_the_papers_appendix_searched(name):
    spec = shipped(name, "full")
    assert spec.options.seeds == 10
    assert not spec.options.racing
    assert "adam" in spec.learners
    for label, published in paper.TABLE_2[name].items():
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


@pytest.mark.parametrize("name", paper.TABLE_2)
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


@pytest.mark.parametrize("tables", sorted(ROOT.glob("reproduction/tables/*")), ids=lambda path: path.name)
def test_the_stored_results_match_their_search_space_files(tables):
    spec = read_spec(ROOT / "reproduction" / f"{tables.name}.yaml")
    rows = csv_rows(tables / "results.csv")
    assert {row["learner"] for row in rows} == {learner.title for learner in spec.learners.values()}
    finished = [row for row in rows if "unfinished" not in row["values"]]
    assert {int(row["n"]) + int(row["diverged"]) for row in finished} == {len(spec.seeds.all_for_tests)}

    searched = {(learner.title, name) for learner in spec.learners.values() for name in learner.space}
    assert searched == {(row["learner"], row["hyperparameter"]) for row in csv_rows(tables / "hyperparameters.csv")}


def test_the_shipped_best_yaml_matches_the_table_of_hyperparameters():
    tables = ROOT / "reproduction" / "tables" / "sine_appendix"
    winners = read_spec(tables / "best.yaml").learners
    rows = csv_rows(tables / "hyperparameters.csv")
    assert {row["learner"] for row in rows} == winners.keys() - {"adam"}
    for row in rows:
        assert winners[row["learner"]].fixed[row["hyperparameter"]] == float(row["found"])

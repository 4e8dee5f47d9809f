"""The search spaces and the stored results that come with the project."""

import csv

import pytest

from reproduction import omniglot_recall
from sweeps.spec import document
from sweeps.spec.resolve import resolve
from tacl.catalog import paper
from tests.helpers import ROOT

PROFILES = ["full", "quick"]
META_LEARNERS = ["metabgd", "metacog", "metaella"]


def shipped(name, profile):
    path = ROOT / "search_spaces" / f"{name}.yaml"
    return resolve(document.read(path), path, profile)


@pytest.mark.parametrize("name", paper.TABLE_2)
def test_a_full_profile_searches_what_the_papers_appendix_searched(name):
    spec = shipped(name, "full")
    assert (spec.options.seeds, spec.options.racing, "adam" in spec.learners) == (10, False, True)
    for label, published in paper.TABLE_2[name].items():
        assert spec.learners[label].space.keys() - {"clip"} == published.keys()


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(("name", "clip"), [("sine", 10), ("mnist", 1), ("omniglot", 5)])
def test_a_published_row_has_the_published_values_and_none_of_the_settings_that_the_search_fixes(name, clip, profile):
    spec = shipped(name, profile)
    outer = {"outer_reduction": "sum" if name == "mnist" else "mean"}
    meta = outer | {"clip": clip, "inner_reduction": "mean", "first_order": False, "inner_clip": None}
    expected = {
        "metabgd": meta,
        "metacog": meta | {"weight_scale": 1, "inner_reduction": "mean" if name == "sine" else "sum"},
        "metaella": meta | {"dictionary_scale": 1},
        "bgd": outer | {"clip": None},
        "bgd_multihead": outer | {"clip": None},
    }
    for label in spec.learners.keys() - {"adam"}:
        values = spec.reference_values(spec.learners[label])
        wanted = expected[label] | paper.published_values(name, label)
        assert {key: values[key] for key in wanted} == wanted, label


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


def rows_of(table):
    return list(csv.DictReader(table.read_text().splitlines())) if table.exists() else []


@pytest.mark.parametrize("tables", sorted(ROOT.glob("reproduction/tables/*")), ids=lambda path: path.name)
def test_the_stored_results_are_of_the_files_beside_them(tables):
    path = ROOT / "reproduction" / f"{tables.name}.yaml"
    spec = resolve(document.read(path), path)
    stored = {(row["learner"], int(row["n"])) for row in rows_of(tables / "results.csv")}
    assert stored == {(learner.title, spec.options.final_seeds) for learner in spec.learners.values()}

    searched = {(learner.title, name) for learner in spec.learners.values() for name in learner.space}
    assert searched == {(row["learner"], row["hyperparameter"]) for row in rows_of(tables / "hyperparameters.csv")}


def test_the_shipped_winners_are_those_of_the_table_beside_them():
    path = ROOT / "reproduction" / "tables" / "sine_appendix" / "best.yaml"
    winners, found = resolve(document.read(path), path).learners, rows_of(path.with_name("hyperparameters.csv"))
    assert {row["learner"] for row in found} == winners.keys() - {"adam"}
    for row in found:
        assert winners[row["learner"]].fixed[row["hyperparameter"]] == float(row["found"])

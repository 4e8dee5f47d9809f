"""The comparison of several sweeps."""

from dataclasses import replace

import pytest

from sweeps.report.across import AcrossReport
from sweeps.report.across_figure import across_figure
from sweeps.results import Results
from sweeps.results.across import AcrossSweeps
from tests.helpers import TINY_SINE
from tests.local_sweeps import command
from tests.sweeps.report.made_up import csv_rows, made_up_results, with_provenance, with_spec


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    """A sweep, one with another network on the same stream, and one on another stream. Each is a little worse."""

    def sweep(index, **change):
        def score(job, values):
            return 2.0 ** (job.seed % 7) * (1 + index / 10 + job.seed % 2 / 100 * index)

        return made_up_results(tmp_path_factory.mktemp("across"), {"adam": {}}, score, benchmark=TINY_SINE | change)

    return [sweep(0), sweep(1, hidden=[4]), sweep(2, batch_size=4)]


def test_columns_are_named_by_the_settings_that_differ(sweeps):
    header = AcrossReport(AcrossSweeps(sweeps)).main_table().header
    assert header[1:] == ["batch_size = 8, hidden = 8", "batch_size = 8, hidden = 4", "batch_size = 4, hidden = 8"]


def test_seeds_are_paired_only_on_the_same_stream(sweeps):
    rows = AcrossReport(AcrossSweeps(sweeps)).differences_table().rows
    assert [(test, p < 0.05) for *_, test, p, _ in rows] == [("paired", True), ("unpaired", False), ("unpaired", False)]


@pytest.mark.parametrize(
    ("change", "differences", "panels"), [({"trivial_score": 7.0}, 1, 1), ({"loss": "cross_entropy"}, 0, 2)]
)
def test_sweeps_are_compared_if_they_have_the_same_metric_whatever_its_baseline(sweeps, change, differences, panels):
    report = AcrossReport(AcrossSweeps([sweeps[0], with_provenance(sweeps[1], **change)]))
    (comparison,) = across_figure(report)
    assert len(report.differences_table().rows) == differences
    assert len(comparison.figure.axes) == panels


def test_many_sweeps_become_rows_and_are_each_compared_with_the_first(sweeps):
    options = sweeps[0].spec.options
    many = [with_spec(sweeps[min(seed, 1)], options=replace(options, search_seed=seed)) for seed in range(8)]
    report = AcrossReport(AcrossSweeps(many))
    assert [tuple(row[1:3]) for row in report.differences_table().rows] == [
        (report.headings[0], heading) for heading in report.headings[1:]
    ]
    table = report.main_table()
    assert table.text_header() == ["Sweep", "Adam"]
    assert table.bold == {(row, 1) for row in range(8)}
    assert [row["Method"] for row in csv_rows(table)] == ["adam"]


def test_a_learner_with_the_same_runs_in_two_sweeps_is_not_tested(sweeps):
    assert AcrossSweeps([sweeps[0], sweeps[0]]).differences() == []


def test_the_comparison_opens_with_the_best_score_and_its_sweep(sweeps):
    ranks, best = AcrossReport(AcrossSweeps(sweeps)).answer()
    assert ranks == "Of the 3 sweeps, the first rank goes to Adam in 3."
    assert best.endswith('of Adam in the sweep "batch size = 8, hidden = 8".')


def test_costs_are_the_medians_of_the_sweeps_that_measured_them(sweeps, tmp_path):
    measured = made_up_results(tmp_path, {"adam": {}}, benchmark=TINY_SINE | {"hidden": [2]}, final_seeds=3)
    runs = measured.records.runs
    for job, run in runs.items():
        seconds = [0.001, 0.002, 0.9][job.seed % 3]
        runs[job] = replace(run, result=replace(run.result, seconds_per_step=seconds, state_bytes=4000))
    table = AcrossReport(AcrossSweeps([sweeps[0], Results.of(measured.sweep)])).costs_table()
    assert table.text_rows() == [["Adam", "hidden = 2", "2 ms", "4 kB"]]
    (row,) = csv_rows(table)
    assert (float(row["seconds per step"]), float(row["bytes of state"])) == (0.002, 4000)


def test_comparing_only_comparisons_is_rejected(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/comparison.csv").touch()
    assert "These are comparisons" in command("compare", tmp_path, expect=2)

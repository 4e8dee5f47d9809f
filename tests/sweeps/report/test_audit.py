"""Warnings, and the count of the uses of the test data."""

import subprocess
import sys

import pytest

from sweeps.report.audit_tables import describe_test_data_use
from sweeps.report.exports import write_exports
from sweeps.results import audit
from tests.helpers import ETA
from tests.sweeps.report.made_up import DIVERGED, made_up_results

TWO_CONFIGS = {"bgd": {"samples": {"choices": [1, 2]}}}


@pytest.fixture(scope="module")
def only_bgd_has_a_winner(tmp_path_factory):
    def score(job, values):
        return values["samples"] if job.learner == "bgd" else DIVERGED

    learners = {"bgd": {"samples": {"low": 1, "high": 4}}, "metabgd": {"eta": ETA}}
    return made_up_results(tmp_path_factory.mktemp("audit"), learners, score, configs=4)


def test_a_winner_at_the_edge_and_a_search_with_no_winner_get_warnings(only_bgd_has_a_winner):
    edge, diverged = audit.warnings(only_bgd_has_a_winner)
    assert "the best samples, 1, is at the edge" in edge
    assert "metabgd: every config diverged, so there is no winner" in diverged


def test_a_learner_with_no_winner_is_left_out_of_best_yaml(only_bgd_has_a_winner):
    write_exports(only_bgd_has_a_winner)
    assert "metabgd" not in (only_bgd_has_a_winner.folder.path / "best.yaml").read_text()


def test_a_learner_with_no_winner_uses_no_test_data(only_bgd_has_a_winner):
    assert "for 1 config in" in describe_test_data_use(only_bgd_has_a_winner)


def test_a_winner_that_diverged_in_the_search_gets_a_warning(tmp_path):
    results = made_up_results(tmp_path, TWO_CONFIGS, lambda job, _: DIVERGED if job.seed == 1 else 1.0)
    (warning,) = audit.warnings(results)
    assert "every config diverged or failed on some validation seed, the winner on 1 of 2" in warning


def test_a_winner_that_diverged_on_a_test_seed_gets_a_warning(tmp_path):
    results = made_up_results(
        tmp_path, TWO_CONFIGS, lambda job, _: DIVERGED if job.seed == 1001 else 1.0, final_seeds=3
    )
    (warning,) = audit.warnings(results)
    assert "bgd: the winner diverged on 1 of 3 test seeds" in warning


def test_the_status_command_imports_no_heavy_library(swept):
    program = """
import sys
from sweeps.__main__ import app
app(["status", sys.argv[1]], standalone_mode=False)
print(sorted({"scipy", "matplotlib", "optuna", "torch"} & sys.modules.keys()))
"""
    printed = subprocess.check_output([sys.executable, "-c", program, swept.folder], text=True)
    assert "is complete" in printed
    assert printed.splitlines()[-1] == "[]"


def test_published_defaults_of_a_learner_with_a_memory_get_the_warning_about_tune_on(tmp_path):
    learners = {"metabgd+er": {"sigma_0": {"low": 0.01, "high": 0.1}}}
    results = made_up_results(tmp_path, learners, tune_on={"first_tasks": 1})
    assert any("has the published lambda_in, eta" in warning for warning in audit.warnings(results))

"""What the terminal prints where its encoding lacks a character."""

import io
import sys

from sweeps.console.terminal import Terminal
from tests.sweeps.report.made_up import made_up_results


def test_the_progress_table_replaces_characters_that_the_output_cannot_encode(tmp_path, monkeypatch):
    results = made_up_results(tmp_path, {"λ-Adam": {"method": "adam"}}, final_seeds=1)
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    Terminal().progress_table([results.progress(results.spec.learners["λ-Adam"])], "R²")
    output.seek(0)
    printed = output.read()
    assert "?-Adam" in printed
    assert "best validation R?" in printed

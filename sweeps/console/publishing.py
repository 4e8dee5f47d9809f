"""Publishes results at the end of a command: writes the exports and the report, and prints a summary."""

import sqlite3
from contextlib import suppress
from pathlib import Path

from sweeps.console import announcement
from sweeps.console.terminal import Terminal
from sweeps.report.across import AcrossReport
from sweeps.report.answer import answer
from sweeps.report.exports import write_exports
from sweeps.report.main_table import main_table
from sweeps.report.remarks import remarks
from sweeps.report.write import write_comparison, write_report
from sweeps.results import Results, audit
from sweeps.results.across import AcrossSweeps
from sweeps.results.comparison import Comparison
from sweeps.store import Sweep
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore
from sweeps.tracking.ui import experiment_ids, local_experiments


def publish(sweep: Sweep, mirror: MirrorProcess | None, store: MlflowStore, terminal: Terminal) -> None:
    """Rebuild a sweep's exports and report from its records, print its results, and let MLflow catch up.

    Args:
        sweep: The sweep.
        mirror: The process that copies the records to MLflow, if this command has one.
        store: The MLflow store, which the last line points to.
        terminal: Where to print.
    """
    results = Results.of(sweep)
    for warning in write_exports(results):
        terminal.warn(warning)
    comparison = Comparison(results)
    _print_summary(comparison, terminal)
    for warning in write_report(comparison):
        terminal.warn(warning)
    terminal.say(announcement.report_line(results.folder))
    mlflow_is_complete = mirror is None or mirror.finish(terminal.say)
    terminal.say(announcement.mlflow_lines(results.folder, store, mirror, mlflow_is_complete))


def publish_comparison(sweeps: list[Sweep], folder: Path, terminal: Terminal) -> None:
    """Write the comparison of several sweeps into `folder`, and print its main table."""
    report = AcrossReport(AcrossSweeps([Results.of(sweep) for sweep in sweeps]))
    for warning in write_comparison(report, folder):
        terminal.warn(warning)
    terminal.table(report.main_table())
    terminal.say(f"\n{' '.join(report.answer())}\n\n{announcement.comparison_line(folder)}")


def print_local_comparison_link(sweeps: list[Sweep], terminal: Terminal) -> None:
    """Print the link to the sweeps in MLflow, if the first one's output folder has a store with all of them."""
    store = MlflowStore(sweeps[0].folder.path.parent)
    with suppress(sqlite3.Error):  # There is no store, or it is in use.
        ids = experiment_ids(local_experiments(store), [sweep.provenance.sweep_id for sweep in sweeps])
        if len(ids) == len(sweeps):
            terminal.say(announcement.mlflow_comparison_lines(store, ids))


def _print_summary(comparison: Comparison, terminal: Terminal) -> None:
    """Print the main table, what it shows, the remarks and the warnings."""
    results = comparison.results
    if comparison.entries:
        terminal.table(main_table(comparison), f", profile {results.provenance.profile}")
        terminal.say("".join(f"\n{paragraph}" for paragraph in answer(comparison)))
    terminal.say("".join(f"\n{remark}" for remark in remarks(comparison)))
    for warning in audit.warnings(results):
        terminal.warn(warning)

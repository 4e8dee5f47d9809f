"""The end of an invocation: every view rebuilt from the records, and the results said."""

from pathlib import Path

from sweeps.console import announcement
from sweeps.console.terminal import Terminal
from sweeps.report import audit, result_tables
from sweeps.report.across import Across
from sweeps.report.comparison import Comparison
from sweeps.report.exports import write_tables
from sweeps.report.write import write_comparison, write_report
from sweeps.store import Sweep
from sweeps.tracking.mirror_process import MirrorProcess
from sweeps.tracking.mlflow_store import MlflowStore


def publish(sweep: Sweep, mirror: MirrorProcess | None, store: MlflowStore, terminal: Terminal) -> None:
    write_tables(sweep)
    comparison = Comparison(sweep)
    if comparison.entries:
        terminal.table(
            result_tables.results(comparison), f" ({sweep.spec.benchmark}, profile {sweep.provenance.profile})"
        )
    terminal.say("".join(f"\n{remark}" for remark in comparison.remarks()))
    for warning in audit.warnings(sweep):
        terminal.warn(warning)
    write_report(sweep, comparison)
    terminal.say(announcement.report_line(sweep.folder))
    has_everything = not mirror or mirror.finish(terminal.say)
    terminal.say(announcement.mlflow_line(sweep.folder, store, mirror, has_everything))


def publish_comparison(sweeps: list[Sweep], folder: Path, terminal: Terminal) -> None:
    write_comparison(across := Across(sweeps), folder)
    terminal.table(across.results())
    terminal.say(f"\n{announcement.comparison_line(folder)}")

"""The end of an invocation: every view rebuilt from the records, and the results said."""

from __future__ import annotations

import os
import shlex
import shutil
import sys
from pathlib import Path

from sweeps.folder import Sweep
from sweeps.terminal import Terminal
from sweeps.tracking.process import MirrorProcess
from sweeps.tracking.store import Store


def command(*words: object) -> str:
    """As the user would type it, with the interpreter that has this package."""
    python = "python" if shutil.which("python") == sys.executable else short(Path(sys.executable))
    return shlex.join([python, "-m", *map(str, words)])


def short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def publish(sweep: Sweep, mirror: MirrorProcess | None, store: Store, terminal: Terminal) -> None:
    from sweeps.report import audit, result_tables
    from sweeps.report.comparison import Comparison
    from sweeps.report.write import write_report
    from sweeps.tables import write_tables

    write_tables(sweep)
    comparison = Comparison(sweep)
    if comparison.entries:
        terminal.table(result_tables.results(comparison))
    terminal.say()
    for warning in audit.warnings(sweep):
        terminal.warn(warning)
    write_report(sweep, comparison)
    terminal.say(f"Report  {short(sweep.folder.report / 'index.html')}")
    if mirror and not mirror.finish():
        again = command("sweeps", "report", short(sweep.folder.path)) + (" --tracking-uri URI" if store.server else "")
        terminal.say(f"MLflow  lacks some runs. Once it is back, this fills them in: {again}")
    elif store.server:
        terminal.say(f"MLflow  {store}, experiment {sweep.folder.path.name}")
    else:
        terminal.say(f"MLflow  {command('sweeps', 'ui', '--output', short(store.output))}")

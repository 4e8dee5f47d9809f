"""What the user reads while a sweep runs: a live table on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table

from sweeps.report.report_table import ReportTable
from sweeps.search.progress import LearnerProgress
from tacl.core import duration

_SECONDS_BETWEEN_LINES = 20


class Terminal:
    def __init__(self, quiet: bool = False) -> None:
        # Markup is off because users' names appear in all of this.
        self.console = Console(markup=False, emoji=False, highlight=False, quiet=quiet)
        if not self.console.is_terminal:
            self.console.width = 200
        self._live: Live | None = None
        self._last_line = time.monotonic()

    def say(self, text: str = "", style: str | None = None) -> None:
        encoding = self.console.encoding
        self.console.print(text.encode(encoding, "replace").decode(encoding), style=style, soft_wrap=True)

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}", "yellow")

    def table(self, table: ReportTable, where: str = "") -> None:
        self.say(f"\n{table.title}{where}", "bold")
        self.console.print(_grid(table.header, table.text_rows()))

    def standings(self, progress: Sequence[LearnerProgress], metric: str) -> None:
        self.console.print(_progress_grid(progress, metric))

    def progress(
        self, progress: Sequence[LearnerProgress], metric: str, slots: int, seconds_left: float | None
    ) -> None:
        done, remaining = sum(each.done for each in progress), sum(each.remaining for each in progress)
        line = f"{done} of {done + remaining} runs, " + (f"{slots} at a time" if slots else "waiting for a worker")
        line += "" if seconds_left is None else f", about {duration(seconds_left)} left"
        if self.console.is_terminal:
            if self._live is None:
                self._live = Live(console=self.console, auto_refresh=False, transient=True)
                self._live.start()
            self._live.update(Group(_progress_grid(progress, metric), line), refresh=True)
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            best = ", ".join(f"{each.learner.title} {each.best.mean:.4g}" for each in progress if each.best)
            self.say(f"{time.strftime('%H:%M:%S')} {line}" + (f"; best validation {metric}: {best}" if best else ""))

    def end_progress(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def _progress_grid(progress: Sequence[LearnerProgress], metric: str) -> Table:
    rows = [
        [
            each.learner.title,
            f"{each.configs}/{each.budget}" if each.budget else "-",
            f"{each.done}/{each.done + each.remaining}",
            str(each.diverged),
            str(each.failed),
            f"{each.best.mean:.4g} (#{each.best.config.number})" if each.best else "-",
        ]
        for each in progress
    ]
    return _grid(["learner", "configs", "runs", "diverged", "failed", f"best validation {metric}"], rows)


def _grid(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table

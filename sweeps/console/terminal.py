"""Prints messages, tables and a sweep's progress: as a live table on a terminal, and as plain lines in a log."""

import textwrap
import time
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from sweeps.report.prose import finished_and_diverged
from sweeps.report.report_table import ReportTable
from sweeps.search.group import RunGroup
from sweeps.search.progress import LearnerProgress
from tacl.core import duration

_SECONDS_BETWEEN_LOG_LINES = 20
_LOG_WIDTH = 200  # Wide enough that tables are not wrapped.
_CAPTION_WIDTH = 100


class Terminal:
    """The standard output of a command. With `quiet`, nothing is printed."""

    def __init__(self, quiet: bool = False) -> None:
        # Markup is off because the text contains names that users have chosen, which may have brackets or colons.
        self.console = Console(markup=False, emoji=False, highlight=False, quiet=quiet)
        if not self.console.is_terminal:
            self.console.width = _LOG_WIDTH
        self._live: Live | None = None
        self._last_logged_at = time.monotonic()

    def say(self, text: str = "", style: str | None = None) -> None:
        """Print text without wrapping it. Characters that the output's encoding lacks become question marks."""
        self.console.print(self._encodable(text), style=style, soft_wrap=True)

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}", "yellow")

    def table(self, table: ReportTable, title_suffix: str = "") -> None:
        """Print one of the report's tables, between its title and the rest of its caption."""
        self.say(f"\n{table.title}{title_suffix}", "bold")
        header = [self._encodable(heading) for heading in table.text_header()]
        rows = [[Text(self._encodable(cell)) for cell in row] for row in table.text_rows()]
        for row, column in table.bold:
            rows[row][column].stylize("bold")
        self.console.print(_rich_table(header, rows, table.numeric_columns()))
        self.say(textwrap.fill(table.note, min(self.console.width, _CAPTION_WIDTH)), "dim")

    def progress_table(self, progress: Sequence[LearnerProgress], metric: str) -> None:
        """Print the table of each learner's progress once."""
        self.console.print(self._progress_table(progress, metric))

    def progress(
        self, progress: Sequence[LearnerProgress], metric: str, slots: int, seconds_left: float | None
    ) -> None:
        """Show a running sweep's progress: redraw the live table or, if this is no terminal, print a line now and then.

        Args:
            progress: Each learner's progress.
            metric: The name of the metric.
            slots: How many runs can run at a time.
            seconds_left: The estimated time until the sweep ends, if there is an estimate.
        """
        summary = _progress_summary(progress, slots, seconds_left)
        if self.console.is_terminal:
            if self._live is None:
                self._live = Live(console=self.console, auto_refresh=False, transient=True)
                self._live.start()
            self._live.update(Group(self._progress_table(progress, metric), summary), refresh=True)
        elif time.monotonic() - self._last_logged_at >= _SECONDS_BETWEEN_LOG_LINES:
            self._last_logged_at = time.monotonic()
            line = f"{time.strftime('%H:%M:%S')} {summary}"
            if best_scores := [f"{item.learner.title} {_best_score(item.best)}" for item in progress if item.best]:
                line += f"; {_best_heading(progress, metric)}: {', '.join(best_scores)}"
            self.say(line)

    def end_progress(self) -> None:
        """Remove the live table, if there is one."""
        if self._live:
            self._live.stop()
            self._live = None

    def _progress_table(self, progress: Sequence[LearnerProgress], metric: str) -> Table:
        header = ["learner", "configs", "runs", "diverged", "failed", self._encodable(_best_heading(progress, metric))]
        rows = [[self._encodable(cell) for cell in _progress_row(learner)] for learner in progress]
        return _rich_table(header, rows, [heading != "learner" for heading in header])

    def _encodable(self, text: str) -> str:
        encoding = self.console.encoding
        return text.encode(encoding, "replace").decode(encoding)


def _progress_summary(progress: Sequence[LearnerProgress], slots: int, seconds_left: float | None) -> str:
    """Return a line such as "12 of 40 runs, 2 at a time, about 3 min left"."""
    done = sum(learner.done for learner in progress)
    remaining = sum(learner.remaining for learner in progress)
    parts = [f"{done} of {done + remaining} runs", f"{slots} at a time" if slots else "waiting for a worker"]
    if seconds_left is not None:
        parts.append(f"about {duration(seconds_left)} left")
    return ", ".join(parts)


def _progress_row(progress: LearnerProgress) -> list[str]:
    best = progress.best
    return [
        progress.learner.title,
        f"{progress.configs}/{progress.budget}" if progress.budget else "-",
        f"{progress.done}/{progress.done + progress.remaining}",
        str(progress.diverged),
        str(progress.failed),
        _best_score(best) if best else "-",
    ]


def _best_heading(progress: Sequence[LearnerProgress], metric: str) -> str:
    """Return the heading of the `_best_score`s, which names their kind of mean once there is one."""
    heading = f"best validation {metric}"
    best = next((item.best for item in progress if item.best), None)
    return f"{heading} ({best.metric.mean_heading})" if best else heading


def _best_score(best: RunGroup) -> str:
    """Return a text such as "0.1234 (#7, n = 9, 1 diverged)"."""
    return f"{best.average:.4g} (#{best.config.number}, {finished_and_diverged(best)})"


def _rich_table(header: Sequence[str], rows: Iterable[Sequence[str | Text]], is_numeric: Sequence[bool]) -> Table:
    """Return a compact table with its numeric columns aligned right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for name, aligns_right in zip(header, is_numeric, strict=True):
        table.add_column(name, justify="right" if aligns_right else "left", overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table

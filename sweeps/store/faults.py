"""A log of what has gone wrong during a sweep, which `status` shows. Unlike the records, nothing is rebuilt from it."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tacl.core.uri_secrets import redacted

_FAULTS_TO_SHOW = 10


class FaultLog:
    """Writes faults to a file and to the terminal, and leaves out repeats and the secrets of URIs."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path = path
        self._warn = warn
        self._reported: set[str] = set()

    def has_reported(self, kind: str) -> bool:
        return kind in self._reported

    def report(self, text: str, kind: str | None = None) -> None:
        """Report a fault, unless one of the same `kind` has been reported. The default kind is the text itself."""
        kind = kind or text
        if kind in self._reported:
            return
        self._reported.add(kind)
        text = redacted(text)
        entry = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}".replace("\n", "\n  ")
        with suppress(OSError), self._path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{entry}\n")
        self._warn(text)


def latest_faults(path: Path) -> list[str]:
    """Return the lines of the last few faults in a log. Each fault's lines after its first are indented."""
    if not path.exists():
        return []
    *lines, _unfinished = redacted(path.read_text(encoding="utf-8", errors="replace")).split("\n")
    starts = [index for index, line in enumerate(lines) if not line.startswith(" ")][-_FAULTS_TO_SHOW:]
    return lines[starts[0] :] if starts else []

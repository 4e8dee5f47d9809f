"""What has gone wrong around a sweep, kept for `status`. Unlike the records, nothing is rebuilt from it."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


class Faults:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn, self._kinds = path, warn, set[str]()

    def has_told(self, kind: str) -> bool:
        return kind in self._kinds

    def tell(self, text: str, kind: str | None = None) -> None:
        """Only the first of a kind, which is the text itself unless given."""
        if (kind := kind or text) not in self._kinds:
            self._kinds.add(kind)
            entry = f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}".replace("\n", "\n  ")
            with suppress(OSError), self._path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{entry}\n")
            self._warn(text)


def latest_faults(path: Path, most: int = 10) -> list[str]:
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")[:-1] if path.exists() else []
    starts = [index for index, line in enumerate(lines) if not line.startswith(" ")]
    return lines[starts[-most:][0] :] if starts else []

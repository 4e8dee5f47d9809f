"""What all the sweeps of an output folder have finished. It only reads their records, so nothing shared can spoil."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sweeps.state.folder import SweepFolder
from sweeps.state.records import Config, Entry, SeedRun, decode

_MARK = re.compile(rb'"(?:key|search)":"([0-9a-f]+-[0-9a-f]+)"')  # parsing every line would take too long
_RUNS_TO_TIME = 20


class Shelf:
    """A key is a kind of run, whose runs take about as long, then a dash, and then a digest of all it computes."""

    def __init__(self, output: Path) -> None:
        self._places: dict[str, list[tuple[SweepFolder, int]]] = defaultdict(list)
        self._added: dict[str, tuple[SweepFolder, SeedRun]] = {}
        for path in sorted(output.glob("*/records.jsonl")):
            with suppress(OSError), path.open("rb") as file:
                for line in iter(file.readline, b""):
                    if line.endswith(b"\n") and (marks := _MARK.findall(line)):
                        self._places[marks[-1].decode()].append((SweepFolder(path.parent), file.tell() - len(line)))

    def add(self, folder: SweepFolder, run: SeedRun) -> None:
        """Offer a run that has ended since the records were read."""
        self._added[run.key] = folder, run

    def runs(self, key: str) -> Iterator[tuple[SweepFolder, SeedRun]]:
        for folder, entry in self._entries(key):
            if isinstance(entry, SeedRun) and entry.key == key and entry.result:
                yield folder, entry

    def configs(self, search: str) -> list[Config]:
        """Those of the one sweep that has taken this search furthest, so that no learner gets the pick of several."""
        by_origin: dict[tuple[SweepFolder, str], list[Config]] = defaultdict(list)
        for folder, entry in self._entries(search):
            if isinstance(entry, Config) and entry.search == search:
                by_origin[folder, entry.learner].append(entry)
        return max(by_origin.values(), key=len, default=[])

    def seconds(self, kind: str) -> list[float]:
        runs = (run for key in self._places if key.startswith(f"{kind}-") for _, run in islice(self.runs(key), 1))
        return [run.seconds for run in islice(runs, _RUNS_TO_TIME) if run.status == "ok" and not run.resumed_at_step]

    def _entries(self, mark: str) -> Iterator[tuple[SweepFolder, Entry]]:
        if mark in self._added:
            yield self._added[mark]
        for folder, offset in self._places.get(mark, []):
            try:
                with folder.records.open("rb") as file:
                    file.seek(offset)
                    entry = decode(json.loads(file.readline()))
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                continue  # deleted or damaged since, or of a later release
            yield folder, entry

"""The run cache: an index of the runs and configs in all the sweeps of one output folder."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sweeps.store.folder import SweepFolder
from sweeps.store.records import Config, Entry, RunRecord
from sweeps.store.records_file import decode

# Finds a run's cache key or a config's search key in a line. Parsing every line as JSON would take too long.
_KEY = re.compile(rb'"(?:key|search)":"([0-9a-f]+-[0-9a-f]+)"')
_RUNS_TO_TIME = 20


class RunCache:
    """Looks up runs and configs by the keys of `RunIdentity`.

    It only reads the sweeps' own records, so there is no shared store to lock, or for a kill to corrupt.
    """

    def __init__(self, output: Path) -> None:
        self._offsets: dict[str, list[tuple[SweepFolder, int]]] = defaultdict(list)
        self._added: dict[str, tuple[SweepFolder, RunRecord]] = {}
        for path in sorted(output.glob("*/records.jsonl")):
            with suppress(OSError):
                self._index(SweepFolder(path.parent))

    def add(self, folder: SweepFolder, run: RunRecord) -> None:
        """Offer a run that has ended since the records were indexed."""
        self._added[run.key] = folder, run

    def runs(self, key: str) -> Iterator[tuple[SweepFolder, RunRecord]]:
        """Yield the runs with this cache key that have a result, each with its sweep's folder."""
        for folder, entry in self._entries(key):
            if isinstance(entry, RunRecord) and entry.key == key and entry.result:
                yield folder, entry

    def configs(self, search_key: str) -> list[Config]:
        """Return the configs of the sweep that has taken this search furthest.

        They come from one sweep only, so that no learner gets to pick the best of several searches.
        """
        searches: dict[tuple[SweepFolder, str], list[Config]] = defaultdict(list)
        for folder, entry in self._entries(search_key):
            if isinstance(entry, Config) and entry.search == search_key:
                searches[folder, entry.learner].append(entry)
        return max(searches.values(), key=len, default=[])

    def seconds(self, timing_key: str) -> list[float]:
        """Return the lengths of some complete runs with this timing key, which is the start of their cache key."""
        keys = (key for key in self._offsets if key.startswith(f"{timing_key}-"))
        runs = (run for key in keys for _, run in islice(self.runs(key), 1))
        return [run.seconds for run in islice(runs, _RUNS_TO_TIME) if run.status == "ok" and not run.resumed_at_step]

    def _index(self, folder: SweepFolder) -> None:
        with folder.records.open("rb") as file:
            offset = 0
            for line in file:
                keys = _KEY.findall(line)
                if keys and line.endswith(b"\n"):
                    # The last one, because a hyperparameter before it may be named `key` too.
                    self._offsets[keys[-1].decode()].append((folder, offset))
                offset += len(line)

    def _entries(self, key: str) -> Iterator[tuple[SweepFolder, Entry]]:
        if key in self._added:
            yield self._added[key]
        for folder, offset in self._offsets.get(key, []):
            try:
                with folder.records.open("rb") as file:
                    file.seek(offset)
                    entry = decode(json.loads(file.readline()))
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                continue  # It has been deleted or damaged since, or a later release wrote it.
            yield folder, entry

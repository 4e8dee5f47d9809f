"""The run cache: an index of the runs and configs in all the sweeps of one output folder."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path

from sweeps.store.folder import SweepFolder
from sweeps.store.records import Config, Entry, RunRecord
from sweeps.store.records_file import decode

# Finds a run's cache key in its line. Parsing every line as JSON would take too long.
_KEY = re.compile(rb'"key":"([0-9a-f]+-[0-9a-f]+)"')
_CONFIG = b'"kind":"config"'
_RUNS_TO_TIME = 20


class RunCache:
    """Looks up runs and configs by the keys of `RunIdentity`. No lookup gets slower as the number of sweeps grows.

    It only reads the sweeps' own records, so there is no shared store to lock, or for a kill to corrupt.
    """

    def __init__(self, output: Path) -> None:
        self._offsets: dict[str, list[tuple[SweepFolder, int]]] = defaultdict(list)
        self._keys_by_timing_key: dict[str, list[str]] = defaultdict(list)
        self._longest_searches: dict[str, list[Config]] = {}
        self._indexed_bytes: dict[SweepFolder, int] = defaultdict(int)
        self._added: dict[str, tuple[SweepFolder, RunRecord]] = {}
        for path in sorted(output.glob("*/records.jsonl")):
            self.index(SweepFolder(path.parent))

    def index(self, folder: SweepFolder) -> None:
        """Add what a sweep has recorded since it was last indexed."""
        searches: dict[tuple[str, str], list[Config]] = defaultdict(list)
        with suppress(OSError), folder.records.open("rb") as file:
            offset = 0
            for line in takewhile(lambda line: line.endswith(b"\n"), file):
                if _CONFIG in line and isinstance(config := _decoded(line), Config):
                    searches[config.search, config.learner].append(config)
                elif offset >= self._indexed_bytes[folder] and (keys := _KEY.findall(line)):
                    self._index_run(keys[-1].decode(), folder, offset)
                offset += len(line)
            self._indexed_bytes[folder] = offset
        for (search_key, _), configs in searches.items():
            self._longest_searches[search_key] = max(self.configs(search_key), configs, key=len)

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
        return self._longest_searches.get(search_key, [])

    def seconds(self, timing_key: str) -> list[float]:
        """Return the lengths of some complete runs with this timing key, which is the start of their cache key."""
        runs = (run for key in self._keys_by_timing_key.get(timing_key, []) for _, run in islice(self.runs(key), 1))
        return [run.seconds for run in islice(runs, _RUNS_TO_TIME) if run.ran_start_to_end]

    def _index_run(self, key: str, folder: SweepFolder, offset: int) -> None:
        if key not in self._offsets:
            self._keys_by_timing_key[key.partition("-")[0]].append(key)
        self._offsets[key].append((folder, offset))

    def _entries(self, key: str) -> Iterator[tuple[SweepFolder, Entry | None]]:
        if key in self._added:
            yield self._added[key]
        for folder, offset in self._offsets.get(key, []):
            try:
                with folder.records.open("rb") as file:
                    file.seek(offset)
                    line = file.readline()
            except OSError:
                continue  # It has been deleted since.
            yield folder, _decoded(line)


def _decoded(line: bytes) -> Entry | None:
    try:
        return decode(json.loads(line))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None  # The line is damaged, or a later release wrote it.

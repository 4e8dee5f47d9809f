"""Users' code may read a file or a folder that a setting names, such as pretrained weights."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from itertools import islice, product
from pathlib import Path

from tacl.core import Values

_MOST_FILES, _MOST_BYTES_TO_READ = 10_000, 1 << 28


def digests_of_files(values: Values, base_dir: Path) -> list[str]:
    """Of whatever the values name, from the current folder or from the search-space file's."""
    texts, found = [value for value in values.values() if isinstance(value, str) and value.strip("./")], set[str]()
    for folder, text in product([Path(), base_dir], texts):
        with suppress(OSError, ValueError):  # most text names no file
            path = folder / text
            files = sorted(islice(filter(Path.is_file, path.rglob("*")), _MOST_FILES)) if path.is_dir() else [path]
            states = tuple((file, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
            found.add(_digest(states))
    return sorted(found)


@lru_cache
def _digest(states: tuple[tuple[Path, int, int], ...]) -> str:
    """By content, so that they may be copied. Where there is too much of it, by size and date."""
    digest, is_small = hashlib.sha256(), sum(size for _, size, _ in states) <= _MOST_BYTES_TO_READ
    for file, size, changed_at in states:
        digest.update(file.read_bytes() if is_small and size else f"{size} {changed_at * (not is_small)}".encode())
    return digest.hexdigest()[:16]

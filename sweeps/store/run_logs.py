"""Keeps what each run prints in a file of limited size. A log only informs, so an error here never stops a sweep."""

from contextlib import suppress
from pathlib import Path

from tacl.core import write_atomically
from tacl.core.uri_secrets import redacted

KEPT_AT_EACH_END = 50_000  # bytes
GAP = b"\n[The middle of the output is left out here.]\n"


def append_to_log(path: Path, output: bytes) -> None:
    """Add a run's latest output to its log, without the secrets of URIs. A long log keeps only its two ends."""
    if not output:
        return
    with suppress(OSError):
        content = path.read_bytes() if path.exists() else b""
        content += redacted(output.decode(errors="replace")).encode()
        if len(content) > 2 * KEPT_AT_EACH_END + len(GAP):
            content = content[:KEPT_AT_EACH_END] + GAP + content[-KEPT_AT_EACH_END:]
        write_atomically(path, content)

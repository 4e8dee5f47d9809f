"""Downloads a file and verifies its checksum. A failed download leaves no file behind."""

import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from tacl.core import InputError, torchvision

_TIMEOUT_SECONDS = 20


@contextmanager
def socket_timeout() -> Iterator[None]:
    """Set a default socket timeout inside the block, because torchvision's downloads have none."""
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        socket.setdefaulttimeout(previous)


def download(urls: Sequence[str], md5: str, target: Path, required_files: str) -> Path:
    """Download a file from the first mirror that delivers it intact, and return its path.

    Args:
        urls: The mirrors, in the order in which to try them.
        md5: The expected checksum.
        target: Where to put the file.
        required_files: The files that the error message asks the user to get by hand.

    Raises:
        InputError: If every mirror fails.
    """
    failures = []
    for url in urls:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with socket_timeout(), tempfile.TemporaryDirectory(dir=target.parent) as staging:
                torchvision.datasets.utils.download_url(url, staging, target.name, md5)
                return Path(staging, target.name).replace(target)
        except RuntimeError:
            failures.append(f"  {url}: wrong MD5 checksum. The download may be incomplete, or a proxy's web page")
        except (OSError, HTTPException) as error:
            failures.append(f"  {url}: {error}")
    hint = f"Put {required_files} in {target.parent}, or point --data-dir or TACL_DATA_DIR at a folder that has them."
    raise InputError("\n".join([f"Could not download {target.name}:", *failures, hint]))

"""A download that ends in a verified file or in nothing."""

import socket
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from tacl.core import InputError, torchvision

_TIMEOUT_SECONDS = 20


@contextmanager
def with_timeout() -> Iterator[None]:
    """torchvision sets none."""
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_TIMEOUT_SECONDS)
    try:
        yield
    finally:
        socket.setdefaulttimeout(before)


def download(urls: Sequence[str], md5: str, target: Path, wanted: str) -> Path:
    """Fetch `target` from the first of `urls` that has it. `wanted` names the files for a user to get by hand."""
    failures = []
    for url in urls:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with with_timeout(), tempfile.TemporaryDirectory(dir=target.parent) as partial:
                torchvision.datasets.utils.download_url(url, partial, target.name, md5)
                return Path(partial, target.name).replace(target)
        except RuntimeError:
            failures.append(f"  {url}: what came has the wrong MD5, as a part of the file or a proxy's web page would")
        except (OSError, HTTPException) as error:
            failures.append(f"  {url}: {error}")
    mend = f"Put {wanted} in {target.parent}, or point --data-dir or TACL_DATA_DIR at a folder that has them."
    raise InputError("\n".join([f"Could not download {target.name}:", *failures, mend]))

"""A download that ends in a verified file or in nothing."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from tacl.errors import InputError
from tacl.files import write_atomically

_TIMEOUT_SECONDS = 20


def download(urls: Sequence[str], md5: str, target: Path, otherwise: str) -> None:
    """Fetch `target` from the first of `urls` that has it. `otherwise` tells the user how to do without."""
    from http.client import HTTPException

    failures = []
    for url in urls:
        try:
            content = _fetch(url, target.name)
            _verify(content, md5)
            write_atomically(target, content)
            return
        except (OSError, HTTPException) as error:
            failures.append(f"  {url}: {error}")
    raise InputError("\n".join([f"Could not download {target.name} to {target.parent}:", *failures, otherwise]))


def _fetch(url: str, label: str) -> bytes:
    import urllib.request

    from tqdm import tqdm

    content = bytearray()
    with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
        expected = response.length
        with tqdm(desc=label, total=expected, unit="B", unit_scale=True) as progress:
            while block := response.read(1 << 16):
                content += block
                progress.update(len(block))
    if expected is not None and len(content) < expected:
        raise OSError(f"the connection closed after {len(content)} of {expected} bytes")
    return bytes(content)


def _verify(content: bytes, md5: str) -> None:
    if content.lstrip().startswith(b"<"):
        raise OSError("the server sent a web page, as a proxy or a login portal would")
    if (found := hashlib.md5(content, usedforsecurity=False).hexdigest()) != md5:
        raise OSError(f"the file's MD5 is {found}, not {md5}")

"""Omniglot, by Brenden Lake, Ruslan Salakhutdinov and Joshua Tenenbaum."""

import contextlib
import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from tacl.benchmarks.datasets.download import download
from tacl.benchmarks.datasets.folders import cache_dir
from tacl.core import InputError, torchvision, write_atomically

SIDE = 28
_ORIGINAL_SIDE = 105
_DRAWERS = 20
_DRAWING = re.compile(r"(?:^|/)([^/]+)/(character\d+)/(\d+_\d+)\.png$")

# For each half, its number of drawings and the digest of their decoded form, which repacking does not change.
_HALVES = {
    "images_background": (19_280, "c397cd7e60863f3d87b85d56a96c215a"),
    "images_evaluation": (13_180, "2570c63ce40a8c0280f239838cb28090"),
}


def read_omniglot(data_dir: Path) -> tuple[np.ndarray, np.ndarray]:
    """Images as character × drawer × 28 × 28 bytes with ink at 255, and the alphabet of each character."""
    sources = {half: _find(half, data_dir) or _download(half, data_dir) for half in _HALVES}
    (first, first_alphabets), (second, second_alphabets) = (_read(half, source) for half, source in sources.items())
    alphabets = np.concatenate([first_alphabets, second_alphabets + first_alphabets.max() + 1])
    return np.concatenate([first, second]), alphabets


def _find(half: str, data_dir: Path) -> Path | None:
    folders = [data_dir / "omniglot-py", data_dir / "omniglot", data_dir / "omniglot" / "python", data_dir]
    candidates = (folder / f"{half}{suffix}" for folder in folders for suffix in (".zip", ""))
    return next((path for path in candidates if path.exists()), None)


def _download(half: str, data_dir: Path) -> Path:
    source, target = torchvision.datasets.Omniglot, data_dir / "omniglot-py" / f"{half}.zip"
    wanted = "images_background.zip and images_evaluation.zip, or their unpacked folders,"
    return download([f"{source.download_url_prefix}/{target.name}"], source.zips_md5[half], target, wanted)


def _read(half: str, source: Path) -> tuple[np.ndarray, np.ndarray]:
    count, digest = _HALVES[half]
    status = source.stat()
    origin = hashlib.sha256(repr((str(source.resolve()), status.st_size, status.st_mtime_ns)).encode()).hexdigest()
    cached = cache_dir() / "decoded" / f"omniglot-{origin[:16]}.npz"
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(cached) as arrays:
        images, alphabets = arrays["images"], arrays["alphabets"]
        if _digest(images, alphabets) == digest:
            return images, alphabets

    mend = "Replace it, or remove it to download it again."
    try:
        drawings = dict(sorted(_drawings(source)))
        if len(drawings) != count:
            raise InputError(f"{source} holds {len(drawings):,} of Omniglot's {count:,} drawings. {mend}")
        images = np.stack([_shrink(png) for png in drawings.values()]).reshape(-1, _DRAWERS, SIDE, SIDE)
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Can't read {source}: {error}. {mend}") from None
    # File names start with the character's number, so alphabets are in order whatever their folders are called.
    names = [alphabet for _, alphabet in list(drawings)[::_DRAWERS]]
    alphabets = np.cumsum([0, *(a != b for a, b in pairwise(names))], dtype=np.int64)
    if _digest(images, alphabets) != digest:
        raise InputError(f"The drawings in {source} differ from Omniglot's. {mend}")
    with contextlib.suppress(OSError):  # without a cache, the next run decodes again
        content = io.BytesIO()
        np.savez(content, images=images, alphabets=alphabets)
        write_atomically(cached, content.getvalue())
    return images, alphabets


def _drawings(source: Path) -> Iterator[tuple[tuple[str, str], bytes]]:
    """((file name, alphabet), PNG) for each drawing in a folder or a zip."""
    if source.is_dir():
        for path in source.rglob("*.png"):
            if match := _DRAWING.search(path.as_posix()):
                yield (match[3], match[1]), path.read_bytes()
        return
    with zipfile.ZipFile(source) as archive:
        for name in archive.namelist():
            if match := _DRAWING.search(name.replace("\\", "/")):
                yield (match[3], match[1]), archive.read(name)


# How many quarters of original pixel j lie in new pixel i. Whole numbers, so every machine gets the same bytes.
_OVERLAP = np.eye(_ORIGINAL_SIDE, dtype=np.float32).repeat(4, 0).reshape(SIDE, 15, _ORIGINAL_SIDE).sum(1)


def _shrink(png: bytes) -> np.ndarray:
    """The share of each of the 28×28 cells that is covered by ink."""
    ink = np.asarray(Image.open(io.BytesIO(png)).convert("L")) < 128
    if ink.shape != (_ORIGINAL_SIDE, _ORIGINAL_SIDE):
        raise OSError(f"a drawing is {ink.shape[1]}×{ink.shape[0]} pixels, not the original 105×105")
    covered = (_OVERLAP @ ink.astype(np.float32) @ _OVERLAP.T).astype(np.int32)
    return np.asarray((covered * 255 + 112) // 225, np.uint8)


def _digest(images: np.ndarray, alphabets: np.ndarray) -> str:
    return hashlib.sha256(images.tobytes() + alphabets.astype("<i8").tobytes()).hexdigest()[:32]

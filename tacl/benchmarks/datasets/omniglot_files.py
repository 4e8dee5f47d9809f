"""Reads Omniglot, by Brenden Lake, Ruslan Salakhutdinov and Joshua Tenenbaum, and shrinks it to 28×28 pixels.

The dataset comes in two halves, each a zip file or a folder of PNGs at alphabet/characterNN/NNNN_NN.png. Decoding them
is slow, so the decoded arrays are cached on disk.
"""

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
_DRAWINGS_PER_CHARACTER = 20
_DRAWING_PATH = re.compile(r"(?:^|/)(?P<alphabet>[^/]+)/character\d+/(?P<name>\d+_\d+)\.png$")
_REPLACE_HINT = "Replace it, or remove it to download it again."

# For each half, the number of drawings and the digest of the decoded arrays, which repacking does not change.
_HALVES = {
    "images_background": (19_280, "c397cd7e60863f3d87b85d56a96c215a"),
    "images_evaluation": (13_180, "2570c63ce40a8c0280f239838cb28090"),
}

# A shrunk pixel is 105 / 28 = 15 / 4 original pixels wide. _OVERLAP[i, j] is how many quarters of original pixel j lie
# in shrunk pixel i. These are integers, so the sums are exact and every machine computes the same bytes.
_QUARTERS = 15
_OVERLAP = np.eye(_ORIGINAL_SIDE, dtype=np.float32).repeat(4, 0).reshape(SIDE, _QUARTERS, _ORIGINAL_SIDE).sum(1)
_INK_THRESHOLD = 128  # darker pixels are ink


def read_omniglot(data_dir: Path) -> tuple[np.ndarray, np.ndarray]:
    """Read both halves of Omniglot, and download those that are missing.

    Returns:
        The uint8 images, of shape `[characters, 20, 28, 28]` with ink at 255, and the index of each character's
        alphabet, of shape `[characters]`.
    """
    sources = {half: _find(half, data_dir) or _download(half, data_dir) for half in _HALVES}
    first_images, first_alphabets = _read("images_background", sources["images_background"])
    second_images, second_alphabets = _read("images_evaluation", sources["images_evaluation"])
    alphabets = np.concatenate([first_alphabets, second_alphabets + first_alphabets.max() + 1])
    return np.concatenate([first_images, second_images]), alphabets


def _find(half: str, data_dir: Path) -> Path | None:
    """Look for one half under its common folders, zipped or unpacked."""
    folders = [data_dir / "omniglot-py", data_dir / "omniglot", data_dir / "omniglot" / "python", data_dir]
    candidates = (folder / f"{half}{suffix}" for folder in folders for suffix in (".zip", ""))
    return next((path for path in candidates if path.exists()), None)


def _download(half: str, data_dir: Path) -> Path:
    """Download one half from torchvision's URL, into torchvision's folder layout."""
    source = torchvision.datasets.Omniglot
    target = data_dir / "omniglot-py" / f"{half}.zip"
    required_files = "images_background.zip and images_evaluation.zip, or their unpacked folders,"
    return download([f"{source.download_url_prefix}/{target.name}"], source.zips_md5[half], target, required_files)


def _read(half: str, source: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return the verified images and alphabet indices of one half, from the cache if possible."""
    expected_count, expected_digest = _HALVES[half]
    cache = _cache_path(source)
    with contextlib.suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(cache) as arrays:
        images, alphabets = arrays["images"], arrays["alphabets"]
        if _digest(images, alphabets) == expected_digest:
            return images, alphabets

    images, alphabets = _decode(source, expected_count)
    if _digest(images, alphabets) != expected_digest:
        raise InputError(f"The drawings in {source} differ from Omniglot's. {_REPLACE_HINT}")
    with contextlib.suppress(OSError):  # if the cache can't be written, the next run decodes again
        content = io.BytesIO()
        np.savez(content, images=images, alphabets=alphabets)
        write_atomically(cache, content.getvalue())
    return images, alphabets


def _cache_path(source: Path) -> Path:
    """Return the cache file for a zip or folder. Its name depends on the source's path, size and modification time."""
    status = source.stat()
    identity = (str(source.resolve()), status.st_size, status.st_mtime_ns)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:16]
    return cache_dir() / "decoded" / f"omniglot-{key}.npz"


def _decode(source: Path, expected_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Decode the PNGs of one half into images and alphabet indices."""
    try:
        # File names start with the character's number, so this order holds whatever the alphabets' folders are called.
        drawings = dict(sorted(_drawings(source)))
        if len(drawings) != expected_count:
            raise InputError(
                f"{source} holds {len(drawings):,} of Omniglot's {expected_count:,} drawings. {_REPLACE_HINT}"
            )
        images = np.stack([_shrink(png) for png in drawings.values()])
    except (OSError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Can't read {source}: {error}. {_REPLACE_HINT}") from None
    alphabet_names = [alphabet for _, alphabet in list(drawings)[::_DRAWINGS_PER_CHARACTER]]
    starts_new_alphabet = [previous != current for previous, current in pairwise(alphabet_names)]
    alphabets = np.cumsum([0, *starts_new_alphabet], dtype=np.int64)
    return images.reshape(-1, _DRAWINGS_PER_CHARACTER, SIDE, SIDE), alphabets


def _drawings(source: Path) -> Iterator[tuple[tuple[str, str], bytes]]:
    """Yield ((file name, alphabet name), PNG bytes) for each drawing in a folder or a zip file."""
    if source.is_dir():
        for path in source.rglob("*.png"):
            if match := _DRAWING_PATH.search(path.as_posix()):
                yield (match["name"], match["alphabet"]), path.read_bytes()
        return
    with zipfile.ZipFile(source) as archive:
        for member in archive.namelist():
            if match := _DRAWING_PATH.search(member.replace("\\", "/")):
                yield (match["name"], match["alphabet"]), archive.read(member)


def _shrink(png: bytes) -> np.ndarray:
    """Shrink a drawing to 28×28 pixels. Each is the fraction of its area that is ink, scaled to 0–255 and rounded."""
    ink = np.asarray(Image.open(io.BytesIO(png)).convert("L")) < _INK_THRESHOLD
    if ink.shape != (_ORIGINAL_SIDE, _ORIGINAL_SIDE):
        raise OSError(f"a drawing is {ink.shape[1]}×{ink.shape[0]} pixels, not the original 105×105")
    covered = (_OVERLAP @ ink.astype(np.float32) @ _OVERLAP.T).astype(np.int32)
    area = _QUARTERS**2
    return np.asarray((covered * 255 + area // 2) // area, np.uint8)


def _digest(images: np.ndarray, alphabets: np.ndarray) -> str:
    return hashlib.sha256(images.tobytes() + alphabets.astype("<i8").tobytes()).hexdigest()[:32]

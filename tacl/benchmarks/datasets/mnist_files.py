"""Reads MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges, from its original IDX files."""

import gzip
import hashlib
import zlib
from pathlib import Path

import numpy as np

from tacl.benchmarks.datasets.download import download
from tacl.core import InputError, torchvision

# The checksums are of the uncompressed files, so that a recompressed copy is accepted too.
_MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}
_IMAGE_HEADER_BYTES = 16
_LABEL_HEADER_BYTES = 8


def read_mnist(data_dir: Path) -> list[np.ndarray]:
    """Read MNIST, and download the files that are missing.

    Returns:
        The training images, training labels, test images and test labels. Images are uint8, of shape `[examples, 784]`.
    """
    return [_read(name, _find(name, data_dir) or _download(name, data_dir)) for name in _MD5]


def _find(name: str, data_dir: Path) -> Path | None:
    """Look for one of the four files under its common folders and spellings, gzipped or not."""
    folders = [data_dir / "MNIST" / "raw", data_dir / "MNIST", data_dir / "mnist", data_dir]
    spellings = [name, name.replace("-idx", ".idx")]
    candidates = (folder / f"{stem}{suffix}" for folder in folders for stem in spellings for suffix in ("", ".gz"))
    return next((path for path in candidates if path.is_file()), None)


def _download(name: str, data_dir: Path) -> Path:
    """Download one of the four files from torchvision's mirrors, into torchvision's folder layout."""
    source = torchvision.datasets.MNIST
    target = data_dir / "MNIST" / "raw" / f"{name}.gz"
    urls = [mirror + target.name for mirror in source.mirrors]
    md5 = dict(source.resources)[target.name]
    return download(urls, md5, target, required_files=f"{', '.join(_MD5)} (gzipped or not)")


def _read(name: str, path: Path) -> np.ndarray:
    """Check that `path` holds MNIST's file `name`, and return its images or labels."""
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {error}. Replace it, or remove it to download it again.") from None
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != _MD5[name]:
        raise InputError(f"{path} differs from MNIST's {name}. Replace it, or remove it to download it again.")
    if "images" in name:
        return np.frombuffer(content, np.uint8, offset=_IMAGE_HEADER_BYTES).reshape(-1, 28 * 28)
    return np.frombuffer(content, np.uint8, offset=_LABEL_HEADER_BYTES)

"""MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges."""

import gzip
import hashlib
import zlib
from pathlib import Path

import numpy as np

from tacl.benchmarks.datasets.download import download
from tacl.core import InputError, torchvision

# Of the unpacked files, so that a repacked copy passes too.
_MD5 = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


def read_mnist(data_dir: Path) -> list[np.ndarray]:
    """Training images and labels, then test images and labels. Images are rows of 784 bytes."""
    return [_read(name, _find(name, data_dir) or _download(name, data_dir)) for name in _MD5]


def _find(name: str, data_dir: Path) -> Path | None:
    folders = [data_dir / "MNIST" / "raw", data_dir / "MNIST", data_dir / "mnist", data_dir]
    spellings = [name, name.replace("-idx", ".idx")]
    candidates = (folder / f"{stem}{suffix}" for folder in folders for stem in spellings for suffix in ("", ".gz"))
    return next((path for path in candidates if path.is_file()), None)


def _download(name: str, data_dir: Path) -> Path:
    source, target = torchvision.datasets.MNIST, data_dir / "MNIST" / "raw" / f"{name}.gz"
    urls = [mirror + target.name for mirror in source.mirrors]
    return download(urls, dict(source.resources)[target.name], target, f"{', '.join(_MD5)} (gzipped or not)")


def _read(name: str, path: Path) -> np.ndarray:
    try:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Can't read {path}: {error}. Replace it, or remove it to download it again.") from None
    if hashlib.md5(content, usedforsecurity=False).hexdigest() != _MD5[name]:
        raise InputError(f"{path} differs from MNIST's {name}. Replace it, or remove it to download it again.")
    if "images" in name:
        return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 28 * 28)
    return np.frombuffer(content, np.uint8, offset=8)

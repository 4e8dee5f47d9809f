"""Fashion-MNIST (Xiao, Rasul and Vollgraf) and CIFAR (Krizhevsky), as torchvision fetches, verifies and reads them."""

from http.client import HTTPException
from pathlib import Path

import numpy as np

from tacl.benchmarks.datasets.download import with_timeout
from tacl.core import InputError, torchvision


def read_with_torchvision(name: str, data_dir: Path) -> list[np.ndarray]:
    """Training images and labels, then test images and labels. Channels come first."""
    try:
        with with_timeout():
            parts = [getattr(torchvision.datasets, name)(data_dir, train, download=True) for train in (True, False)]
    except (OSError, RuntimeError, HTTPException, EOFError, AssertionError) as error:
        raise InputError(
            f"Could not read or download {name}: {' '.join(str(error).split())}\nPut it in {data_dir} as "
            f"torchvision.datasets.{name} lays it out, or point --data-dir or TACL_DATA_DIR at a folder that has it."
        ) from None
    return [array for part in parts for array in (_channels_first(np.asarray(part.data)), np.asarray(part.targets))]


def _channels_first(images: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2)) if images.ndim == 4 else images

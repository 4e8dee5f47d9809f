"""Reads Fashion-MNIST (Xiao, Rasul and Vollgraf) and CIFAR (Krizhevsky) through torchvision.

It checks the MD5 of each archive that it downloads, and of CIFAR's unpacked files. Fashion-MNIST's files are not
checked once they are unpacked.
"""

from http.client import HTTPException
from pathlib import Path

import numpy as np

from tacl.benchmarks.datasets.download import socket_timeout
from tacl.core import InputError, torchvision


def read_with_torchvision(name: str, data_dir: Path) -> list[np.ndarray]:
    """Read the dataset `torchvision.datasets.<name>`, and download it first if it is missing.

    Returns:
        The training images, training labels, test images and test labels. Colour images have their channels first.
    """
    try:
        with socket_timeout():
            dataset_class = getattr(torchvision.datasets, name)
            train = dataset_class(data_dir, train=True, download=True)
            test = dataset_class(data_dir, train=False, download=True)
    except (OSError, RuntimeError, HTTPException, EOFError, AssertionError) as error:
        cause = " ".join(str(error).split())
        raise InputError(
            f"Could not read or download {name}: {cause}\nPut it in {data_dir} as "
            f"torchvision.datasets.{name} lays it out, or point --data-dir or TACL_DATA_DIR at a folder that has it."
        ) from None
    arrays = []
    for dataset in (train, test):
        arrays += [_channels_first(np.asarray(dataset.data)), np.asarray(dataset.targets)]
    return arrays


def _channels_first(images: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2)) if images.ndim == 4 else images

"""Heavy libraries, imported on first use, so that `--help` and `check` can read components' settings without them."""

import importlib.util
from typing import TYPE_CHECKING, Any

__all__ = [
    "Tensor",
    "arff",
    "cloudpickle",
    "llvmlite",
    "pyarrow",
    "python_calamine",
    "safetensors",
    "torch",
    "torchvision",
]


class _Lazy:
    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> Any:
        package = importlib.import_module(self._package)
        if not hasattr(package, name) and importlib.util.find_spec(f"{self._package}.{name}"):
            importlib.import_module(f"{self._package}.{name}")
        setattr(self, name, value := getattr(package, name))
        return value


if TYPE_CHECKING:
    import arff
    import cloudpickle
    import llvmlite
    import pyarrow
    import python_calamine
    import safetensors.torch
    import torch
    import torchvision
    from torch import Tensor
else:
    torch, torchvision, safetensors = _Lazy("torch"), _Lazy("torchvision"), _Lazy("safetensors")
    llvmlite, pyarrow = _Lazy("llvmlite"), _Lazy("pyarrow")
    arff, cloudpickle, python_calamine = _Lazy("arff"), _Lazy("cloudpickle"), _Lazy("python_calamine")
    Tensor = Any

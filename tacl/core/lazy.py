"""Proxies for heavy libraries, which are imported on first use.

So `--help` and `check` can read the settings of components without the seconds that importing torch takes. A module
that imports from here must not touch an attribute such as `torch.Generator` at import time. In annotations,
`from __future__ import annotations` sees to that. Type checkers see the real libraries.
"""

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
    "sklearn",
    "torch",
    "torchvision",
]


class _LazyModule:
    """A proxy that imports a package, or a submodule of it, when an attribute is first read."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> Any:
        package = importlib.import_module(self._package)
        submodule = f"{self._package}.{name}"
        has_submodules = hasattr(package, "__path__")  # `find_spec` raises an error for a single-file library
        if not hasattr(package, name) and has_submodules and importlib.util.find_spec(submodule):
            importlib.import_module(submodule)
        value = getattr(package, name)
        setattr(self, name, value)  # later reads skip `__getattr__`
        return value


if TYPE_CHECKING:
    import arff
    import cloudpickle
    import llvmlite
    import pyarrow
    import python_calamine
    import safetensors.torch
    import sklearn.datasets
    import torch
    import torchvision
    from torch import Tensor
else:
    arff = _LazyModule("arff")
    cloudpickle = _LazyModule("cloudpickle")
    llvmlite = _LazyModule("llvmlite")
    pyarrow = _LazyModule("pyarrow")
    python_calamine = _LazyModule("python_calamine")
    safetensors = _LazyModule("safetensors")
    sklearn = _LazyModule("sklearn")
    torch = _LazyModule("torch")
    torchvision = _LazyModule("torchvision")
    Tensor = Any

"""Modules that a release had in another place. Programs that import them from there go on working."""

import importlib
import sys

MOVED = {
    "tacl.errors": "tacl.core.errors",
    "tacl.lazy": "tacl.core.lazy",
    "tacl.losses": "tacl.core.losses",
    "tacl.meta_model": "tacl.core.meta_model",
    "tacl.model": "tacl.core.model",
    "tacl.networks": "tacl.core.networks",
    "tacl.objective": "tacl.core.objective",
    "tacl.randomness": "tacl.core.randomness",
    "tacl.settings": "tacl.core.settings",
    "tacl.benchmarks.arrays": "tacl.benchmarks.user_data.arrays",
    "tacl.benchmarks.images": "tacl.benchmarks.user_data.images",
    "tacl.benchmarks.label_permuted_mnist": "tacl.benchmarks.image_sets",
    "tacl.benchmarks.table": "tacl.benchmarks.user_data.table",
}


def serve_old_names() -> None:
    for old, new in MOVED.items():
        package, _, name = old.rpartition(".")
        module = sys.modules[old] = importlib.import_module(new)
        setattr(sys.modules[package], name, module)

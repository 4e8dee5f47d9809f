"""Replaces the classes in a mapping that was given to `run_sweep` with the names that a file would use."""

import inspect
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tacl.benchmarks import BENCHMARKS
from tacl.catalog.inline_code import MAIN, register
from tacl.catalog.sources import is_installed
from tacl.memory import MEMORIES
from tacl.rules import RULES
from tacl.what_how import WHAT_HOWS


def with_classes_named(value: Any) -> Any:
    """Return `value` with each class replaced by its name, and a method's tuple of parts by "a+b"."""
    return _replace_classes(value, key="", inline={})


def _replace_classes(value: Any, key: str, inline: dict[str, type]) -> Any:
    if isinstance(value, type):
        return _name_of(value, inline)
    if isinstance(value, Mapping):
        return {
            _replace_classes(name, "", inline): _replace_classes(item, str(name), inline)
            for name, item in value.items()
        }
    may_be_method = key.rpartition(".")[2] in ("method", "")  # A learner's own key may be its method.
    if may_be_method and isinstance(value, tuple) and any(isinstance(part, type) for part in value):
        return "+".join(_replace_classes(part, "", inline) for part in value)
    return value


def _name_of(component: type, inline: dict[str, type]) -> str:
    """Return the name of a class. `inline` collects those that no file can be imported for."""
    for table in (WHAT_HOWS, RULES, MEMORIES, BENCHMARKS):
        for name, built_in in table.items():
            if built_in is component:
                return name  # The published values and the defaults are looked up by this name.

    module = component.__module__
    is_top_level = component.__qualname__ == component.__name__
    if module != MAIN and is_top_level and module in sys.modules:
        file = inspect.getfile(component)
        is_importable = is_installed(Path(file)) or module.startswith("tacl.")
        return f"{module if is_importable else file}:{component.__name__}"

    # The classes that a factory makes all have one name, so later ones get a number.
    name = component.__name__
    number = 1
    while inline.setdefault(name, component) is not component:
        number += 1
        name = f"{component.__name__}_{number}"
    return register(name, component)

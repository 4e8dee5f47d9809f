"""Finds the optional parameters that a component asks for by naming them in a method's signature."""

import inspect
from functools import cache


@cache
def parameters_of(component: type, method: str) -> frozenset[str]:
    """Return the names of a method's parameters."""
    return frozenset(inspect.signature(getattr(component, method)).parameters)

"""The errors that tacl raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause and the mend."""


class SettingError(InputError):
    """A bad value for a named setting, so that a caller can point to where it was written."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key, self.problem = key, problem

    def __str__(self) -> str:
        return f"{self.key}: {self.problem}"


class DivergenceError(ArithmeticError):
    """A learner's state is no longer finite."""


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not one of `known`, and offer the nearest."""
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Known: {', '.join(names) or 'none'}."

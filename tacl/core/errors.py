"""The exceptions that tacl raises on purpose, and a helper for their messages."""

from collections.abc import Iterable
from difflib import get_close_matches

from tacl.core.uri_secrets import redacted


class InputError(ValueError):
    """The user's data, settings, network or file is invalid. The message names the cause and the fix."""

    def __str__(self) -> str:
        return redacted(super().__str__())  # Messages quote the user's input, which may be a URI with a secret.


class SettingError(InputError):
    """A setting has an invalid value. The key is kept apart, so that a caller can point to where it was written.

    Args:
        key: The name of the setting.
        problem: What is wrong, worded to follow the key, as in "must be above 0, but is -1."
    """

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return redacted(f"{self.key}: {self.problem}")


class DivergenceError(ArithmeticError):
    """Training has diverged: the learner's state contains NaN or infinity."""


def describe_error(error: Exception) -> str:
    """Return an exception's message, after the name of its type unless it is one of ours."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Return a message that `name` is not one of `known`, with the closest match as a suggestion.

    Examples:
        >>> unknown("rule", "adma", ["adam", "sgd"])
        "unknown rule 'adma'. Did you mean 'adam'? Known: adam, sgd."
    """
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Known: {', '.join(names) or 'none'}."

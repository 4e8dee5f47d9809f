"""How a check fails."""


def require(condition: bool, message: str) -> None:
    """Raise an AssertionError unless `condition` holds. Unlike `assert`, this also works under `python -O`."""
    if not condition:
        raise AssertionError(message)

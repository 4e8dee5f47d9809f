"""A length of time, as people write it."""

import re

from tacl.core import InputError

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"(\d+(?:\.\d+)?) *(days?|d|hours?|h|minutes?|min|m|seconds?|s) *", re.IGNORECASE)


def seconds_in(text: str) -> float:
    seconds = sum(float(count) * _SECONDS[unit[0].lower()] for count, unit in _PART.findall(text))
    if _PART.sub("", text) or not seconds:
        raise InputError(f"{text!r} is no length of time. Write it with units, as in 2h, 90m or 1h30m.")
    return seconds

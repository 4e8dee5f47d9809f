"""Parses a duration such as "1h30m", for the key `time_limit`."""

import re

from tacl.core import InputError

_SECONDS_PER_UNIT = {"d": 86400, "h": 3600, "m": 60, "s": 1}  # by the unit's first letter
_NUMBER_AND_UNIT = re.compile(r"(\d+(?:\.\d+)?) *(days?|d|hours?|h|minutes?|min|m|seconds?|s) *", re.IGNORECASE)


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as "2h" or "90 min". Zero, or a number without a unit, is an error."""
    parts = _NUMBER_AND_UNIT.findall(text)
    seconds = sum(float(number) * _SECONDS_PER_UNIT[unit[0].lower()] for number, unit in parts)
    unparsed = _NUMBER_AND_UNIT.sub("", text)
    if unparsed or not seconds:
        raise InputError(f"{text!r} is not a valid duration. Write it with units, as in 2h, 90m or 1h30m.")
    return seconds

"""Formatting of counts, numbers, durations and lists for use in messages."""

from collections.abc import Sequence

_SECONDS_PER_UNIT = {"days": 86400, "h": 3600, "min": 60}


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 run" or "1,200 runs". The plural always adds an "s"."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"


def duration(seconds: float) -> str:
    """Return a duration in the largest unit of which it has at least 1.5, as in "80 s", "2.5 min" or "12 h"."""
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds >= 10 * unit_seconds:
            return f"{seconds / unit_seconds:,.0f} {unit}"
        if seconds >= 1.5 * unit_seconds:
            return f"{seconds / unit_seconds:.1f} {unit}"
    return f"{seconds:.0f} s"


def listed(names: Sequence[str], most: int = 12) -> str:
    """Join the first `most` names with commas, and count the rest, as in "a, b and 3 more"."""
    text = ", ".join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text


def rounded(number: float, digits: int) -> str:
    """Return a number with at most `digits` significant digits, as in "0.123" or "1230". Only a tiny one has an "e"."""
    return format(float(f"{number:.{digits}g}"), "z.15g")  # "z" drops the minus sign of a zero.

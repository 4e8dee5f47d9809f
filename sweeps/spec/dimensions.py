"""Reads a hyperparameter from a search-space file: a fixed value, or a dimension to search (a range or a choice).

Besides `{low: a, high: b, log: true}` and `{choices: [a, b]}`, the forms of Optuna and of Weights & Biases (W&B) are
accepted, so that a search space can be pasted from either.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

from sweeps.spec.document import Node, optional_value
from tacl.core import Count, Positive, Setting, unknown

ALIASES = {"min": "low", "max": "high", "values": "choices", "q": "step"}  # W&B's keys, and ours for each
KEYS = ["low", "high", "log", "step", "type", "choices", "value", "distribution", *ALIASES]

_Type = Literal["float", "int", "categorical"]
_Distribution = Literal["uniform", "int_uniform", "q_uniform", "log_uniform_values", "categorical", "constant"]
_MAX_STEPS = 1000
_STEP_TOLERANCE = 1e-9  # keeps an end of a stepped range that rounding error puts just outside it


@dataclass(frozen=True)
class Range:
    """An interval to search, including both ends. With `log`, it is searched on a logarithmic scale."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    def __contains__(self, value: Any) -> bool:
        is_number = isinstance(value, int | float)
        return is_number and self.low <= value <= self.high and (not self.integer or value == int(value))

    def __str__(self) -> str:
        text = f"{self.low:g} to {self.high:g}"
        return f"{text}, log" if self.log else text

    @property
    def size(self) -> float:
        """The number of values, which is infinite unless they are integers."""
        return self.high - self.low + 1 if self.integer else math.inf

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def choices(self) -> range:
        """All the values of an integer range."""
        return range(int(self.low), int(self.high) + 1)

    def position(self, value: float) -> float:
        """Return where `value` lies on the scale that is searched, from 0 at `low` to 1 at `high`."""
        if self.log:
            return (math.log(value) - math.log(self.low)) / (math.log(self.high) - math.log(self.low))
        return (value - self.low) / (self.high - self.low)

    def to_plain(self) -> dict[str, Any]:
        plain: dict[str, Any] = {"low": self.low, "high": self.high, "log": self.log}
        if self.integer:
            plain["type"] = "int"
        return plain


@dataclass(frozen=True)
class Choice:
    """A list of values to search."""

    choices: tuple[Any, ...]

    def __contains__(self, value: Any) -> bool:
        return value in self.choices

    def __str__(self) -> str:
        return "one of " + ", ".join(map(str, self.choices))

    @property
    def size(self) -> float:
        return len(self.choices)

    @property
    def ends(self) -> tuple[Any, Any]:
        """The first and the last value, in the order in which they were written."""
        return self.choices[0], self.choices[-1]

    def to_plain(self) -> dict[str, Any]:
        return {"choices": list(self.choices)}


Dimension = Range | Choice


def from_plain(plain: Any) -> Any:
    """Return the dimension that `to_plain` wrote. Anything but a mapping is a fixed value, and is returned as it is."""
    if not isinstance(plain, dict):
        return plain
    if "choices" in plain:
        return Choice(tuple(plain["choices"]))
    return Range(plain["low"], plain["high"], log=plain["log"], integer=plain.get("type") == "int")


def read(node: Node, setting: Setting) -> Any:
    """Return the `Range`, `Choice` or fixed value that `node` describes, validated against `setting`.

    A range with a step becomes a `Choice`, and a dimension with a single value becomes that fixed value.
    """
    if isinstance(node.value, list) and setting.base_type not in (tuple, list):
        items = node.plain()
        hint = f"{{choices: {items}}}"
        if len(items) == 2:
            hint = f"{{low: {items[0]}, high: {items[1]}}} or {hint}"
        node.fail(f"a bare list could be a range or a choice. Write {hint}.")
    if not isinstance(node.value, dict):
        return node.validate(setting)

    entries = _entries_without_aliases(node)
    value_type = optional_value(entries, "type", _Type)
    distribution = _read_distribution(entries)
    keys = entries.keys() - {"type", "distribution"}
    if keys == {"value"} and distribution in (None, "constant"):
        return entries["value"].validate(setting)
    if keys == {"choices"} and distribution in (None, "categorical"):
        return _read_choice(entries["choices"], setting)

    has_range_keys = keys - {"log", "step"} == {"low", "high"}
    if not has_range_keys or value_type == "categorical" or distribution in ("categorical", "constant"):
        node.fail("must be a value, a range as {low: a, high: b, log: true}, or a choice as {choices: [a, b]}.")
    if setting.base_type not in (int, float):
        node.fail("is not a number, so it has no range. Write {choices: [a, b]}.")
    integer = _is_integer_range(entries, setting, value_type, distribution)
    log = _is_log_range(entries, distribution)
    return _read_range(entries, setting, log, integer)


def _entries_without_aliases(node: Node) -> dict[str, Node]:
    """Return the entries of a dimension under our own keys, such as "low" for "min"."""
    entries: dict[str, Node] = {}
    for key, entry in node.value.items():
        if key not in KEYS:
            entry.fail(unknown("key", key, KEYS))
        name = ALIASES.get(key, key)
        if name in entries:
            entry.fail(f"means the same as {entries[name].key}. Remove one.")
        entries[name] = entry
    return entries


def _read_distribution(entries: dict[str, Node]) -> Any:
    """Return the value of W&B's key `distribution`, or None."""
    if "distribution" in entries and entries["distribution"].value == "log_uniform":
        entries["distribution"].fail(
            "W&B's log_uniform takes exponents as its bounds. Write log_uniform_values, with the values themselves."
        )
    return optional_value(entries, "distribution", _Distribution)


def _read_choice(node: Node, setting: Setting) -> Any:
    """Return the `Choice` that a list describes, or its value if it has only one."""
    if not isinstance(node.value, list) or not node.value:
        node.fail("must be a list of at least one value, such as [a, b].")
    values = [item.validate(setting) for item in node.value]
    for index, value in enumerate(values):
        if value in values[:index]:
            node.fail(f"contains {value} twice. Remove one.")
    return Choice(tuple(values)) if len(values) > 1 else values[0]


def _is_integer_range(
    entries: dict[str, Node], setting: Setting, value_type: str | None, distribution: str | None
) -> bool:
    if value_type == "float" and setting.base_type is int:
        entries["type"].fail(f"{setting.name} is an integer. Write type: int, or leave the type out.")
    if distribution == "q_uniform" and "step" not in entries:  # W&B's q is 1 by default.
        return True
    return setting.base_type is int or value_type == "int" or distribution == "int_uniform"


def _is_log_range(entries: dict[str, Node], distribution: str | None) -> bool:
    log = optional_value(entries, "log", bool)
    has_log_distribution = distribution == "log_uniform_values"
    if distribution and log is not None and log != has_log_distribution:
        entries["log"].fail(f"contradicts distribution: {distribution}. Remove one of the two.")
    return bool(log) or has_log_distribution


def _read_range(entries: dict[str, Node], setting: Setting, log: bool, integer: bool) -> Any:
    """Return a `Range`, the `Choice` of its steps if it has a step, or a fixed value if its ends are equal."""
    number_type = int if integer else float
    low = entries["low"].validate(Setting("low", number_type))
    high = entries["high"].validate(Setting("high", number_type))
    if low > high:
        entries["low"].fail(f"low ({low:g}) is above high ({high:g}). Swap them.")
    if log and low <= 0:
        suggestion = abs(high) / 1000 or 1
        entries["low"].fail(f"a log range must start above 0, but starts at {low:g}. Try {suggestion:g}.")

    # Both ends must also be valid values of the hyperparameter.
    lowest_value = entries["low"].validate(setting)
    entries["high"].validate(setting)
    if low == high:
        return lowest_value
    interval = Range(low, high, log, integer)
    return _read_steps(entries["step"], interval, setting) if "step" in entries else interval


def _read_steps(node: Node, interval: Range, setting: Setting) -> Any:
    """Return the choice among the values of `interval` that lie a step apart. `node` holds the step.

    Optuna's `step` counts from the low end, whereas W&B's `q` gives the multiples of itself.
    """
    step = node.validate(Setting("step", Count if interval.integer else Positive))
    if interval.log:
        node.fail("a log range can't have a step. Remove it, or list the values as {choices: [a, b]}.")
    if (interval.high - interval.low) / step > _MAX_STEPS:
        node.fail(f"gives more than {_MAX_STEPS:,} values. Make it larger, or remove it.")
    first = interval.low
    if node.key.endswith(".q"):
        first = math.ceil(interval.low / step - _STEP_TOLERANCE) * step
    count = math.floor((interval.high - first) / step + _STEP_TOLERANCE) + 1
    if count < 1:
        node.fail(f"has no multiple from {interval}. Make it smaller.")
    # Rounding to 12 digits turns 0.30000000000000004 into 0.3.
    values = [float(f"{first + index * step:.12g}") for index in range(count)]
    return _read_choice(Node.of(values, node.where, node.key), setting)

"""What a hyperparameter can be: a fixed value, a range or a choice."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from sweeps.spec.document import Node
from tacl.core import Count, Positive, Setting, unknown


@dataclass(frozen=True)
class Range:
    """Both ends are included."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    def __contains__(self, value: Any) -> bool:
        is_number = isinstance(value, int | float)
        return is_number and self.low <= value <= self.high and (not self.integer or value == int(value))

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}" + (", log" if self.log else "")

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.integer else math.inf

    @property
    def ends(self) -> tuple[float, float]:
        return self.low, self.high

    @property
    def choices(self) -> range:
        """Of whole numbers."""
        return range(int(self.low), int(self.high) + 1)

    def position(self, value: float) -> float:
        """From 0 at `low` to 1 at `high`, on the scale that is searched."""
        low, high, value = (math.log(x) if self.log else x for x in (self.low, self.high, value))
        return (value - low) / (high - low)

    def to_plain(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high, "log": self.log} | ({"type": "int"} if self.integer else {})


@dataclass(frozen=True)
class Choice:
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
        return self.choices[0], self.choices[-1]

    def to_plain(self) -> dict[str, Any]:
        return {"choices": list(self.choices)}


Dimension = Range | Choice

# Optuna's and W&B's spellings, by ours.
SPELLINGS = {"min": "low", "max": "high", "values": "choices", "q": "step"}
KEYS = ["low", "high", "log", "step", "type", "choices", "value", "distribution", *SPELLINGS]
_MOST_STEPS = 1000
_DISTRIBUTIONS = Literal["uniform", "int_uniform", "q_uniform", "log_uniform_values", "categorical", "constant"]


def from_plain(plain: Any) -> Any:
    """The inverse of `to_plain`. Anything else is a fixed value."""
    if not isinstance(plain, dict):
        return plain
    if "choices" in plain:
        return Choice(tuple(plain["choices"]))
    return Range(plain["low"], plain["high"], plain["log"], plain.get("type") == "int")


def read(node: Node, setting: Setting) -> Any:
    """A Range, a Choice or a fixed value, checked against `setting`."""
    if isinstance(node.value, list) and setting.base_type not in (tuple, list):
        items = node.plain()
        as_range = f"{{low: {items[0]}, high: {items[1]}}} or " if len(items) == 2 else ""
        node.fail(f"a bare list could be a range or a choice. Write {as_range}{{choices: {items}}}.")
    if not isinstance(node.value, dict):
        return checked(node, setting)
    entries = _entries(node)
    kind = option_in(entries, "type", Literal["float", "int", "categorical"])
    if "distribution" in entries and entries["distribution"].value == "log_uniform":
        entries["distribution"].fail(
            "W&B's log_uniform takes exponents as its bounds. Write log_uniform_values, with the values themselves."
        )
    distribution = option_in(entries, "distribution", _DISTRIBUTIONS)
    given = entries.keys() - {"type", "distribution"}
    if given == {"value"} and distribution in (None, "constant"):
        return checked(entries["value"], setting)
    if given == {"choices"} and distribution in (None, "categorical"):
        return _choice(entries["choices"], setting)
    if given - {"log", "step"} != {"low", "high"} or {kind, distribution} & {"categorical", "constant"}:
        node.fail("must be a value, a range as {low: a, high: b, log: true}, or a choice as {choices: [a, b]}.")
    if setting.base_type not in (int, float):
        node.fail("is not a number, so it has no range. Write {choices: [a, b]}.")
    if kind == "float" and setting.base_type is int:
        entries["type"].fail(f"{setting.name} is a whole number. Write type: int, or leave the type out.")
    log = option_in(entries, "log", bool)
    if distribution and log is not None and log != (distribution == "log_uniform_values"):
        entries["log"].fail(f"contradicts distribution: {distribution}. Remove one of the two.")
    integer = setting.base_type is int or kind == "int" or distribution == "int_uniform"
    log = bool(log) or distribution == "log_uniform_values"
    found = _range(entries, setting, log, integer or (distribution == "q_uniform" and "step" not in entries))
    return _stepped(found, entries, setting) if "step" in entries and isinstance(found, Range) else found


def checked(node: Node, setting: Setting) -> Any:
    with node.blamed():
        return setting.check(node.plain())


def _entries(node: Node) -> dict[str, Node]:
    entries: dict[str, Node] = {}
    for key, entry in node.value.items():
        if key not in KEYS:
            entry.fail(unknown("key", key, KEYS))
        if (ours := SPELLINGS.get(key, key)) in entries:
            entry.fail(f"means the same as {entries[ours].key}. Remove one.")
        entries[ours] = entry
    return entries


def option_in(entries: dict[str, Node], key: str, annotation: Any) -> Any:
    return checked(entries[key], Setting(key, annotation)) if key in entries else None


def _choice(node: Node, setting: Setting) -> Any:
    if not isinstance(node.value, list) or not node.value:
        node.fail("must be a list of at least one value, such as [a, b].")
    values = [checked(item, setting) for item in node.value]
    if repeated := [value for index, value in enumerate(values) if value in values[:index]]:
        node.fail(f"holds {repeated[0]} twice. Remove one.")
    return Choice(tuple(values)) if len(values) > 1 else values[0]


def _range(entries: dict[str, Node], setting: Setting, log: bool, integer: bool) -> Any:
    low, high = (option_in(entries, end, int if integer else float) for end in ("low", "high"))
    if low > high:
        entries["low"].fail(f"low ({low:g}) is above high ({high:g}). Swap them.")
    if log and low <= 0:
        entries["low"].fail(f"a log range must start above 0, but starts at {low:g}. Try {abs(high) / 1000 or 1:g}.")
    fixed, _ = (checked(entries[end], setting) for end in ("low", "high"))
    return Range(low, high, log, integer) if low < high else fixed


def _stepped(ends: Range, entries: dict[str, Node], setting: Setting) -> Any:
    """Optuna's `step` counts from the low end, and W&B's `q` rounds to its multiples."""
    node, step = entries["step"], option_in(entries, "step", Count if ends.integer else Positive)
    if ends.log:
        node.fail("a log range has no steps. Remove it, or list the values as {choices: [a, b]}.")
    if (ends.high - ends.low) / step > _MOST_STEPS:
        node.fail(f"makes over {_MOST_STEPS:,} values. Make it larger, or remove it.")
    first = math.ceil(ends.low / step - 1e-9) * step if node.key.endswith(".q") else ends.low
    values = [float(f"{first + i * step:.12g}") for i in range(math.floor((ends.high - first) / step + 1e-9) + 1)]
    return _choice(Node.of(values, node.where, node.key), setting)

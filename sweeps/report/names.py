"""Spells learners, settings and their values for a reader.

A name has two spellings: one as in files and commands, such as "metabgd", and one for a paper, "MetaBGD".
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from sweeps.spec import LearnerSpec
from tacl.core import Values, rounded

if TYPE_CHECKING:  # The terminal imports this module, and `entry` needs NumPy.
    from sweeps.results.entry import Entry

_SYMBOLS = {"lambda_in": "λ_in", "sigma_0": "σ₀", "eta": "η", "gamma": "γ", "mu": "μ", "alpha": "α", "beta": "β"}
_TYPED_DIGITS = 10
_FOUND_DIGITS = 3


class Name(str):
    """A name with two spellings: the string is for files and commands ("metabgd"), and `proper` for readers."""

    proper: str

    def __new__(cls, plain: str, proper: str = "") -> Self:
        name = super().__new__(cls, plain)
        name.proper = proper or plain
        return name


def setting_symbol(key: str) -> Name:
    """Return the name of a setting, which a paper prints as a Greek letter where it has one."""
    return Name(key, _SYMBOLS.get(key, key))


def learner_name(learner: LearnerSpec) -> Name:
    """Return the name of a learner, with its mark if it is an oracle or a bound."""
    return Name(learner.title, learner.proper_title)


def entry_name(entry: Entry) -> Name:
    """Return a name such as "bgd, tuned". A paper leaves the kind off a learner's main entry."""
    plain = f"{entry.learner.title}, {entry.kind}"
    if entry.is_main:
        return Name(plain, entry.learner.proper_title)
    kind = "published" if entry.is_published else "reference"
    title = entry.learner.proper_title
    if entry.learner.traits.is_bound:  # Its title ends with a mark in brackets.
        return Name(plain, f"{title.removesuffix(')')}, {kind})")
    return Name(plain, f"{title} ({kind})")


def describe_values(values: Values) -> str:
    """Return hyperparameters as a reader wants them, such as "η = 11.6, clip = none"."""
    return ", ".join(f"{setting_symbol(key).proper} = {describe_value(value)}" for key, value in values.items())


def describe_value(value: object) -> str:
    """Return the value of a setting. A float that a search has found is rounded, and one that was typed is not."""
    if isinstance(value, float):
        as_typed = rounded(value, _TYPED_DIGITS)
        return as_typed if float(as_typed) == value else rounded(value, _FOUND_DIGITS)
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def main_values(entry: Entry) -> Values:
    """Return the hyperparameters that characterise an entry: the searched ones, or else all that are switched on."""
    values = entry.group.config.values
    if entry.learner.space:
        return {key: values[key] for key in entry.learner.space}
    return switched_on(values)


def switched_on(values: Values) -> Values:
    """Return the values without those that switch something off, which a reader assumes anyway."""
    return {key: value for key, value in values.items() if value is not None and value is not False}

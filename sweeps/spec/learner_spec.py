"""The dataclasses that describe one learner of a sweep."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from sweeps.spec import dimensions
from sweeps.spec.dimensions import Dimension
from tacl.catalog import proper_name
from tacl.core import Count, Traits, Values


def without_folders(name: str) -> str:
    """Return "mine.py:Mine+bgd" for "lab/mine.py:Mine+bgd". Code that has only moved is the same code."""
    return "+".join(part.rpartition("/")[2] for part in name.split("+"))


@dataclass(frozen=True)
class EarlierSearch:
    """The search in another sweep that chose some of a learner's fixed values. best.yaml lists it under `tuned_on`.

    Attributes:
        method: The method that it tuned, without the folders of any user code.
        stream: What it was tuned on, as in "the first 2 tasks of sine regression".
        sweep: The name of that sweep's folder.
        configs: How many configs it tried.
        values: The values that it chose.
    """

    method: str
    stream: str
    sweep: str
    configs: Count
    values: Values

    def still_in(self, fixed: Values) -> EarlierSearch:
        """Return this search with only those of its values that `fixed` still has."""
        return replace(self, values={key: value for key, value in self.values.items() if (key, value) in fixed.items()})


@dataclass(frozen=True)
class LearnerSpec:
    """One learner of a sweep. `fixed` and `space` together hold all its hyperparameters.

    Attributes:
        label: Its name in the results, which is `method` unless the user chose another.
        method: The name of its method, such as "metabgd" or "mine.py:Mine+bgd".
        fixed: The values of the hyperparameters that are not searched, including defaults.
        space: The range or choice of each hyperparameter that is searched.
        reference: The untuned config that is tested beside the winner: values that override `fixed`, "paper" for the
            published values (He et al., Table 2), or None.
        network: The name of its custom network, or None for the benchmark's own.
        tuned_on: The searches of other sweeps that chose some of the fixed values.
        traits: The method's traits, from its code or from a stored sweep's provenance.
    """

    label: str
    method: str
    fixed: Values
    space: dict[str, Dimension]
    reference: Values | Literal["paper"] | None = None
    network: str | None = None
    tuned_on: tuple[EarlierSearch, ...] = ()
    traits: Traits = field(default_factory=Traits, compare=False)

    @property
    def title(self) -> str:
        """The label for display, marked "(oracle)" or "(bound)" if the learner does not compete."""
        return self.traits.title(self.label)

    @property
    def proper_title(self) -> str:
        """The title as a paper prints it, such as "MetaBGD". A label that the user chose stays as it is."""
        return self.traits.title(proper_name(self.method) if self.label == self.method else self.label)

    @property
    def earlier_searches(self) -> list[EarlierSearch]:
        """Those of `tuned_on` whose choice is still in use, each without the values that have been edited since."""
        searches = (search.still_in(self.fixed) for search in self.tuned_on)
        return [search for search in searches if search.values]

    @property
    def values_changed_by_hand(self) -> list[str]:
        """The fixed hyperparameters for which an earlier search had chosen other values."""
        chosen = {key: value for search in self.tuned_on for key, value in search.values.items()}
        return [key for key, value in chosen.items() if self.fixed.get(key, value) != value]

    def admits(self, values: Values) -> bool:
        """Return whether the search could have proposed `values`."""
        if values.keys() != self.fixed.keys() | self.space.keys():
            return False
        return all(
            value in self.space[key] if key in self.space else value == self.fixed[key] for key, value in values.items()
        )

    def to_plain(self) -> dict[str, Any]:
        """Return the learner's entry in a search-space file."""
        plain: dict[str, Any] = {"method": self.method}
        if self.network:
            plain["network"] = self.network
        plain |= {key: dimension.to_plain() for key, dimension in self.space.items()}
        plain |= self.fixed
        if self.reference is not None:
            plain["reference"] = self.reference
        if self.tuned_on:
            plain["tuned_on"] = [asdict(search) for search in self.tuned_on]
        return plain

    @classmethod
    def from_plain(cls, label: str, plain: dict[str, Any]) -> LearnerSpec:
        """Return the learner that `to_plain` wrote, with default traits."""
        entries = dict(plain)
        method = entries.pop("method")
        network = entries.pop("network", None)
        reference = entries.pop("reference", None)
        # A custom learner may have a hyperparameter of that name, but its value is never a list of mappings.
        origin = entries.get("tuned_on")
        has_origin = isinstance(origin, list) and any(isinstance(search, dict) for search in origin)
        tuned_on = tuple(EarlierSearch(**search) for search in entries.pop("tuned_on")) if has_origin else ()
        hyperparameters = {key: dimensions.from_plain(value) for key, value in entries.items()}
        space = {key: value for key, value in hyperparameters.items() if isinstance(value, Dimension)}
        fixed = {key: value for key, value in hyperparameters.items() if key not in space}
        return cls(label, method, fixed, space, reference, network, tuned_on)

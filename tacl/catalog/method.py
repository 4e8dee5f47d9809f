"""Turns a learner's name, such as "metabgd" or "cavia+adam+er", and its hyperparameters into a learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tacl.catalog import paper
from tacl.catalog.component import Component, is_user_code
from tacl.catalog.named_networks import NETWORKS
from tacl.catalog.saved_code import NO_SAVED_CODE, SavedCode
from tacl.core import InputError, Setting, SettingError, Traits, Values, check_values, torch, traits_of, unknown
from tacl.learners.base import StreamLearner
from tacl.learners.continual_maml import ContinualMAML
from tacl.learners.custom_learner import CustomLearner, has_state_dict
from tacl.learners.naive import Majority, Persistence
from tacl.learners.online import OnlineLearner
from tacl.learners.slda import SLDA
from tacl.memory import MEMORIES
from tacl.model import Model
from tacl.objective import OuterLoss
from tacl.randomness import seeded_globally
from tacl.rules import RULES
from tacl.what_how import CMAML, WHAT_HOWS
from tacl.what_how.multi_head import MultiHead

ORACLE = "bgd_multihead"
SHORT_NAMES = {
    "metabgd": "maml+bgd",
    "metacog": "metacog+bgd",
    "metaella": "metaella+bgd",
    "cmaml": "cmaml+adam",
    "joint": "joint+sgd",
    **{rule: f"plain+{rule}" for rule in RULES},
    **{memory: f"plain+sgd+{memory}" for memory in MEMORIES},
}
# The built-in learners that are written as custom learners.
CUSTOM_LEARNERS: dict[str, type] = {"slda": SLDA, "majority": Majority, "persistence": Persistence}
LEARNERS = [*SHORT_NAMES, ORACLE, *CUSTOM_LEARNERS]

_PROPER_NAMES = {
    **{name.lower(): name for name in ("MetaBGD", "MetaCoG", "MetaELLA", "Adam", "Joint", "Majority", "Persistence")},
    **{name: name.upper() for name in ("bgd", "sgd", "mas", "maml", "cavia", "leo", "cnp", "er", "mir", "slda")},
    "online_ewc": "Online EWC",
    "derpp": "DER++",
    "er_ace": "ER-ACE",
    "cmaml": "C-MAML",
    ORACLE: "Multi-head BGD",
}


class _Kind(NamedTuple):
    name: str
    built_in: Mapping[str, type]
    methods: tuple[str, ...]


# In the order in which a name lists them.
_KINDS = [
    _Kind("What & How", WHAT_HOWS, ("init", "what", "how")),
    _Kind("rule", RULES, ("init", "step", "estimate")),
    _Kind("memory", MEMORIES, ("terms", "store")),
]
_OUTER_LOSS = Component("outer loss", OuterLoss)


@dataclass(frozen=True)
class Method:
    """A learning method without its hyperparameters.

    It is either a What & How with a rule and perhaps a memory, or a `custom` learner that does everything itself.
    `network`, if there is one, replaces the benchmark's.
    """

    name: str
    what_how: Component | None = None
    rule: Component | None = None
    memory: Component | None = None
    custom: Component | None = None
    network: Component | None = None

    @classmethod
    def named(cls, name: str, folder: Path = Path(), saved: SavedCode = NO_SAVED_CODE) -> Method:
        """Return the method that `name` means. User code is read from `folder`, or else from its `saved` copy."""
        name = name.strip()
        if name.lower() == ORACLE:
            return replace(cls.named("bgd"), name=ORACLE)
        names = _expand_short_name([part.strip() for part in name.split("+")])
        if len(names) > 1:
            return cls._of_parts(names, folder, saved)

        if not is_user_code(name) and name.lower() not in CUSTOM_LEARNERS:
            raise InputError(_unknown_learner(name))
        custom = Component.named(name, "learner", CUSTOM_LEARNERS, folder, saved)
        if custom.has("what", "how"):
            raise InputError(f"{name} is a What & How. Pair it with a rule, as in {name}+bgd.")
        if custom.has("step", "estimate"):
            raise InputError(f"{name} is a rule. Pair it with a What & How, as in maml+{name} or plain+{name}.")
        return cls(custom.name, custom=custom.require("learner", "start", "predict", "observe"))

    @classmethod
    def _of_parts(cls, names: list[str], folder: Path, saved: SavedCode) -> Method:
        if len(names) > len(_KINDS):
            raise InputError(f"{'+'.join(names)} has too many parts. Name a What & How, a rule and at most one memory.")
        parts = [
            Component.named(name, kind.name, kind.built_in, folder, saved).require(kind.name, *kind.methods)
            for name, kind in zip(names, _KINDS, strict=False)
        ]
        return cls(_short_name("+".join(part.name for part in parts)), *parts)

    def with_network(self, reference: str, folder: Path, saved: SavedCode = NO_SAVED_CODE) -> Method:
        """Return this method with the network that `reference` names."""
        network = Component.named(reference, "network", NETWORKS, folder, saved)
        return replace(self, network=network.require("network", "build"))

    @property
    def traits(self) -> Traits:
        """What the learner's class declares about itself. A subclass inherits the traits of its base."""
        if self.name == ORACLE:
            return traits_of(MultiHead)
        return traits_of(self.what_how.type if self.what_how else CustomLearner)

    @property
    def can_be_saved(self) -> bool:
        """Whether `Learner.load` can read this method's state from a file."""
        return has_state_dict(self.custom.type) if self.custom else not self.traits.uses_task_id

    @property
    def parts(self) -> list[Component]:
        """All the components that have settings."""
        outer_loss = None if self.custom else _OUTER_LOSS
        parts = (self.what_how, self.rule, self.memory, outer_loss, self.custom, self.network)
        return [part for part in parts if part]

    @property
    def user_parts(self) -> list[Component]:
        return [part for part in self.parts if part.is_user_code]

    @property
    def settings(self) -> dict[str, Setting]:
        """The hyperparameters of all parts, by name."""
        merged: dict[str, Setting] = {}
        for part in self.parts:
            if shared := merged.keys() & part.settings.keys():
                raise InputError(f"two parts of {self.name} both have the field {min(shared)!r}. Rename yours.")
            merged |= part.settings
        return merged

    def setting(self, key: str) -> Setting:
        """Return the hyperparameter `key`, or raise a SettingError that lists the known ones."""
        if key not in self.settings:
            raise SettingError(key, f"{self.name} has no such setting: {unknown('key', key, self.settings)}")
        return self.settings[key]

    def values(self, given: Mapping[str, Any], benchmark: str | None = None) -> Values:
        """Return every hyperparameter, checked.

        One that is not `given` takes its published value for the benchmark, or else the benchmark's convention, or
        else its class's default.
        """
        for key in given:
            self.setting(key)
        conventions: Values = {}
        for part in reversed(self.parts):  # A What & How's conventions override its rule's.
            conventions |= paper.conventions(benchmark, part.name)
        return check_values(self.settings, conventions | published_defaults(benchmark, self.name) | dict(given))

    def build_network(self, values: Values, input_shape: tuple[int, ...], outputs: int, seed: int) -> torch.nn.Module:
        """Return the method's own network, initialised from `seed`."""
        assert self.network is not None
        with seeded_globally(seed, "network"):
            network: torch.nn.Module = self.network.make(values).build(input_shape, outputs)
        return network

    def start(
        self,
        model: Model,
        values: Values,
        seed: int,
        task_outputs: Sequence[range | None] = (),
        start_arguments: Values | None = None,
    ) -> StreamLearner:
        """Return a learner that has seen no data.

        Only the oracle reads `task_outputs`, the outputs of each task, and only a custom learner `start_arguments`.
        """
        with seeded_globally(seed, "components"):  # A user's class may draw random numbers as it is made.
            if self.custom:
                return CustomLearner(self.custom.make(values), model, seed, start_arguments)
            return self._start_online(model, values, seed, task_outputs)

    def _start_online(
        self, model: Model, values: Values, seed: int, task_outputs: Sequence[range | None]
    ) -> OnlineLearner:
        assert self.what_how is not None
        assert self.rule is not None
        what_how = MultiHead(tuple(task_outputs)) if self.name == ORACLE else self.what_how.make(values)
        memory = self.memory.make(values) if self.memory else None
        # C-MAML has a loop of its own, because its context is not the previous batch.
        learner_class = ContinualMAML if isinstance(what_how, CMAML) else OnlineLearner
        return learner_class(model, what_how, self.rule.make(values), _OUTER_LOSS.make(values), seed, memory)


def parts_by_name(method: str) -> list[str]:
    """Return the names of a method's parts, without loading any user code."""
    if method == ORACLE:
        method = "bgd"
    return SHORT_NAMES.get(method, method).split("+")


def published_defaults(benchmark: str | None, method: str) -> Values:
    """Return the published values (He et al., Table 2) of a method's What & How and rule, whatever its memory."""
    return paper.published_values(benchmark, _short_name("+".join(parts_by_name(method)[:2])))


def proper_name(method: str) -> str:
    """Return a method's name as a paper prints it, such as "MetaBGD + ER"."""
    parts = (part.rpartition(":")[2] for part in method.removeprefix("plain+").split("+"))
    return " + ".join(_PROPER_NAMES.get(part.lower(), part) for part in parts)


def _expand_short_name(names: list[str]) -> list[str]:
    """Spell out a short name that stands alone or before a memory, as in "metabgd" and "metabgd+er"."""
    first, *rest = names
    # After a name that is also a What & How, such as "metacog", user code is a rule.
    has_custom_memory = len(rest) == 1 and is_user_code(rest[0]) and first.lower() not in WHAT_HOWS
    if not rest or has_custom_memory or (len(rest) == 1 and rest[0].lower() in MEMORIES):
        return [*SHORT_NAMES.get(first.lower(), first).split("+"), *rest]
    return names


def _short_name(name: str) -> str:
    return next((short for short, parts in SHORT_NAMES.items() if parts == name), name)


def _unknown_learner(name: str) -> str:
    with_short_name = {parts.partition("+")[0] for parts in SHORT_NAMES.values()}
    pairs = [f"{what_how}+bgd" for what_how in WHAT_HOWS if what_how not in with_short_name]
    return (
        f"{unknown('learner', name, [*LEARNERS, *pairs])} Any What & How goes with any rule and memory, "
        "as in maml+mas or maml+bgd+er, and your own is named file.py:Name."
    )

"""From a learner's name and hyperparameters to a learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tacl.catalog import paper
from tacl.catalog.component import Component
from tacl.catalog.named_networks import NETWORKS
from tacl.core import InputError, Setting, SettingError, Traits, Values, check_values, torch, traits_of, unknown
from tacl.learners.continual_maml import ContinualMAML
from tacl.learners.custom_learner import CustomLearner
from tacl.learners.naive import NAIVE
from tacl.learners.online import OnlineLearner, StreamLearner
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
LEARNERS = [*SHORT_NAMES, ORACLE, *NAIVE]
_PROPER_NAMES = {
    **{name.lower(): name for name in ("MetaBGD", "MetaCoG", "MetaELLA", "Adam", "Joint", "Majority", "Persistence")},
    **{name: name.upper() for name in ("bgd", "sgd", "mas", "maml", "cavia", "leo", "cnp", "er")},
    "online_ewc": "Online EWC",
    "derpp": "DER++",
    "er_ace": "ER-ACE",
    "cmaml": "C-MAML",
    ORACLE: "Multi-head BGD",
}
_PARTS = [
    ("What & How", WHAT_HOWS, ("init", "what", "how")),
    ("rule", RULES, ("init", "step", "estimate")),
    ("memory", MEMORIES, ("terms", "store")),
]
_OUTER_LOSS = Component("outer loss", OuterLoss)


@dataclass(frozen=True)
class Method:
    """A What & How with a rule and perhaps a memory, or a whole learner. `network` replaces the benchmark's."""

    name: str
    what_how: Component | None = None
    rule: Component | None = None
    memory: Component | None = None
    custom: Component | None = None
    network: Component | None = None

    @classmethod
    def named(cls, name: str, folder: Path = Path()) -> Method:
        name = name.strip()
        if name.lower() == ORACLE:
            return replace(cls.named("bgd"), name=ORACLE)
        first, *rest = (part.strip() for part in name.split("+"))
        if not rest or (len(rest) == 1 and rest[0].lower() in MEMORIES):  # as in metabgd+er
            first, *rest = *SHORT_NAMES.get(first.lower(), first).split("+"), *rest
        if rest:
            return cls._of_parts([first, *rest], folder)
        if ":" not in name and name.lower() not in NAIVE:
            pairs = [f"{each}+bgd" for each in WHAT_HOWS if not any(p.startswith(each) for p in SHORT_NAMES.values())]
            raise InputError(
                f"{unknown('learner', name, [*LEARNERS, *pairs])} Any What & How goes with any rule and memory, "
                "as in maml+mas or maml+bgd+er, and your own is named file.py:Name."
            )
        own = Component.named(name, "learner", NAIVE, folder)
        if own.has("what", "how"):
            raise InputError(f"{name} is a What & How. Pair it with a rule, as in {name}+bgd.")
        if own.has("step", "estimate"):
            raise InputError(f"{name} is a rule. Pair it with a What & How, as in maml+{name} or plain+{name}.")
        return cls(own.name, custom=own.require("learner", "start", "predict", "observe"))

    @classmethod
    def _of_parts(cls, names: list[str], folder: Path) -> Method:
        if len(names) > len(_PARTS):
            raise InputError(f"{'+'.join(names)} has too many parts. Name a What & How, a rule and at most one memory.")
        parts = [
            Component.named(name, kind, table, folder).require(kind, *methods)
            for name, (kind, table, methods) in zip(names, _PARTS, strict=False)
        ]
        return cls(_short_name("+".join(part.name for part in parts)), *parts)

    def with_network(self, reference: str, folder: Path) -> Method:
        network = Component.named(reference, "network", NETWORKS, folder)
        return replace(self, network=network.require("network", "build"))

    @property
    def traits(self) -> Traits:
        return traits_by_name(self.name)

    @property
    def can_be_saved(self) -> bool:
        """As a file that `Learner.load` reads."""
        return not (self.custom or self.traits.uses_task_id)

    @property
    def parts(self) -> list[Component]:
        outer = None if self.custom else _OUTER_LOSS
        return [part for part in (self.what_how, self.rule, self.memory, outer, self.custom, self.network) if part]

    @property
    def settings(self) -> dict[str, Setting]:
        merged: dict[str, Setting] = {}
        for part in self.parts:
            if shared := merged.keys() & part.settings.keys():
                raise InputError(f"two parts of {self.name} both have the field {min(shared)!r}. Rename yours.")
            merged |= part.settings
        return merged

    @property
    def code_digests(self) -> dict[str, str]:
        return {name: digest for part in self.parts for name, digest in part.code_digests.items()}

    def setting(self, key: str) -> Setting:
        if key not in self.settings:
            raise SettingError(key, f"{self.name} has no such setting: {unknown('key', key, self.settings)}")
        return self.settings[key]

    def values(self, given: Mapping[str, Any], benchmark: str | None = None) -> Values:
        """Every hyperparameter: `given`, over Table 2 and the benchmark's conventions, over the class defaults."""
        for key in given:
            self.setting(key)
        defaults: Values = {}
        for part in reversed(self.parts):  # a What & How's conventions win over its rule's
            defaults |= paper.conventions(benchmark, part.name)
        return check_values(self.settings, defaults | self.published(benchmark) | dict(given))

    def published(self, benchmark: str | None) -> Values:
        """Table 2's values for this What & How and rule, with or without a memory."""
        pair = _short_name(f"{self.what_how.name}+{self.rule.name}") if self.what_how and self.rule else self.name
        return paper.table_2(benchmark, pair)

    def build_network(self, values: Values, input_shape: tuple[int, ...], outputs: int, seed: int) -> torch.nn.Module:
        assert self.network is not None
        with seeded_globally(seed, "network"):
            network: torch.nn.Module = self.network.make(values).build(input_shape, outputs)
        return network

    def start(
        self, model: Model, values: Values, seed: int, task_outputs: Sequence[range | None] = ()
    ) -> StreamLearner:
        if self.custom:
            return CustomLearner(self.custom.make(values), model, seed)
        assert self.what_how is not None
        assert self.rule is not None
        what_how = MultiHead(tuple(task_outputs)) if self.traits.uses_task_id else self.what_how.make(values)
        memory = self.memory.make(values) if self.memory else None
        loop = ContinualMAML if isinstance(what_how, CMAML) else OnlineLearner  # its context is not the previous batch
        return loop(model, what_how, self.rule.make(values), _OUTER_LOSS.make(values), seed, memory)


def _short_name(name: str) -> str:
    return next((short for short, parts in SHORT_NAMES.items() if parts == name), name)


def parts_by_name(method: str) -> list[str]:
    return SHORT_NAMES.get("bgd" if method == ORACLE else method, method).split("+")


def proper_name(method: str) -> str:
    """As a paper prints it."""
    parts = (part.rpartition(":")[2] for part in method.removeprefix("plain+").split("+"))
    return " + ".join(_PROPER_NAMES.get(part.lower(), part) for part in parts)


def traits_by_name(method: str) -> Traits:
    """Without loading users' code, which a stored sweep may no longer have. Their What & Hows get the defaults."""
    what_how, plus, _ = SHORT_NAMES.get(method, method).partition("+")
    return traits_of(MultiHead if method == ORACLE else WHAT_HOWS.get(what_how) if plus else CustomLearner)

"""From a learner's name and hyperparameters to a learner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tacl.catalog import paper
from tacl.catalog.component import Component
from tacl.core import (
    InputError,
    Model,
    OuterLoss,
    Setting,
    SettingError,
    Traits,
    Values,
    check_values,
    seeded_globally,
    torch,
    traits_of,
    unknown,
)
from tacl.learners.online import Online, StreamLearner
from tacl.learners.own_learner import OwnLearner
from tacl.rules import RULES
from tacl.what_how import WHAT_HOWS
from tacl.what_how.multi_head import MultiHead

# Raise this when a change alters what learners compute, so that sweeps do not mix old scores with new.
RESULTS_VERSION = 1

ORACLE = "bgd_multihead"
SHORT_NAMES = {
    "metabgd": "maml+bgd",
    "metacog": "metacog+bgd",
    "metaella": "metaella+bgd",
    **{rule: f"plain+{rule}" for rule in RULES},
}
_OUTER_LOSS = Component("outer loss", OuterLoss)


@dataclass(frozen=True)
class Method:
    """A What & How with a rule, or a user's whole learner. `network`, if given, replaces the benchmark's."""

    name: str
    what_how: Component | None = None
    rule: Component | None = None
    whole: Component | None = None
    network: Component | None = None

    @classmethod
    def named(cls, name: str, folder: Path = Path()) -> Method:
        name = name.strip()
        if name.lower() == ORACLE:
            return replace(cls.named("bgd"), name=ORACLE)
        first, plus, second = (part.strip() for part in SHORT_NAMES.get(name.lower(), name).partition("+"))
        if plus:
            return cls.pair(
                Component.named(first, "What & How", WHAT_HOWS, folder), Component.named(second, "rule", RULES, folder)
            )
        if ":" not in name:
            pairs = [f"{what_how}+bgd" for what_how in WHAT_HOWS if f"{what_how}+bgd" not in SHORT_NAMES.values()]
            raise InputError(
                f"{unknown('learner', name, [*SHORT_NAMES, ORACLE, *pairs])} "
                "Any What & How pairs with any rule, as in maml+mas, and your own is named file.py:Name."
            )
        own = Component.named(name, "learner", {}, folder)
        if own.has("what", "how"):
            raise InputError(f"{name} is a What & How. Pair it with a rule, as in {name}+bgd.")
        if own.has("step", "estimate"):
            raise InputError(f"{name} is a rule. Pair it with a What & How, as in maml+{name} or plain+{name}.")
        return cls(name, whole=own.require("learner", "start", "predict", "observe"))

    @classmethod
    def pair(cls, what_how: Component, rule: Component) -> Method:
        what_how.require("What & How", "init", "what", "how")
        rule.require("rule", "init", "step", "estimate")
        name = f"{what_how.name}+{rule.name}"
        return cls(next((short for short, pair in SHORT_NAMES.items() if pair == name), name), what_how, rule)

    def with_network(self, reference: str, folder: Path) -> Method:
        network = Component.named(reference, "network", {}, folder)
        return replace(self, network=network.require("network", "build"))

    @property
    def traits(self) -> Traits:
        return traits_by_name(self.name)

    @property
    def parts(self) -> list[Component]:
        outer = None if self.whole else _OUTER_LOSS
        return [part for part in (self.what_how, self.rule, outer, self.whole, self.network) if part]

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
        return check_values(self.settings, defaults | paper.table_2(benchmark, self.name) | dict(given))

    def build_network(self, values: Values, input_shape: tuple[int, ...], outputs: int, seed: int) -> torch.nn.Module:
        assert self.network is not None
        with seeded_globally(seed, "network"):
            network: torch.nn.Module = self.network.make(values).build(input_shape, outputs)
        return network

    def start(
        self, model: Model, values: Values, seed: int, task_outputs: Sequence[range | None] = ()
    ) -> StreamLearner:
        if self.whole:
            return OwnLearner(self.whole.make(values), model, seed)
        assert self.what_how is not None
        assert self.rule is not None
        what_how = MultiHead(tuple(task_outputs)) if self.traits.told_task else self.what_how.make(values)
        return Online(model, what_how, self.rule.make(values), _OUTER_LOSS.make(values), seed)


def traits_by_name(method: str) -> Traits:
    """Without loading users' code, which a stored sweep may no longer have."""
    what_how, plus, _ = SHORT_NAMES.get(method, method).partition("+")
    return traits_of(MultiHead if method == ORACLE else WHAT_HOWS.get(what_how) if plus else OwnLearner)

"""A component by name: one of ours from a table, or a user's from its source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacl.catalog.inline_code import MAIN, InlineCode
from tacl.catalog.user_code import UserCode
from tacl.core import InputError, Setting, settings_of, unknown


@dataclass(frozen=True)
class Component:
    name: str
    source: type | UserCode | InlineCode

    @classmethod
    def named(cls, name: str, kind: str, table: Mapping[str, type], folder: Path) -> Component:
        if ":" in name:
            return cls(name, InlineCode.read(name) if name.startswith(f"{MAIN}:") else UserCode.read(name, folder))
        if name.lower() not in table:
            raise InputError(f"{unknown(kind, name, table)} Your own is named file.py:Name.")
        return cls(name.lower(), table[name.lower()])

    @property
    def type(self) -> Any:
        return self.source.load() if isinstance(self.source, UserCode | InlineCode) else self.source

    @property
    def settings(self) -> dict[str, Setting]:
        return settings_of(self.type)

    @property
    def is_user_code(self) -> bool:
        return isinstance(self.source, UserCode | InlineCode)

    @property
    def code_digests(self) -> dict[str, str]:
        return {self.name: self.source.digest} if isinstance(self.source, UserCode | InlineCode) else {}

    @property
    def installed_imports(self) -> frozenset[str]:
        return self.source.installed_imports if isinstance(self.source, UserCode | InlineCode) else frozenset()

    def has(self, *methods: str) -> bool:
        return all(callable(getattr(self.type, method, None)) for method in methods)

    def require(self, kind: str, *methods: str) -> Component:
        if not self.has(*methods):
            raise InputError(f"{self.name} is no {kind}: that needs the methods {', '.join(methods)}.")
        return self

    def make(self, values: Mapping[str, Any]) -> Any:
        """An instance, given those of the checked `values` that are its own."""
        return self.type(**{key: setting.typed(values[key]) for key, setting in self.settings.items()})

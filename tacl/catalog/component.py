"""One named part of an experiment: a benchmark, a metric, a network, a custom learner, or a part of a learner."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tacl.catalog.inline_code import MAIN, InlineCode
from tacl.catalog.named_paths import with_absolute_paths
from tacl.catalog.saved_code import NO_SAVED_CODE, CodeVersion, SavedCode
from tacl.catalog.user_code import UserCode
from tacl.core import InputError, Setting, settings_of, unknown


def is_user_code(name: str | None) -> bool:
    """Return whether a name refers to user code, as "mine.py:Mine" and "mine.py:Mine+bgd" do."""
    return name is not None and ":" in name


@dataclass(frozen=True)
class Component:
    """A component's class, in a form that can be pickled and sent to a worker.

    Attributes:
        name: Its name in a search-space file, such as "bgd" or "mine.py:Mine".
        source: A built-in class, or the user code that defines the class.
        folder: What relative paths in the settings of user code start from.
    """

    name: str
    source: type | UserCode | InlineCode
    folder: Path = Path()

    @classmethod
    def named(
        cls, name: str, kind: str, table: Mapping[str, type], folder: Path, saved: SavedCode = NO_SAVED_CODE
    ) -> Component:
        """Look `name` up in the `table` of built-in components, or read the user code that it names."""
        if name.startswith(f"{MAIN}:"):
            return cls(name, InlineCode.read(name, saved), folder.resolve())
        if is_user_code(name):
            # An import may extend `sys.path`, and so add to the files that count as its code. Read them after it.
            UserCode.read(name, folder, saved).load()
            return cls(name, UserCode.read(name, folder, saved), folder.resolve())
        if name.lower() not in table:
            raise InputError(f"{unknown(kind, name, table)} Your own is named file.py:Name.")
        return cls(name.lower(), table[name.lower()])

    @property
    def type(self) -> Any:
        """The class. User code is imported on first use."""
        if isinstance(self.source, UserCode | InlineCode):
            return self.source.load()
        return self.source

    @property
    def settings(self) -> dict[str, Setting]:
        return settings_of(self.type)

    @property
    def code(self) -> CodeVersion | None:
        """The version of the user code, or None for a built-in component."""
        return self.source.version if isinstance(self.source, UserCode | InlineCode) else None

    @property
    def is_user_code(self) -> bool:
        return self.code is not None

    def unpack(self) -> None:
        """Write out the files of user code if this machine lacks them, without importing anything."""
        if isinstance(self.source, UserCode):
            self.source.root_on_disk()

    def has(self, *methods: str) -> bool:
        """Return whether the class has all these methods."""
        return all(callable(getattr(self.type, method, None)) for method in methods)

    def require(self, kind: str, *methods: str) -> Component:
        """Return this component, or raise an InputError if it lacks the methods that make it a `kind`."""
        if not self.has(*methods):
            raise InputError(f"{self.name} is not a {kind}: that needs the methods {', '.join(methods)}.")
        return self

    def make(self, values: Mapping[str, Any]) -> Any:
        """Return an instance. `values` are already checked, and may include those of other components."""
        arguments = {}
        for key, setting in self.settings.items():
            value = with_absolute_paths(setting, values[key], self.folder) if self.is_user_code else values[key]
            arguments[key] = setting.typed(value)
        return self.type(**arguments)

"""The settings that every benchmark has, ours or a user's, because the stream serves them."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tacl.core import Count, Setting, SettingError, Share

_NUMBERS = {"recurring": Share, "gradual": Annotated[float, Field(gt=0, le=0.5)]}


class _Schedule(Setting):
    """A word, or a mapping of one word to its number."""

    def check(self, value: Any) -> Any:
        if isinstance(value, dict) and len(value) == 1 and (kind := next(iter(value))) in _NUMBERS:
            try:
                return {kind: Setting(kind, _NUMBERS[kind]).check(value[kind])}
            except SettingError as error:
                raise SettingError(self.name, str(error)) from None
        if str(value).lower() in ("blocks", "joint"):
            return value.lower()
        raise SettingError(
            self.name, f"must be blocks, joint, {{recurring: 0.98}} or {{gradual: 0.25}}, but is {value}."
        )


STREAM_SETTINGS = {
    "schedule": _Schedule("schedule", Literal["blocks", "joint"], "blocks"),
    "context_size": Setting("context_size", Count | None, None),
}

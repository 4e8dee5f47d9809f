"""The settings of the stream, which every benchmark has, whether built-in or custom."""

from typing import Annotated, Any, Literal

from pydantic import Field

from tacl.core import Count, Setting, SettingError, Share, TaskCount, check_values

_PARAMETER_TYPES = {"recurring": Share, "gradual": Annotated[float, Field(gt=0, le=0.5)]}


class _Schedule(Setting):
    """The `schedule` setting: a word such as "blocks", or a mapping such as {"recurring": 0.98}."""

    def check(self, value: Any) -> Any:
        if isinstance(value, dict) and len(value) == 1 and value.keys() <= _PARAMETER_TYPES.keys():
            [(kind, parameter)] = value.items()
            try:
                return {kind: Setting(kind, _PARAMETER_TYPES[kind]).check(parameter)}
            except SettingError as error:
                raise SettingError(self.name, str(error)) from None
        if str(value).lower() in ("blocks", "joint"):
            return value.lower()
        raise SettingError(
            self.name, f"must be blocks, joint, {{recurring: 0.98}} or {{gradual: 0.25}}, but is {value}."
        )


_PRETRAIN_SETTINGS = {
    "tasks": Setting("tasks", TaskCount),
    "iterations": Setting("iterations", Annotated[int, Field(ge=1, le=100_000)]),  # the steps for each task
    "episode": Setting("episode", Count, 5),  # how many batches in a row come from one task
}


class _Pretrain(Setting):
    """The `pretrain` setting: None, or a mapping such as {"tasks": 20, "iterations": 100}."""

    def check(self, value: Any) -> Any:
        if value is None:
            return None
        if not isinstance(value, dict):
            raise SettingError(self.name, f"must be a mapping such as {{tasks: 20, iterations: 100}}, but is {value}.")
        try:
            return check_values(_PRETRAIN_SETTINGS, value)
        except SettingError as error:
            raise SettingError(self.name, str(error)) from None


STREAM_SETTINGS = {
    "schedule": _Schedule("schedule", Literal["blocks", "joint"], "blocks"),
    "context_size": Setting("context_size", Count | None, None),
    "pretrain": _Pretrain("pretrain", dict | None, None),
}

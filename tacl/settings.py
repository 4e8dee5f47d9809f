"""Reads a dataclass's fields as settings, and checks values against their annotations."""

import contextlib
import dataclasses
import math
import re
import types
import typing
import unicodedata
from collections.abc import Mapping
from dataclasses import MISSING, dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from tacl.errors import InputError, SettingError, unknown

Values = dict[str, Any]
REQUIRED = object()


@dataclass(frozen=True)
class Bounds:
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None

    def violation(self, value: float) -> str | None:
        if self.above is not None and value <= self.above:
            return f"above {self.above:g}"
        if self.at_least is not None and value < self.at_least:
            return f"at least {self.at_least:g}"
        if self.below is not None and value >= self.below:
            return f"below {self.below:g}"
        if self.at_most is not None and value > self.at_most:
            return f"at most {self.at_most:g}"
        return None


Positive = Annotated[float, Bounds(above=0)]
NonNegative = Annotated[float, Bounds(at_least=0)]
Decay = Annotated[float, Bounds(at_least=0, below=1)]
Share = Annotated[float, Bounds(above=0, below=1)]
Count = Annotated[int, Bounds(at_least=1)]
Reduction = Literal["mean", "sum"]

_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# NFKC has already turned subscripts into digits, and the micro sign into μ.
_SYMBOLS = {
    "λ_in": "lambda_in",
    "λin": "lambda_in",
    "σ0": "sigma_0",
    "σ_0": "sigma_0",
    "η": "eta",
    "γ": "gamma",
    "μ": "mu",
}


def canonical_key(key: str) -> str:
    """The name of a setting that was written with the paper's symbol."""
    return _SYMBOLS.get(unicodedata.normalize("NFKC", key), key)


@dataclass(frozen=True)
class Setting:
    name: str
    annotation: Any
    default: Any = REQUIRED

    @property
    def base_type(self) -> Any:
        """The annotation without its bounds and without `| None`: int, float, tuple and so on."""
        annotation = self.annotation
        while get_origin(annotation) in (Annotated, typing.Union, types.UnionType):
            annotation = next(option for option in get_args(annotation) if option is not types.NoneType)
        return get_origin(annotation) or annotation

    def check(self, value: Any) -> Any:
        """Return `value` as the annotated type, or raise a SettingError."""
        try:
            return _convert(value, self.annotation)
        except InputError as error:
            raise SettingError(self.name, str(error)) from None


@cache
def settings_of(component: type) -> dict[str, Setting]:
    if not dataclasses.is_dataclass(component):
        return {}
    hints = typing.get_type_hints(component, include_extras=True)
    fields = [field for field in dataclasses.fields(component) if field.init]
    return {field.name: Setting(field.name, hints[field.name], _default(field)) for field in fields}


def _default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not MISSING:
        return field.default_factory()
    return REQUIRED if field.default is MISSING else field.default


def check_values(settings: Mapping[str, Setting], values: Mapping[str, Any]) -> Values:
    """Check `values`, and fill in the defaults of those that are left out."""
    for key in values:
        if key not in settings:
            raise SettingError(key, unknown("setting", key, settings))
    for key, setting in settings.items():
        if key not in values and setting.default is REQUIRED:
            raise SettingError(key, "is missing, and has no default. Give it a value.")
    return {key: setting.check(values.get(key, setting.default)) for key, setting in settings.items()}


def _convert(value: Any, annotation: Any) -> Any:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        value = _convert(value, arguments[0])
        for bounds in arguments[1:]:
            if isinstance(bounds, Bounds) and (rule := bounds.violation(value)):
                raise InputError(f"must be {rule}, but is {value:g}.")
        return value
    if origin in (typing.Union, types.UnionType):
        return _convert_to_first_fit(value, arguments)
    if origin is Literal:
        for option in arguments:
            if str(value).lower() == str(option).lower():
                return option
        raise InputError(unknown("option", value, map(str, arguments)))
    if origin in (tuple, list):
        if not isinstance(value, list | tuple):
            raise InputError(f"must be a list, but is {value!r}. Write [{value}].")
        return [_convert(item, arguments[0]) for item in value]
    if annotation in (int, float):
        return _convert_number(value, annotation)
    if annotation is bool:
        if str(value).lower() not in _TRUTH:
            raise InputError(f"must be true or false, but is {value!r}.")
        return _TRUTH[str(value).lower()]
    if annotation is str and type(value) is int:  # a column called 2020
        return str(value)
    if annotation is str and not isinstance(value, str):
        raise InputError(f"must be text, but is {value!r}. Put it in quotes.")
    if isinstance(value, list | tuple):
        return [_convert(item, Any) for item in value]
    if not (value is None or type(value) in (bool, int, float, str)):
        raise InputError(
            f"is a {type(value).__name__}, but a setting must be a number, text, a truth value or a list of those. "
            "Use one of them, or make it no field of the dataclass."
        )
    return value


def _convert_to_first_fit(value: Any, options: tuple[Any, ...]) -> Any:
    if value is None and types.NoneType in options:
        return None
    errors = []
    for option in options:
        if option is not types.NoneType:
            try:
                return _convert(value, option)
            except InputError as error:
                errors.append(error)
    raise InputError(f"{errors[0]}{' To leave it unset, write null.' if types.NoneType in options else ''}")


def _convert_number(value: Any, kind: type) -> float:
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", value):
        raise InputError(f"{value} is not a number. Use a decimal point and no commas: {value.replace(',', '.')}.")
    if isinstance(value, str):  # quoted, as tools that follow YAML 1.1 write 1e-5
        with contextlib.suppress(ValueError):
            value = float(value.replace("−", "-"))
    if isinstance(value, bool | str) or not hasattr(value, "__float__"):
        raise InputError(f"must be a number, but is {'empty' if value is None else repr(value)}.")
    if abs(value) > 1e300 or not math.isfinite(value):
        raise InputError(f"must be a finite number, but is {value}.")
    if kind is int and value != int(value):
        raise InputError(f"must be a whole number, but is {value}.")
    return int(value) if kind is int else float(value)

"""Reads a dataclass's fields as settings, and checks values against their annotations."""

import contextlib
import dataclasses
import re
import types
import typing
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass
from enum import Enum
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from tacl.core.errors import SettingError, unknown

Values = dict[str, Any]
REQUIRED = object()

Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
# Well above what anyone brings, and below what would hang or exhaust a machine before any message.
TaskCount = Annotated[int, Field(ge=1, le=1000)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]  # samples, inner steps, components
Width = Annotated[int, Field(ge=1, le=100_000)]  # of a layer, a code or an image
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
MOST_STEPS, MOST_WEIGHTS = 100_000_000, 1_000_000_000
Reduction = Literal["mean", "sum"]

DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")

# What a value must be, by how the name of pydantic's error starts.
_DEMANDS = {
    "greater_than_equal": "at least {ge:,}",
    "greater_than": "above {gt:g}",
    "less_than_equal": "at most {le:,}",
    "less_than": "below {lt:g}",
    "finite": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "string": "text, in quotes",
    "tuple_type": "a list, as in [a, b]",
    "list_type": "a list, as in [a, b]",
}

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
        """`value` as the annotated type, in the plain form in which it is stored. Raises a SettingError."""
        try:
            checked = self.typed(self._as_meant(value))
        except ValidationError as error:
            raise SettingError(self.name, self._problem(error.errors()[0])) from None
        if isinstance(value, bool) and not isinstance(checked, bool):
            raise SettingError(self.name, f"must be a number, but is {value}.")
        plain = to_jsonable_python(checked, fallback=lambda _: {})
        if any(isinstance(item, dict) for item in (plain if isinstance(plain, list) else [plain])):
            raise SettingError(
                self.name,
                f"is a {type(value).__name__}, but a setting must be a number, text, a truth value or a list of those. "
                "Use one of them, or make it no field of the dataclass.",
            )
        return plain

    def typed(self, plain: Any) -> Any:
        """A checked value as its component takes it, such as a tuple for a stored list."""
        return None if plain is self.default is None else _adapter(self.annotation).validate_python(plain)

    def _as_meant(self, value: Any) -> Any:
        """Options in any letter case, and numbers in quotes, as tools that follow YAML 1.1 write 1e-5."""
        if isinstance(value, list | tuple):
            return [self._as_meant(item) for item in value]
        if isinstance(value, str) and self.base_type in (int, float):
            with contextlib.suppress(ValueError):
                return float(value.replace("−", "-"))
        return {str(option).lower(): option for option in _options(self.annotation)}.get(str(value).lower(), value)

    def _problem(self, error: Mapping[str, Any]) -> str:
        value, kind = error["input"], error["type"]
        if self.base_type is float and DECIMAL_COMMA.fullmatch(str(value)):
            return f"{value} is not a number. Use a decimal point and no commas: {value.replace(',', '.')}."
        unset = " To leave it unset, write null." * (types.NoneType in get_args(self.annotation))
        if kind in ("literal_error", "enum"):
            return unknown("option", value, map(str, _options(self.annotation))) + unset
        demands = (text.format(**error.get("ctx", {})) for start, text in _DEMANDS.items() if kind.startswith(start))
        demand = next(demands, error["msg"].removeprefix("Input should be "))
        return f"must be {demand}, but is {'empty' if value is None else repr(value)}.{unset}"


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True))
    except PydanticUserError:  # a class of the user's or of torch's, which takes a value as it is written
        return TypeAdapter(Any)


def _options(annotation: Any) -> Iterator[Any]:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (member.value for member in annotation)
    for argument in get_args(annotation):
        yield from [argument] if get_origin(annotation) is Literal else _options(argument)


@cache
def settings_of(component: type) -> dict[str, Setting]:
    if not dataclasses.is_dataclass(component):
        return {}
    fields = [field for field in dataclasses.fields(component) if field.init]
    return {field.name: Setting(field.name, _annotation(component, field), _default(field)) for field in fields}


def _annotation(component: type, field: dataclasses.Field[Any]) -> Any:
    owner = next(base for base in component.__mro__ if field.name in vars(base).get("__annotations__", {}))
    only_this = type("Field", (), {"__annotations__": {"it": field.type}, "__module__": owner.__module__})
    try:
        return typing.get_type_hints(only_this, localns=dict(vars(owner)), include_extras=True)["it"]
    except NameError:  # imported only for type checking
        return Any


def _default(field: dataclasses.Field[Any]) -> Any:
    if callable(field.default_factory):
        return field.default_factory()
    return REQUIRED if isinstance(field.default, type(MISSING)) else field.default  # a pickled class has its own


def check_values(settings: Mapping[str, Setting], values: Mapping[str, Any]) -> Values:
    """Check `values`, and fill in the defaults of those that are left out."""
    for key in values:
        if key not in settings:
            raise SettingError(key, unknown("setting", key, settings))
    for key, setting in settings.items():
        if key not in values and setting.default is REQUIRED:
            raise SettingError(key, "is missing, and has no default. Give it a value.")
    return {key: setting.check(values.get(key, setting.default)) for key, setting in settings.items()}

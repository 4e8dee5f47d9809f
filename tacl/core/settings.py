"""Settings of components: read from the fields of a dataclass, and validated against their annotations.

A component, such as a rule or a benchmark, is a dataclass whose fields are its settings. `settings_of` lists them, and
`check_values` validates a user's values with pydantic. The results are plain JSON values, which can be stored and
compared. `Setting.typed` converts one back to the type that the component expects.
"""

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

Values = dict[str, Any]  # the values of settings, by name
REQUIRED = object()  # the default of a setting that has none

# Annotations for settings, with their bounds.
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Count = Annotated[int, Field(ge=1)]
Reduction = Literal["mean", "sum"]

# These limits catch typos. They are well above any real use, and below what would hang or exhaust a machine.
TaskCount = Annotated[int, Field(ge=1, le=1000)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]  # a number of samples, inner steps or components
Width = Annotated[int, Field(ge=1, le=100_000)]  # the width of a layer, a task code or an image
BatchSize = Annotated[int, Field(ge=1, le=1_000_000)]
MAX_STEPS = 100_000_000
MAX_WEIGHTS = 1_000_000_000

DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")  # a number such as 0,05

# What a value must be, by the prefix of pydantic's error type. The first match counts.
_REQUIREMENTS = {
    "greater_than_equal": "at least {ge:,}",
    "greater_than": "above {gt:g}",
    "less_than_equal": "at most {le:,}",
    "less_than": "below {lt:g}",
    "finite": "a finite number",
    "float": "a number",
    "int": "an integer",
    "bool": "a boolean (true or false)",
    "string": "a string, in quotes",
    "tuple_type": "a list, as in [a, b]",
    "list_type": "a list, as in [a, b]",
}

# The keys are in Unicode's NFKC form, which turns subscripts into digits and the micro sign into μ.
_SETTING_FOR_SYMBOL = {
    "λ_in": "lambda_in",
    "λin": "lambda_in",
    "σ0": "sigma_0",
    "σ_0": "sigma_0",
    "η": "eta",
    "γ": "gamma",
    "μ": "mu",
}


def canonical_key(key: str) -> str:
    """Return the name of the setting for a symbol of He et al., such as "eta" for "η". Other keys are unchanged."""
    return _SETTING_FOR_SYMBOL.get(unicodedata.normalize("NFKC", key), key)


@dataclass(frozen=True)
class Setting:
    """One setting of a component.

    Args:
        name: The key that users write.
        annotation: The type, with any bounds, such as `Positive | None`.
        default: The default value, or `REQUIRED`.
    """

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
        """Validate a value, and return it in the plain JSON form in which it is stored.

        Raises:
            SettingError: If the value does not fit the annotation, or has no such form.
        """
        try:
            typed = self.typed(self._normalize(value))
        except ValidationError as error:
            # A setting that takes a number or a list has an error for each. A list's own is about one of its items.
            errors = error.errors()
            of_items = [entry for entry in errors if any(isinstance(step, int) for step in entry["loc"])]
            raise SettingError(self.name, self._describe_error((of_items or errors)[0])) from None
        if isinstance(value, bool) and not isinstance(typed, bool):  # pydantic would take True for 1
            raise SettingError(self.name, f"must be a number, but is {value}.")
        # An object with no JSON form becomes a dict here, so that one test rejects both.
        plain = to_jsonable_python(typed, fallback=lambda _: {})
        items = plain if isinstance(plain, list) else [plain]
        if any(isinstance(item, dict) for item in items):
            raise SettingError(
                self.name,
                f"is a {type(value).__name__}, but a setting must be a number, a string, a boolean or a list of those. "
                "Use one of these types, or remove the field from the dataclass.",
            )
        return plain

    def typed(self, plain: Any) -> Any:
        """Convert a stored value to the type that the component expects, such as a list to a tuple."""
        if plain is None and self.default is None:  # also accepts a field such as `size: int = None`
            return None
        return _type_adapter(self.annotation).validate_python(plain)

    def _normalize(self, value: Any) -> Any:
        """Parse numbers in strings, and match options in any letter case.

        Tools that follow YAML 1.1 take 1e-5 for a string, and write it in quotes.
        """
        if isinstance(value, list | tuple):
            return [self._normalize(item) for item in value]
        if isinstance(value, str) and self.base_type in (int, float):
            with contextlib.suppress(ValueError):
                return float(value.replace("−", "-"))  # the Unicode minus, as pasted from a paper
        options = {str(option).lower(): option for option in _options(self.annotation)}
        return options.get(str(value).lower(), value)

    def _describe_error(self, error: Mapping[str, Any]) -> str:
        """Return one of pydantic's errors as a message that follows the setting's name."""
        value = error["input"]
        if self.base_type is float and DECIMAL_COMMA.fullmatch(str(value)):
            return f"{value} is not a number. Use a decimal point and no commas: {value.replace(',', '.')}."
        if error["type"] in ("literal_error", "enum"):
            message = unknown("option", value, map(str, _options(self.annotation)))
        else:
            actual = "empty" if value is None else repr(value)
            message = f"must be {_requirement(error)}, but is {actual}."
        if types.NoneType in get_args(self.annotation):
            message += " To leave it unset, write null."
        return message


def _requirement(error: Mapping[str, Any]) -> str:
    """Return what a value must be to avoid one of pydantic's errors, such as "at least 1"."""
    for prefix, template in _REQUIREMENTS.items():
        if error["type"].startswith(prefix):
            return template.format(**error.get("ctx", {}))
    return str(error["msg"]).removeprefix("Input should be ")


@cache
def _type_adapter(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True))
    except PydanticUserError:  # pydantic doesn't know the class, as with torch.device, so pass the value on unchanged
        return TypeAdapter(Any)


def _options(annotation: Any) -> Iterator[Any]:
    """Yield the values of every `Literal` and `Enum` within an annotation."""
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        yield from (member.value for member in annotation)
    elif get_origin(annotation) is Literal:
        yield from get_args(annotation)
    else:
        for argument in get_args(annotation):
            yield from _options(argument)


@cache
def settings_of(component: type) -> dict[str, Setting]:
    """Return a class's settings by name: the fields that its `__init__` takes, or none if it is not a dataclass."""
    if not dataclasses.is_dataclass(component):
        return {}
    fields = [field for field in dataclasses.fields(component) if field.init]
    return {field.name: Setting(field.name, _annotation(component, field), _default(field)) for field in fields}


def _annotation(component: type, field: dataclasses.Field[Any]) -> Any:
    """Return the type of a field, evaluated in the scope of the class that declares it if it is a string."""
    owner = next(base for base in component.__mro__ if field.name in vars(base).get("__annotations__", {}))
    # A class with this field alone, so that another field's unresolvable annotation does no harm.
    holder = type("Holder", (), {"__annotations__": {"value": field.type}, "__module__": owner.__module__})
    try:
        return typing.get_type_hints(holder, localns=dict(vars(owner)), include_extras=True)["value"]
    except NameError:  # the type is imported only for type checking
        return Any


def _default(field: dataclasses.Field[Any]) -> Any:
    """Return the default of a field, or `REQUIRED`."""
    # Neither test uses `is MISSING`, because an unpickled class has a copy of that sentinel.
    if callable(field.default_factory):
        return field.default_factory()
    return REQUIRED if isinstance(field.default, type(MISSING)) else field.default


def check_values(settings: Mapping[str, Setting], values: Mapping[str, Any]) -> Values:
    """Validate `values`, and return a stored form for every setting, with defaults for those that are left out.

    Raises:
        SettingError: If a key is unknown, a required one is missing, or a value is invalid.
    """
    for key in values:
        if key not in settings:
            raise SettingError(key, unknown("setting", key, settings))
    for key, setting in settings.items():
        if key not in values and setting.default is REQUIRED:
            raise SettingError(key, "is missing, and has no default. Give it a value.")
    return {key: setting.check(values.get(key, setting.default)) for key, setting in settings.items()}

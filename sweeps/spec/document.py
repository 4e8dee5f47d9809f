"""Parses YAML into a tree of `Node`s: plain values that know where they were written, so that errors can say so."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NoReturn

from ruamel.yaml import YAML, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.representer import SafeRepresenter
from ruamel.yaml.tokens import ScalarToken

from tacl.core import InputError, Setting, SettingError, decode
from tacl.core.settings import DECIMAL_COMMA

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000  # with aliases expanded, since a few nested ones can expand to billions

_TAG_PREFIX = "tag:yaml.org,2002:"
_TEXT_TYPES = ("str", "timestamp", "value")  # A date, and the "=" that YAML calls a value, stay strings.
_SUPPORTED_TAGS = {_TAG_PREFIX + name for name in ("map", "seq", "int", "float", "bool", "null", *_TEXT_TYPES)}
_DOS_END_OF_FILE = "\x1a"
_ZERO_WIDTH_SPACE = "\N{ZERO WIDTH SPACE}"
_PLAIN_SPACES = str.maketrans("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "  ", _ZERO_WIDTH_SPACE)
_USUAL_TEXT = re.compile(r"[\w./][\w./:+' -]*")


class SpecError(InputError):
    """An `InputError` whose message already names the location of the mistake."""


@dataclass(frozen=True)
class Node:
    """A value of a search-space file, with its location.

    Attributes:
        value: A scalar, a list of nodes or a dict of nodes.
        where: Where it was written, such as "sine.yaml:12" or "--set configs=4".
        key: Its dotted key, such as "learners.bgd.eta". The root's is empty.
    """

    value: Any
    where: str
    key: str = ""

    @classmethod
    def of(cls, value: Any, where: str, key: str = "") -> Node:
        """Return the tree for a Python value. All its nodes get the location `where`."""
        if isinstance(value, Mapping):
            value = {str(name): cls.of(item, where, dotted_key(key, str(name))) for name, item in value.items()}
        elif isinstance(value, list | tuple):
            value = [cls.of(item, where, key) for item in value]
        elif isinstance(value, Path):
            value = str(value)
        return cls(value, where, key)

    def plain(self) -> Any:
        """Return the value as ordinary dicts, lists and scalars."""
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        if isinstance(self.value, list):
            return [node.plain() for node in self.value]
        return self.value

    def require_mapping(self, example: str) -> None:
        """Raise an error that shows `example`, unless the value is a mapping or null."""
        if self.value is not None and not isinstance(self.value, dict):
            self.fail(f"must be a mapping such as {example}, but is {self.plain()!r}.")

    def entries(self, example: str) -> dict[str, Node]:
        """Return a copy of the mapping's entries, or none for null. Anything else is an error that shows `example`."""
        self.require_mapping(example)
        return dict(self.value or {})

    def validate(self, setting: Setting) -> Any:
        """Return the plain value, validated against `setting`."""
        with self.locating_errors():
            return setting.check(self.plain())

    def fail(self, problem: str) -> NoReturn:
        """Raise a `SpecError` of the form "sine.yaml:12: learners.bgd.eta: problem"."""
        raise SpecError(": ".join(part for part in (self.where, self.key, problem) if part))

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Give any `InputError` raised in the block the location of this node, or of the entry that it names."""
        try:
            yield
        except SpecError:
            raise
        except SettingError as error:
            if isinstance(self.value, dict) and error.key in self.value:
                self.value[error.key].fail(error.problem)
            self.fail(error.problem if self.key.endswith(error.key) else str(error))
        except InputError as error:
            self.fail(str(error))


def optional_value(entries: Mapping[str, Node], key: str, annotation: Any) -> Any:
    """Return the value of `key`, validated against the type `annotation`, or None if there is no such entry."""
    return entries[key].validate(Setting(key, annotation)) if key in entries else None


def dotted_key(parent: str, key: str) -> str:
    return f"{parent}.{key}" if parent else key


def read(path: Path) -> Node:
    """Read and parse a YAML file, or raise a `SpecError` if it is unreadable, too large or empty."""
    init_hint = "`python -m sweeps init sine` writes a file to start from."
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SpecError(f"{path}: is over 1 MB, too large for a search-space file. Is it the right file?")
        text, _ = decode(content)
    except OSError as error:
        raise SpecError(f"{path}: {error.strerror}. {init_hint}") from None
    except UnicodeError:
        raise SpecError(f"{path}: is not text. Save it as UTF-8.") from None
    root = parse(text, f"{path}:{{line}}")
    if root.value is None:
        root.fail(f"the file is empty. {init_hint}")
    return root


def parse(text: str, where: str, key: str = "") -> Node:
    """Parse YAML text into a tree of nodes.

    Args:
        text: The YAML.
        where: The location for errors. If it ends in "{line}", each node gets its own line number there.
        key: The dotted key of the root, if the text is the value of one key, as with `--set`.
    """
    builder = _TreeBuilder(where)
    try:
        root = builder.yaml.compose(_without_pasted_spaces(text.rstrip(_DOS_END_OF_FILE)))
        if root is None:
            return Node(None, builder.location(0), key)
        return builder.build(root, key, root.start_mark.line)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        location = builder.location(mark.line if mark else 0)
        problem = ", ".join(part for part in (error.context, error.problem) if part)
        hint = "Indent with spaces, not tabs." if "'\\t'" in problem else "Check the indents, brackets and quotes."
        raise SpecError(f"{location}: not valid YAML: {problem}. {hint}") from None
    except (YAMLError, AssertionError) as error:
        problem = str(error).splitlines()[0]
        raise SpecError(f"{builder.location(0)}: not valid YAML: {problem}. Is it the right file?") from None
    except RecursionError:
        raise SpecError(f"{builder.location(0)}: is nested too deeply, or an alias contains itself.") from None


class _Representer(SafeRepresenter):
    """Writes no aliases, and quotes all unusual text. ruamel.yaml can't read back some that it leaves unquoted."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        return self.represent_scalar(f"{_TAG_PREFIX}str", text, style=None if _USUAL_TEXT.fullmatch(text) else '"')


_Representer.add_representer(str, _Representer.represent_text)


def dump(data: Any) -> str:
    """Return plain data as YAML, with the keys in their order and without aliases."""
    yaml = YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.Representer = _Representer
    yaml.width = MAX_BYTES  # ruamel.yaml would wrap a line at a space within a key, which makes the YAML invalid.
    text = io.StringIO()
    yaml.dump(data, text)
    return text.getvalue()


def _without_pasted_spaces(text: str) -> str:
    """Clean text of the odd spaces that come with pasting from a web page, where they would break its structure.

    Quoted text stays as it is, and so does a no-break space inside a word, since either may be part of a file's name.
    """
    cleaned = text.translate(_PLAIN_SPACES)
    if cleaned == text:
        return text
    positions = [index for index, character in enumerate(text) if character != _ZERO_WIDTH_SPACE]  # by index in cleaned
    characters = list(cleaned)
    for token in YAML(typ="safe", pure=True).scan(cleaned):
        start, end = token.start_mark, token.end_mark
        if isinstance(token, ScalarToken) and start.line == end.line and start.index < end.index:
            written = text[positions[start.index] : positions[end.index - 1] + 1]
            if token.plain:
                written = written.replace(_ZERO_WIDTH_SPACE, "")
            characters[start.index : end.index] = [written] + [""] * (end.index - start.index - 1)
    return "".join(characters)


class _TreeBuilder:
    """Converts the nodes of ruamel.yaml into ours. Its lines count from 0."""

    def __init__(self, where: str) -> None:
        self.where = where
        self.values_built = 0
        self.yaml = YAML(typ="safe", pure=True)

    def location(self, line: int) -> str:
        return re.sub(r"\{line\}$", str(line + 1), self.where)

    def build(self, yaml_node: Any, key: str, line: int) -> Node:
        here = Node(None, self.location(line), key)
        self.values_built += 1
        if self.values_built > MAX_VALUES:
            here.fail(f"aliases expand to more than {MAX_VALUES:,} values. Nest fewer of them.")
        if yaml_node.tag not in _SUPPORTED_TAGS:
            here.fail(f"the tag {yaml_node.tag.replace(_TAG_PREFIX, '!!')} is not supported. Write a plain value.")

        if isinstance(yaml_node, MappingNode):
            value_and_next_key = [(value, name) for (_, value), (name, _) in pairwise(yaml_node.value)]
            _reject_decimal_commas(value_and_next_key, here, in_mapping=True)
            return Node(self._build_mapping(yaml_node, key), here.where, key)
        if isinstance(yaml_node, SequenceNode):
            _reject_decimal_commas(list(pairwise(yaml_node.value)), here, in_mapping=False)
            return Node([self.build(item, key, item.start_mark.line) for item in yaml_node.value], here.where, key)

        scalar_type = yaml_node.tag.removeprefix(_TAG_PREFIX)
        if scalar_type in _TEXT_TYPES:
            return Node(yaml_node.value, here.where, key)
        try:
            return Node(self.yaml.constructor.construct_object(yaml_node), here.where, key)
        except (ValueError, KeyError, IndexError):
            here.fail(f"can't read {yaml_node.value[:40]!r} as {scalar_type}. Write a plain value.")

    def _build_mapping(self, yaml_node: MappingNode, key: str) -> dict[str, Node]:
        """Return a mapping's entries. Its own override those that `<<` merges in, of which the first source wins."""
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for name, value in yaml_node.value:
            line = name.start_mark.line
            if not isinstance(name, ScalarNode):
                Node(None, self.location(line), key).fail("a key must be a name, not a list or a mapping.")
            if name.tag == _TAG_PREFIX + "merge":
                sources = value.value if isinstance(value, SequenceNode) else [value]
                for source in sources:
                    merged = self.build(source, key, line).entries("*anchor") | merged
                continue
            entry = self.build(value, dotted_key(key, name.value), line)
            if name.value in own:
                entry.fail(f"duplicate key, first given at {own[name.value].where}. Remove one.")
            own[name.value] = entry
        return merged | own


def _reject_decimal_commas(neighbours: list[tuple[Any, Any]], parent: Node, in_mapping: bool) -> None:
    """Raise an error for a number such as 0,05 between brackets, which YAML would read as the two values 0 and 05.

    Args:
        neighbours: Each pair of ruamel.yaml's nodes that a comma may separate.
        parent: The list or mapping that they are in.
        in_mapping: Whether the second of each pair is a key. A number there is always a mistake.
    """
    scalars = [
        (left, right) for left, right in neighbours if isinstance(left, ScalarNode) and isinstance(right, ScalarNode)
    ]
    unspaced = [
        (left.value, right.value) for left, right in scalars if right.start_mark.index == left.end_mark.index + 1
    ]
    has_spaced_commas = len(unspaced) < len(scalars)
    for integer_part, fraction in unspaced:
        written = f"{integer_part},{fraction}"
        if not DECIMAL_COMMA.fullmatch(written):
            continue
        # A list such as [32,32] or [0,1] is valid. [1,05] and [0,1, 0,2] are not meant as lists of integers.
        has_leading_zero = re.match(r"0\d", fraction)
        if in_mapping or has_leading_zero or (integer_part == "0" and has_spaced_commas):
            parent.fail(f"{written} is not a number. Use a decimal point and no commas: {integer_part}.{fraction}.")

"""YAML as a tree of plain values that remember where they were written."""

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

from tacl.core import InputError, SettingError, decode
from tacl.core.settings import DECIMAL_COMMA

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
_TAG = "tag:yaml.org,2002:"
_PLAIN_TAGS = {_TAG + name for name in ("map", "seq", "str", "int", "float", "bool", "null", "timestamp", "value")}


class SpecError(InputError):
    """An InputError that already says where."""


@dataclass(frozen=True)
class Node:
    """`value` is a scalar, a list of nodes or a dict of nodes."""

    value: Any
    where: str
    key: str = ""

    def fail(self, problem: str) -> NoReturn:
        raise SpecError(": ".join(part for part in (self.where, self.key, problem) if part))

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Point errors from inside at this node, or at its entry that they name."""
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

    def entries(self, example: str) -> dict[str, Node]:
        if self.value is not None and not isinstance(self.value, dict):
            self.fail(f"must be a mapping such as {example}, but is {self.plain()!r}.")
        return dict(self.value or {})

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: node.plain() for key, node in self.value.items()}
        return [node.plain() for node in self.value] if isinstance(self.value, list) else self.value

    @classmethod
    def of(cls, value: Any, where: str, key: str = "") -> Node:
        if isinstance(value, Mapping):
            value = {str(name): cls.of(item, where, join(key, str(name))) for name, item in value.items()}
        elif isinstance(value, list | tuple):
            value = [cls.of(item, where, key) for item in value]
        return cls(str(value) if isinstance(value, Path) else value, where, key)


def join(parent: str, key: str) -> str:
    return f"{parent}.{key}" if parent else key


def read(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SpecError(f"{path}: is over 1 MB, too large for a search-space file. Is it the right file?")
        text, _ = decode(content)
    except OSError as error:
        raise SpecError(
            f"{path}: {error.strerror}. `python -m sweeps init sine` writes a file to start from."
        ) from None
    except UnicodeError:
        raise SpecError(f"{path}: is not text. Save it as UTF-8.") from None
    root = parse(text, f"{path}:{{line}}")
    if root.value is None:
        root.fail("the file is empty. `python -m sweeps init sine` writes one to start from.")
    return root


def parse(text: str, where: str, key: str = "") -> Node:
    """`where` may end in {line}."""
    builder = _Builder(where)
    text = re.sub("[\u00a0\u202f]", " ", text).replace("\u200b", "").rstrip("\x1a")  # as pasted from a web page
    try:
        root = builder.yaml.compose(text)
        return Node(None, builder.at(0), key) if root is None else builder.build(root, key, root.start_mark.line)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = ", ".join(part for part in (error.context, error.problem) if part)
        mend = "Indent with spaces, not tabs." if "'\\t'" in problem else "Check the indents, brackets and quotes."
        raise SpecError(f"{builder.at(mark.line if mark else 0)}: not valid YAML: {problem}. {mend}") from None
    except (YAMLError, AssertionError) as error:
        raise SpecError(
            f"{builder.at(0)}: not valid YAML: {str(error).splitlines()[0]}. Is it the right file?"
        ) from None
    except RecursionError:
        raise SpecError(f"{builder.at(0)}: is nested too deeply, or an alias contains itself.") from None


def dump(data: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.representer.ignore_aliases = lambda _: True
    yaml.width = 120
    yaml.dump(data, text)
    return text.getvalue()


class _Builder:
    def __init__(self, where: str) -> None:
        self.where, self.count = where, 0
        self.yaml = YAML(typ="safe", pure=True)

    def at(self, line: int) -> str:
        return re.sub(r"\{line\}$", str(line + 1), self.where)

    def build(self, node: Any, key: str, line: int) -> Node:
        here = Node(None, self.at(line), key)
        self.count += 1
        if self.count > MAX_VALUES:
            here.fail(f"aliases expand to more than {MAX_VALUES:,} values. Nest fewer of them.")
        if node.tag not in _PLAIN_TAGS:
            here.fail(f"the tag {node.tag.replace(_TAG, '!!')} is not supported. Write a plain value.")
        if isinstance(node, MappingNode):
            self._refuse_decimal_commas([(value, name) for (_, value), (name, _) in pairwise(node.value)], here, True)
            return Node(self._mapping(node, key), here.where, key)
        if isinstance(node, SequenceNode):
            self._refuse_decimal_commas(list(pairwise(node.value)), here, False)
            return Node([self.build(item, key, item.start_mark.line) for item in node.value], here.where, key)
        if node.tag.removeprefix(_TAG) in ("str", "timestamp", "value"):
            return Node(node.value, here.where, key)
        try:
            return Node(self.yaml.constructor.construct_object(node), here.where, key)
        except (ValueError, KeyError, IndexError):
            here.fail(f"can't read {node.value[:40]!r} as {node.tag.removeprefix(_TAG)}. Write a plain value.")

    def _mapping(self, node: MappingNode, key: str) -> dict[str, Node]:
        merged: dict[str, Node] = {}
        own: dict[str, Node] = {}
        for name, value in node.value:
            line = name.start_mark.line
            if not isinstance(name, ScalarNode):
                Node(None, self.at(line), key).fail("a key must be a name, not a list or a mapping.")
            if name.tag == _TAG + "merge":
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    merged = self.build(source, key, line).entries("*anchor") | merged
                continue
            entry = self.build(value, join(key, name.value), line)
            if name.value in own:
                entry.fail(f"duplicate key, first given at {own[name.value].where}. Remove one.")
            own[name.value] = entry
        return merged | own

    def _refuse_decimal_commas(self, neighbours: list[tuple[Any, Any]], here: Node, in_mapping: bool) -> None:
        """Between brackets, 0,05 would be read as the two values 0 and 05."""
        scalars = [(a, b) for a, b in neighbours if isinstance(a, ScalarNode) and isinstance(b, ScalarNode)]
        touching = [(a.value, b.value) for a, b in scalars if b.start_mark.index == a.end_mark.index + 1]
        for whole, fraction in touching:
            if DECIMAL_COMMA.fullmatch(f"{whole},{fraction}") and (
                in_mapping or re.match(r"0\d", fraction) or (whole == "0" and len(touching) < len(scalars))
            ):
                here.fail(f"{whole},{fraction} is not a number. Use a decimal point and no commas: {whole}.{fraction}.")

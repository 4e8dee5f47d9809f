"""A digest of a class that exists only in memory, which is the same in every process that defines it alike."""

import ast
import copyreg
import dis
import hashlib
import linecache
import pickle
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tacl.catalog.code_digest import digest_of_syntax
from tacl.core.code_objects import with_nested_code

_SCALARS = (type(None), type(Ellipsis), bool, int, float, complex, str)


class ClassDigest:
    """Identifies a class by its methods, and by the globals and closures that they read.

    Imported code counts by its name alone. Comments, docstrings, line numbers and the order of a set don't count.

    Attributes:
        value: The digest.
        packages: The top-level packages of the imported code that the class uses.
        scripts: The text of the scripts or notebook cells that define its functions, by file name.
    """

    def __init__(self, component: type) -> None:
        self.packages: set[str] = set()
        self.scripts: dict[str, str] = {}
        # By id. Each entry keeps its object alive, so that no other object gets the same id.
        self._digests: dict[int, tuple[object, str]] = {}
        self._depth = 0
        self.value = self._digest(component)

    def _digest(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return ascii(value)
        if type(value) is bytes:
            return hashlib.sha256(value).hexdigest()
        if id(value) not in self._digests:
            self._digests[id(value)] = (value, f"cycle {self._depth}")
            self._depth += 1
            digests = [self._digest(part) for part in self._parts(value)]
            self._depth -= 1
            if isinstance(value, set | frozenset):
                digests.sort()  # The order of a set depends on the hash seed of the process.
            text = " ".join([type(value).__name__, *digests])
            self._digests[id(value)] = (value, hashlib.sha256(text.encode()).hexdigest())
        return self._digests[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """Return the objects that together decide how `value` behaves."""
        if type(value) in (list, tuple) or isinstance(value, set | frozenset):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, CodeType):
            return self._parts_of_code(value)
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, staticmethod | classmethod):
            return [value.__func__]
        if isinstance(value, ModuleType):
            self.packages.add(value.__name__.partition(".")[0])
            return [value.__name__]
        if isinstance(value, type | FunctionType):
            return self._parts_of_definition(value)
        if hasattr(value, "untyped_storage"):  # The pickle of a tensor includes its address.
            return [value.numpy(force=True)]
        if hasattr(type(value), "cache_clear") and value.__module__ == "__main__":
            raise pickle.PicklingError(f"{value.__name__} is cached")

        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(reduced, str):  # a global, such as a built-in function
            return self._imported(getattr(value, "__module__", None), reduced)
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _parts_of_definition(self, definition: type | FunctionType) -> list[Any]:
        is_local = "<" in definition.__qualname__
        if definition.__module__ != "__main__" and not is_local:
            return self._imported(definition.__module__, definition.__qualname__)
        if isinstance(definition, type):
            members = {name: member for name, member in vars(definition).items() if _is_behaviour(name, member)}
            return [definition.__name__, definition.__bases__, members]
        names = sorted(_global_names(definition.__code__) & definition.__globals__.keys())
        used_globals = {name: definition.__globals__[name] for name in names}
        closure = [cell.cell_contents for cell in definition.__closure__ or ()]
        return [definition.__code__, definition.__defaults__, definition.__kwdefaults__, closure, used_globals]

    def _imported(self, module: str | None, name: str) -> list[Any]:
        self.packages.add((module or "builtins").partition(".")[0])
        return [module, name]

    def _parts_of_code(self, code: CodeType) -> list[Any]:
        """Prefer the source, because the layout of a function's lines can change its bytecode."""
        script = "".join(linecache.getlines(code.co_filename))
        if script:
            self.scripts[Path(code.co_filename).name] = script
        if definition := _definitions(script).get(code):
            return [digest_of_syntax(definition)]
        return _instructions(code)


def _is_behaviour(name: str, member: object) -> bool:
    """Return whether a class attribute can affect a result, as `__doc__` and `__module__` can't."""
    if name == "__repr__":
        return False
    return isinstance(member, FunctionType) or not name.startswith(("__", "_abc"))


def _global_names(code: CodeType) -> set[str]:
    """Return the names of the globals that `code` and its inner functions read."""
    return {
        instruction.argval
        for inner in with_nested_code(code)
        for instruction in dis.get_instructions(inner)
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    }


@lru_cache(maxsize=64)
def _definitions(script: str) -> dict[CodeType, ast.AST]:
    """Return each `def` of a script, by the code that it compiles to.

    Code objects compare by content, so a function is found only if the script has not been edited since it ran.
    """
    try:
        tree = ast.parse(script)
        compiled = compile(tree, "<script>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}
    nodes: dict[tuple[str, int], ast.AST] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            nodes[node.name, first_line] = node
    places = {code: (code.co_name, code.co_firstlineno) for code in with_nested_code(compiled)}
    return {code: nodes[place] for code, place in places.items() if place in nodes}


def _instructions(code: CodeType) -> list[Any]:
    """Describe code that has no source, without the offsets and indices that a docstring or a blank line shifts."""
    instructions = [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]
    offsets = [step.offset for step in instructions]
    parts: list[Any] = [code.co_varnames, code.co_argcount, code.co_kwonlyargcount]
    for step in instructions:
        if step.opcode in dis.hasjrel:
            parts += [step.opname, bisect_left(offsets, step.argval)]
        elif step.opcode in dis.hasconst and step.arg is not None:
            parts += [step.opname, code.co_consts[step.arg]]
        else:
            parts += [step.opname, step.argval]
    for handler in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        parts += [bisect_left(offsets, offset) for offset in (handler.start, handler.end, handler.target)]
    return parts

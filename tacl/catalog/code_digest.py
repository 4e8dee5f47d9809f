"""Digests of Python source that ignore comments, docstrings and formatting."""

import ast
import hashlib
from collections import deque
from collections.abc import Mapping
from functools import lru_cache

_COSMETIC_FIELDS = ("kind", "type_comment", "type_ignores")  # `kind` is the u of u"text"


def digest_of_files(files: Mapping[str, bytes]) -> str:
    """Return one digest of several files, given their contents by relative path."""
    lines = [f"{path} {_digest_of_file(path, content)}" for path, content in sorted(files.items())]
    return hashlib.sha256("\n".join(lines).encode(errors="backslashreplace")).hexdigest()[:16]


def digest_of_syntax(tree: ast.AST) -> str:
    """Return a digest of a syntax tree, without its docstrings and line numbers.

    Empty fields are left out. Python versions differ in which of those they have, and must agree on the digest.
    """
    words = []
    queue = deque([tree])
    while queue:
        node = queue.popleft()
        words.append(type(node).__name__)
        for name, value in ast.iter_fields(node):
            if value is None or name in _COSMETIC_FIELDS:
                continue
            for item in value if isinstance(value, list) else [value]:
                if not isinstance(item, ast.AST):
                    words.append(f"{name}={item!a}")
                elif not _does_nothing(item):
                    words.append(f".{name}")
                    queue.append(item)
    return hashlib.sha256("\n".join(words).encode()).hexdigest()


@lru_cache(maxsize=4096)
def _digest_of_file(path: str, content: bytes) -> str:
    if not path.endswith(".py"):
        return hashlib.sha256(content).hexdigest()
    return digest_of_syntax(ast.parse(content, path))


def _does_nothing(node: ast.AST) -> bool:
    """Return whether `node` is a docstring, or the `pass` or `...` that a body needs without one."""
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))

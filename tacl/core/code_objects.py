"""Looks into compiled Python functions."""

from types import CodeType


def with_nested_code(code: CodeType) -> list[CodeType]:
    """Return `code` and the code of all functions, lambdas and comprehensions nested in it."""
    codes = [code]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            codes += with_nested_code(constant)
    return codes

"""Finds the names through which a Python function can read anything other than its arguments.

Only listed instructions are accepted. So an import, an assignment to a global, or an instruction that a later version
of Python adds means that the function is not compiled.
"""

import dis
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from tacl.core.code_objects import with_nested_code
from tacl.fast.compiled.expressions import NotCompilableError

# The instructions of Python 3.11 to 3.14 that use only the stack and the local variables. Some of them call special
# methods, such as `__add__`, which `fingerprint` therefore checks for every class.
_LOCAL_INSTRUCTIONS = frozenset(
    """
    NOP NOT_TAKEN RESUME EXTENDED_ARG POP_TOP PUSH_NULL COPY SWAP RETURN_VALUE RETURN_CONST
    LOAD_CONST LOAD_SMALL_INT LOAD_COMMON_CONSTANT LOAD_ASSERTION_ERROR
    LOAD_FAST LOAD_FAST_CHECK LOAD_FAST_AND_CLEAR LOAD_FAST_LOAD_FAST LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW
    STORE_FAST STORE_FAST_LOAD_FAST STORE_FAST_STORE_FAST DELETE_FAST
    MAKE_CELL COPY_FREE_VARS LOAD_CLOSURE MAKE_FUNCTION SET_FUNCTION_ATTRIBUTE
    UNARY_POSITIVE UNARY_NEGATIVE UNARY_NOT UNARY_INVERT TO_BOOL BINARY_OP COMPARE_OP IS_OP CONTAINS_OP
    BINARY_SUBSCR BINARY_SLICE STORE_SUBSCR STORE_SLICE DELETE_SUBSCR UNPACK_SEQUENCE UNPACK_EX
    BUILD_TUPLE BUILD_LIST BUILD_SET BUILD_MAP BUILD_CONST_KEY_MAP BUILD_SLICE BUILD_STRING
    LIST_APPEND LIST_EXTEND LIST_TO_TUPLE SET_ADD SET_UPDATE MAP_ADD DICT_UPDATE DICT_MERGE
    FORMAT_VALUE FORMAT_SIMPLE FORMAT_WITH_SPEC CONVERT_VALUE
    KW_NAMES PRECALL CALL CALL_KW CALL_FUNCTION_EX CALL_INTRINSIC_1
    JUMP_FORWARD JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_IF_TRUE_OR_POP JUMP_IF_FALSE_OR_POP
    POP_JUMP_IF_TRUE POP_JUMP_IF_FALSE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE
    POP_JUMP_FORWARD_IF_TRUE POP_JUMP_FORWARD_IF_FALSE POP_JUMP_FORWARD_IF_NONE POP_JUMP_FORWARD_IF_NOT_NONE
    POP_JUMP_BACKWARD_IF_TRUE POP_JUMP_BACKWARD_IF_FALSE POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE
    GET_ITER FOR_ITER END_FOR POP_ITER RETURN_GENERATOR YIELD_VALUE GET_YIELD_FROM_ITER SEND END_SEND CLEANUP_THROW
    RAISE_VARARGS RERAISE PUSH_EXC_INFO POP_EXCEPT CHECK_EXC_MATCH BEFORE_WITH LOAD_SPECIAL WITH_EXCEPT_START
    GET_LEN MATCH_SEQUENCE MATCH_MAPPING MATCH_KEYS
    """.split()  # noqa: SIM905 (a list literal would take a line for each)
)
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_ATTRIBUTE_INSTRUCTIONS = {*_ATTRIBUTE_LOADS, "LOAD_SUPER_ATTR", "STORE_ATTR", "DELETE_ATTR"}
_VARIABLE_INSTRUCTIONS = {"LOAD_GLOBAL", "LOAD_DEREF", "STORE_DEREF"}
_REASONS = {"IMPORT_NAME": "imports", "STORE_GLOBAL": "assigns to the global"}


class Reference(NamedTuple):
    """A use of a variable from outside a function, with the attributes that directly follow it, as in `np.pi`.

    Attributes:
        is_global: Whether the variable is a global or a built-in. Otherwise it is in the function's closure.
    """

    variable: str
    attributes: tuple[str, ...]
    is_global: bool


class Names(NamedTuple):
    """The names that a function and the functions nested in it use, in order of first use.

    Attributes:
        references: The uses of outside variables.
        attributes: The attributes that are read or written on any other object, such as `self`.
    """

    references: tuple[Reference, ...]
    attributes: tuple[str, ...]


@lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    """Return the outside variables and the attributes that `code` uses.

    Raises:
        NotCompilableError: If it has an instruction that is not known to be harmless.
    """
    references: list[Reference] = []
    attributes: list[str] = []
    for part in with_nested_code(code):
        follows_reference = False
        for instruction in dis.get_instructions(part):
            operation, name = instruction.opname, instruction.argval
            if operation == "EXTENDED_ARG":  # only a prefix of the next instruction
                continue
            if follows_reference and operation in _ATTRIBUTE_LOADS:
                references[-1] = references[-1]._replace(attributes=(*references[-1].attributes, name))
                continue
            is_global = operation == "LOAD_GLOBAL"
            follows_reference = operation in _VARIABLE_INSTRUCTIONS and (is_global or name in code.co_freevars)
            if follows_reference:
                references.append(Reference(name, (), is_global))
            elif operation in _ATTRIBUTE_INSTRUCTIONS:
                attributes.append(name)
            elif operation in _REASONS:
                raise NotCompilableError(f"it {_REASONS[operation]} {name}")
            elif operation not in _LOCAL_INSTRUCTIONS and operation not in _VARIABLE_INSTRUCTIONS:
                raise NotCompilableError(f"it uses the Python instruction {operation}")
    return Names(tuple(dict.fromkeys(references)), tuple(dict.fromkeys(attributes)))


def behaviour_of(code: CodeType) -> list[object]:
    """Return all that decides what `code` does. That leaves out its file and its line numbers."""
    constants = [behaviour_of(item) if isinstance(item, CodeType) else item for item in code.co_consts]
    signature = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    names = (code.co_names, code.co_varnames, code.co_cellvars, code.co_freevars)
    return [code.co_code, code.co_exceptiontable, constants, signature, names]

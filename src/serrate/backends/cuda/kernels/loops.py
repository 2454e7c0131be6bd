"""Rendering the loop IR. A kernel's arguments are the loop's own, its length, and a flag.

The flag is a buffer whose first item is set if a ``require`` fails.
"""

from __future__ import annotations

import functools

from serrate.backends.cuda.kernels.kernel import Kernel, argument, kernel, type_of
from serrate.compiler.loop import Instruction, Loop

_BUFFER_ACCESSES = frozenset({"load", "load_next", "gather", "store"})


@functools.lru_cache(maxsize=4096)
def render_loop(loop: Loop) -> Kernel:
    """Return the kernel that runs a loop, a thread a position."""
    count = loop.argument_count
    declarations: dict[str, None] = {}
    limits: dict[str, None] = {}
    for op, dtype, _, number in loop.body:
        if op == "scalar":
            value = f"Scalar<{type_of(dtype)}>{argument(number)}.value()"
            declarations[f"const auto a{number} = {value};"] = None
        elif op in _BUFFER_ACCESSES:
            declarations[f"const Buffer<{type_of(dtype)}> a{number}{argument(number)};"] = None
            if op != "gather":
                limits[f"n = smaller(n, a{number}.length - {int(op == 'load_next')});"] = None
    statements = [
        *declarations,
        f"i64 n = Scalar<i64>{argument(count)}.value();",
        *limits,
        "FOR_EACH(i, n) {",
        *(f"  {_statement(place, x, count + 1)}" for place, x in enumerate(loop.body)),
        "}",
    ]
    return kernel("loop", count + 2, statements)


def _statement(place: int, instruction: Instruction, flag: int) -> str:
    op, dtype, places, detail = instruction
    operands = [f"v{operand}" for operand in places]
    if op == "store":
        return f"a{detail}[i] = {operands[0]};"
    if op == "require":
        return f"if (!{operands[0]}) Buffer<i64>{argument(flag)}[0] = 1;"
    return f"const {type_of(dtype)} v{place} = {_expression(instruction, operands)};"


def _expression(instruction: Instruction, operands: list[str]) -> str:
    op, dtype, _, detail = instruction
    match op:
        case "position":
            return "i"
        case "literal":
            return f"({type_of(dtype)}){detail % 2**64}ULL"
        case "scalar":
            return f"a{detail}"
        case "load":
            return f"a{detail}[i]"
        case "load_next":
            return f"a{detail}[i + 1]"
        case "length":
            return f"a{detail}.length"
        case "gather":
            # By the buffer's own length, which on damaged data may not be the one that it shares.
            return f"a{detail}.get({operands[0]}, {operands[1]})"
        case "map" if detail in ("cast", "bitcast"):
            return f"{detail}<{type_of(dtype)}>({operands[0]})"
        case "map":
            return f"map_{detail}({', '.join(operands)})"
    raise AssertionError(f"{op} is not an operation of the loop IR")

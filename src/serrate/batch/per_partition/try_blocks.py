"""Raising an error inside the ``try`` block that is there to catch it.

``events.Jet[:, 3]`` only records a check that the lists are long enough. That fails later, or never
if the result is not used, so an ``except`` around the line would not run as it does in coffea.
Within such a block, a check therefore asks for its values at once.
"""

from __future__ import annotations

import contextlib
import dis
import functools
import itertools
import sys
from collections.abc import Iterator
from types import CodeType, FrameType

from serrate.array.value_requests import asking
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import ON_CHECK, TypeTracer
from serrate.ir.node import Node
from serrate.ir.program import walk

_NOT_THE_ANALYSIS = ("serrate", "awkward", "numpy")


@contextlib.contextmanager
def checking_in_try_blocks(own: TypeTracer) -> Iterator[None]:
    """Within this block, a check that the analysis could catch is a request for values."""

    def check_now(xp: TypeTracer, check: Node) -> None:
        if xp is own and _could_be_caught():
            with asking("raise any error within its try block", "an if, or sr.pad_none"):
                # A function that is being traced on placeholders has no values to check.
                if isinstance(xp, Deferred) and all(
                    node.op != "parameter" for node in walk([check], xp.computed.__contains__)
                ):
                    xp.values([check])

    token = ON_CHECK.set(check_now)
    try:
        yield
    finally:
        ON_CHECK.reset(token)


def _could_be_caught() -> bool:
    """Return whether any of the analysis's running lines is in a ``try`` with an ``except``."""
    frame: FrameType | None = sys._getframe(2)
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("serrate.batch."):
            break
        is_analysis = module.partition(".")[0] not in _NOT_THE_ANALYSIS
        if is_analysis and any(frame.f_lasti in span for span in _try_blocks(frame.f_code)):
            return True
        frame = frame.f_back
    return False


@functools.lru_cache(maxsize=1024)
def _try_blocks(code: CodeType) -> list[range]:
    """Return the spans of bytecode from which an error reaches an ``except`` clause."""
    bytecode = dis.Bytecode(code)
    entries = bytecode.exception_entries  # type: ignore[attr-defined]
    instructions = list(bytecode) if entries else []

    def catches(handler: int) -> bool:
        # A clause drops the error or loads a class to match. ``with`` and ``finally`` do neither,
        # and pass the error on to the handler that covers their own code.
        names = (x.opname for x in instructions if x.offset > handler)
        rest = itertools.dropwhile(lambda x: x.startswith(("LOAD_", "BUILD_", "EXTENDED")), names)
        is_handler = any(x.offset == handler and x.opname == "PUSH_EXC_INFO" for x in instructions)
        if is_handler and next(rest, None) in ("POP_TOP", "CHECK_EXC_MATCH"):
            return True
        return any(catches(x.target) for x in entries if x.start <= handler < x.end)

    return [range(x.start, x.end) for x in entries if catches(x.target)]

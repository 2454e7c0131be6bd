"""What the JIT compiles: a fused loop, a routine specialised for some dtypes, or a procedure."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeAlias

from serrate.backends.cpu.llvm.emitter import Function
from serrate.backends.cpu.llvm.frame import ENTRY, StepFunction
from serrate.backends.cpu.llvm.loops import LoopKernel, render_loop
from serrate.ir.functions import DType


class Routine(NamedTuple):
    """A kernel given by the Python function that writes its code, and that function's options."""

    write: Callable[..., None]
    options: tuple[Hashable, ...] = ()


class Procedure(NamedTuple):
    """As a `Routine`, for code that is called on its own and declares its own parameters."""

    write: Callable[..., None]
    options: tuple[Hashable, ...] = ()


Kernel = LoopKernel | Routine | Procedure


class Signature(NamedTuple):
    """What a primitive's routine is specialised for."""

    dtypes: tuple[DType, ...]
    result: DType
    params: tuple[Any, ...]


Writer: TypeAlias = Callable[[StepFunction, Signature], None]

ROUTINES: dict[str, tuple[Writer, int]] = {}
"""For each primitive that has a routine, what writes it, and how many scratch buffers it needs."""


def routine(primitive: str, scratch: int = 0) -> Callable[[Writer], Writer]:
    """Declare the function that writes a primitive's kernel. This is a decorator.

    Argument 0 is the result, already allocated. The node's arguments follow, and then ``scratch``
    int64 buffers as long as the result. Every access must be bounded by a buffer's real length.
    """

    def declare(write: Writer) -> Writer:
        ROUTINES[primitive] = write, scratch
        return write

    return declare


def render(kernel: Kernel, vector_bytes: int) -> str:
    """Return a kernel as an LLVM module that defines `serrate.backends.cpu.llvm.frame.ENTRY`."""
    if isinstance(kernel, LoopKernel):
        return render_loop(kernel, vector_bytes)
    code = Function(ENTRY) if isinstance(kernel, Procedure) else StepFunction()
    kernel.write(code, *kernel.options)
    return code.module()

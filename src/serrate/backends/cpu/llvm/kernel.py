"""What the JIT compiles: a fused loop, a routine specialised for some dtypes, or a procedure."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from serrate.backends.cpu.llvm.emitter import Function, module
from serrate.backends.cpu.llvm.frame import ENTRY, StepFunction
from serrate.backends.cpu.llvm.loops import render_loop
from serrate.compiler.loop import Loop


class Routine(NamedTuple):
    """A function that writes a step, and the options to give it."""

    write: Callable[..., None]
    options: tuple[Hashable, ...] = ()


class Procedure(NamedTuple):
    """As a `Routine`, for code that is called on its own and declares its own parameters."""

    write: Callable[..., None]
    options: tuple[Hashable, ...] = ()


Kernel = Loop | Routine | Procedure


def render(kernel: Kernel) -> str:
    """Return a kernel as an LLVM module that defines `serrate.backends.cpu.llvm.frame.ENTRY`."""
    if isinstance(kernel, Loop):
        return render_loop(kernel)
    code = Function(ENTRY) if isinstance(kernel, Procedure) else StepFunction()
    kernel.write(code, *kernel.options)
    return module(code)

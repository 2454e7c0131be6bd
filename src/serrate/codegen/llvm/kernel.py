"""What the JIT compiles: a fused loop, or a routine specialised for some dtypes."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from serrate.codegen.llvm.emitter import module
from serrate.codegen.llvm.frame import StepFunction
from serrate.codegen.llvm.loops import render_loop
from serrate.codegen.loop import Loop


class Routine(NamedTuple):
    """A function that writes a step, and the options to give it."""

    write: Callable[..., None]
    options: tuple[Hashable, ...] = ()


Kernel = Loop | Routine


def render(kernel: Kernel) -> str:
    """Return a kernel as an LLVM module that defines `serrate.codegen.llvm.frame.ENTRY`."""
    if isinstance(kernel, Loop):
        return render_loop(kernel)
    code = StepFunction()
    kernel.write(code, *kernel.options)
    return module(code)

"""A CUDA kernel, and the text of a module of them."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

from serrate.ir.functions import BOOL, DType

OPTIONS = ("--std=c++17", "--fmad=false")
"""For NVRTC. A fused multiply-add would round otherwise than NumPy does."""

BLOCK = 256
"""The threads in every block."""
WARP = 32
SHORT = 128
"""The longest segment that one thread reduces, in order."""
PAGE = 1024
"""The items that are reduced ahead, as one, for the sake of very long segments."""
SHARED_BINS = 4096
"""The largest histogram that each block keeps in shared memory."""

_HEADERS = ("values.cuh", "maps.cuh", "routines.cuh", "segments.cuh")


class Kernel(NamedTuple):
    """An entry point, named for its code."""

    name: str
    text: str


def kernel(label: str, argument_count: int, statements: Iterable[str]) -> Kernel:
    """Return a kernel whose statements get at each argument through `argument`."""
    parameters = ", ".join(f"void* p{k}, i64 w{k}" for k in range(argument_count))
    rest = f"({parameters}) {{\n" + "".join(f"  {line}\n" for line in statements) + "}\n"
    name = f"{label}_{hashlib.sha256(rest.encode()).hexdigest()[:16]}"
    return Kernel(name, f'extern "C" __global__ void __launch_bounds__(BLOCK) {name}{rest}')


def argument(number: int) -> str:
    """Return the initialiser of a ``Buffer`` or a ``Scalar``."""
    return f"{{p{number}, w{number}}}"


def type_of(dtype: DType) -> str:
    """Return the C type of a native dtype."""
    return "bool" if dtype == BOOL else f"{dtype.kind}{8 * dtype.itemsize}"


def module(kernels: Iterable[Kernel]) -> str:
    """Return source that defines some kernels, and needs no include path."""
    return "\n".join([_prelude(), *(each.text for each in kernels)])


@functools.cache
def _prelude() -> str:
    sizes = {"BLOCK": BLOCK, "WARP": WARP, "SHORT": SHORT, "PAGE": PAGE, "SHARED_BINS": SHARED_BINS}
    folder = resources.files("serrate.backends.cuda.kernels")
    constants = [f"constexpr int {name} = {size};" for name, size in sizes.items()]
    return "\n".join([*constants, *((folder / name).read_text("utf-8") for name in _HEADERS)])

"""A CUDA kernel, and how it is told its arguments.

Every kernel has one parameter: a struct of 64-bit *words*, passed by value. A word is an address,
a scalar that the host knows, or a capacity. So a launch is one argument for Python to hand over.
"""

from __future__ import annotations

import enum
import functools
import hashlib
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import NamedTuple

from serrate.compiler.loop import Length
from serrate.ir.functions import BOOL, DType

BLOCK = 256
"""The threads in every block."""
WARP = 32
MOST_WORDS = 512
"""Before Volta, and before CUDA 12.1, a kernel's parameters may take only 4 KiB."""

FAILED, STOPPED = 1, 2
"""The status of a launch in which a check failed, and of one that did not run. Success is zero."""

_HEADERS = ("values.cuh", "maps.cuh", "search.cuh", "sinks.cuh", "lists.cuh", "routines.cuh")


class Kind(enum.Enum):
    """What a word holds."""

    ADDRESS = "where a buffer is, or a scalar in device memory"
    VALUE = "the bits of a scalar"
    NUMBER = "the word's own ``argument``"
    CAPACITY = "the most that a length, or a buffer's length, may be"
    STATUS = "where this launch's status goes, just after that of the launch before"
    TURNS = "where zeroed memory is: a word, then two for each block in each running sum"


class Word(NamedTuple):
    """A word of a kernel's parameter, and the number of the argument that it is about."""

    kind: Kind
    argument: int = 0


class Kernel(NamedTuple):
    """An entry point, named for its code.

    Attributes:
        scans: How many running sums it computes. Each needs memory that its blocks share.
    """

    name: str
    text: str
    words: tuple[Word, ...]
    scans: int = 0

    @property
    def source(self) -> str:
        """A module that defines the kernel, and needs no include path."""
        return prelude() + self.text


class Writer:
    """Gives C expressions for the arguments of a kernel, and notes the words that those need.

    ``on_device`` tells for each argument whether it is a scalar that an earlier kernel has made.
    """

    def __init__(self, on_device: Sequence[bool]) -> None:
        self._on_device = on_device
        self._words = {Word(Kind.STATUS): 0}
        self._lengths: dict[int, None] = {}

    def word(self, kind: Kind, argument: int = 0) -> str:
        """Return a word, as an i64."""
        return f"a.words[{self._words.setdefault(Word(kind, argument), len(self._words))}]"

    def number(self, value: int) -> str:
        """Return an integer that is no part of the kernel's code."""
        return self.word(Kind.NUMBER, value)

    def pointer(self, argument: int, item: str) -> str:
        """Return a pointer to the items of an argument, as some C type."""
        return f"(({item}*){self.word(Kind.ADDRESS, argument)})"

    def scalar(self, argument: int, item: str) -> str:
        """Return the value of a scalar."""
        if self._on_device[argument]:
            return f"(*{self.pointer(argument, item)})"
        return f"bitcast<{item}>({self.word(Kind.VALUE, argument)})"

    def length(self, length: Length) -> str:
        """Return a length. The kernel does not run unless that is within its capacity."""
        self._lengths[length.argument] = None
        return f"(n{length.argument} + {length.extra})" if length.extra else f"n{length.argument}"

    def kernel(self, label: str, statements: Iterable[str], scans: int = 0) -> Kernel:
        """Return the kernel that runs some statements."""
        lines = [f"const i64 n{k} = larger({self.scalar(k, 'i64')}, 0);" for k in self._lengths]
        unknown = [k for k in self._lengths if self._on_device[k]]
        fits = " && ".join(f"n{k} <= {self.word(Kind.CAPACITY, k)}" for k in unknown) or "true"
        lines += [
            "u64* const status = (u64*)a.words[0];",
            f"if (!proceeds(status, {fits})) return;",
        ]
        if len(self._words) > MOST_WORDS:
            raise AssertionError("the scheduler has given one kernel too many arguments")
        body = "".join(f"  {line}\n" for line in (*lines, *statements))
        rest = f"(const Words<{len(self._words)}> a) {{\n{body}}}\n"
        name = f"{label}_{hashlib.sha256(rest.encode()).hexdigest()[:16]}"
        text = f'extern "C" __global__ void __launch_bounds__(BLOCK) {name}{rest}'
        return Kernel(name, text, tuple(self._words), scans)


def type_of(dtype: DType) -> str:
    """Return the C type of a native dtype."""
    return "bool" if dtype == BOOL else f"{dtype.kind}{8 * dtype.itemsize}"


@functools.cache
def prelude() -> str:
    """Return the definitions that come before every kernel."""
    sizes = {"BLOCK": BLOCK, "WARP": WARP, "FAILED": FAILED, "STOPPED": STOPPED}
    folder = resources.files(__package__)
    constants = [f"constexpr int {name} = {size};" for name, size in sizes.items()]
    return "\n".join([*constants, *((folder / name).read_text("utf-8") for name in _HEADERS)])

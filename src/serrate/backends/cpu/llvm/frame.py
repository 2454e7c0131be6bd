"""The calling convention that all the kernels in a table share.

A kernel is ``int64 kernel(int64 *state, int64 *frame, int64 *arguments)``, and returns a `Status`.

- The *state* holds the position in the table, and the arena's allocator.
- The *frame* has a slot for each value, which holds its address and its length. A scalar is a
  buffer of one item, kept inside its own slot.
- Each *argument* is the number of a slot or a plain integer, as each kernel defines.
"""

from __future__ import annotations

import enum

from serrate.backends.cpu.llvm.emitter import POINTER, Function, Memory, Operand, Value
from serrate.ir.functions import INDEX, DType

ENTRY = "serrate_step"

# The words of a slot.
DATA, LENGTH, VALUE = range(3)
SLOT_WORDS = 3

# The words of the state. A free list for each size of block comes last.
POSITION, TOP, END, USED, WANTED, FREE_LISTS = range(6)
STATE_WORDS = FREE_LISTS + 8 * 64

PADDING = 64
"""The bytes after a buffer in the arena that a kernel may read or overwrite, to save a branch."""


class Status(enum.IntEnum):
    """Why the driver stopped."""

    DONE = 0
    CHECK_FAILED = enum.auto()
    ARENA_FULL = enum.auto()
    WRONG_LENGTH = enum.auto()
    FINISHED = enum.auto()


class StepFunction(Function):
    """A function under construction that has this calling convention."""

    def __init__(self) -> None:
        super().__init__(ENTRY)
        self.state, self.frame, self.arguments = (
            Memory(self.parameter(POINTER), INDEX) for _ in range(3)
        )

    def slot(self, argument: Operand) -> Memory:
        """Return the words of the slot that an argument names."""
        return self.frame + self.arguments[argument] * SLOT_WORDS

    def data(self, argument: Operand, dtype: DType = INDEX) -> Memory:
        """Return the items of an argument."""
        return Memory(self.slot(argument)[DATA].convert("inttoptr", POINTER), dtype)

    def length(self, argument: Operand) -> Value:
        """Return the number of items that a buffer really has."""
        return self.slot(argument)[LENGTH]

    def scalar(self, argument: Operand, dtype: DType = INDEX) -> Value:
        """Return the value of a scalar."""
        return self.data(argument, dtype)[0]

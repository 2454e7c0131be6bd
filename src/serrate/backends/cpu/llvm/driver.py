"""The native loop that runs a table of calls, and the kernels that manage memory for it.

Each function here writes the LLVM code of one kernel. A number in brackets, such as (0), is the
position of one of that kernel's arguments.
"""

from __future__ import annotations

from serrate.backends.cpu.llvm import frame
from serrate.backends.cpu.llvm.emitter import POINTER, Memory, Value, Variable
from serrate.backends.cpu.llvm.frame import Status, StepFunction
from serrate.ir.functions import BOOL, INDEX

MAX_ITEMS = 2**56
"""No machine holds this many, and below it no count of bytes overflows."""

_FINE_SIZES_ABOVE = 20


def drive(code: StepFunction) -> None:
    """Make calls from the state's position on, until one returns a status other than ``DONE``.

    The position is left at that call, so that Python can mend the cause and resume. The arguments
    are the table: for each call, the kernel's address, the entry's size in words, and its own
    arguments.
    """
    position = Variable(code.state[frame.POSITION])
    with code.repeat(lambda: code.lift(True, BOOL)):
        entry = code.arguments + position.value
        target = entry[0].convert("inttoptr", POINTER)
        pointers = [code.state.pointer, code.frame.pointer, (entry + 2).pointer]
        status = code.call(target.name, INDEX, pointers)
        with code.when(status.differs(Status.DONE)):
            code.state[frame.POSITION] = position.value
            code.leave(status)
        position.value += entry[1]


def finish(code: StepFunction) -> None:
    """Return to Python, at the end of the table."""
    code.leave(Status.FINISHED)


def verify(code: StepFunction) -> None:
    """Stop unless a buffer (0) has the length that a scalar (1) promises."""
    code.leave(code.length(0).equals(code.scalar(1)).select(Status.DONE, Status.WRONG_LENGTH))


def allocate(code: StepFunction) -> None:
    """Give a slot (0) room for a length (1) of items of a size (2).

    The block freed last is reused first, since it is the likeliest to be in cache.
    """
    slot, state = code.slot(0), code.state
    length = code.scalar(1).at_least(0).at_most(MAX_ITEMS)
    kind, size = _block(length * code.arguments[2])
    block = (state + frame.FREE_LISTS)[kind]
    slot[frame.LENGTH], slot[frame.VALUE] = length, kind
    with code.when(block.differs(0)):
        (state + frame.FREE_LISTS)[kind] = _words(block)[0]
        slot[frame.DATA] = block
        code.leave(Status.DONE)
    with code.when(size > state[frame.END] - state[frame.TOP]):
        state[frame.WANTED] = size
        code.leave(Status.ARENA_FULL)
    slot[frame.DATA] = state[frame.TOP]
    state[frame.TOP] += size
    state[frame.USED] += size


def release(code: StepFunction) -> None:
    """Put the block of a slot (0) on its free list."""
    slot = code.slot(0)
    head = code.state + frame.FREE_LISTS + slot[frame.VALUE]
    _words(slot[frame.DATA])[0] = head[0]
    head[0] = slot[frame.DATA]


def _words(address: Value) -> Memory:
    return Memory(address.convert("inttoptr", POINTER), INDEX)


def _block(size: Value) -> tuple[Value, Value]:
    """Return the number of the free list for a block of ``size`` bytes, and its rounded size.

    Sizes round up to a power of two. Above 1 MiB, three more sizes lie between each two powers.
    """
    last = size.at_least(64) - 1
    bits = size.code.lift(64) - last.intrinsic("ctlz", size.code.lift(False, BOOL))
    shift = (bits > _FINE_SIZES_ABOVE).select(bits - 3, bits)
    return bits * 8 + (last >> shift), (((last >> shift) + 1) << shift) + frame.PADDING

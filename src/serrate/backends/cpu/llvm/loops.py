"""Rendering the loop IR as LLVM IR. The kernel's arguments are the loop's, in the same order.

The loop is written in vectors here, since LLVM's vectoriser would more than double the time to
compile it. There is one body, whose last round runs past the end. That is harmless: no map traps,
every gather tests its index, sums ignore the extra lanes, and the arena pads its buffers. The last
items of any other buffer are read from a copy.
"""

from __future__ import annotations

from typing import NamedTuple

from serrate.backends.cpu.llvm import maps
from serrate.backends.cpu.llvm.emitter import Memory, Value, Variable
from serrate.backends.cpu.llvm.frame import PADDING, Status, StepFunction
from serrate.compiler.loop import Instruction, Loop, varying
from serrate.ir.functions import DType

LOADS = frozenset({"load", "load_next"})
_SINKS = frozenset({"store", "require", "total", "bin"})


class LoopKernel(NamedTuple):
    """A loop, and the arguments that it loads from which have no `PADDING` after them."""

    loop: Loop
    unpadded: frozenset[int]


def render_loop(kernel: LoopKernel, vector_bytes: int) -> str:
    """Return an LLVM module whose entry point runs a loop."""
    assert vector_bytes <= PADDING
    renderer = _Renderer(kernel, vector_bytes)
    renderer.render()
    return renderer.code.module()


class _Renderer:
    """What is the same at every position is worked out before the loop, as single values.

    Attributes:
        _in_loop: The places of the instructions that run at every position.
        _memory: Where each instruction that reads or writes memory does so.
        _spares: For a load, the copy of its last items. For a bin, a sum that nobody reads.
        _sums: For each sink with a single sum, that sum so far, lane by lane.
        _positions: For an index and its test, the item that each lane reads.
        _lasts: For each length, the last position that a gather may read.
    """

    def __init__(self, kernel: LoopKernel, vector_bytes: int) -> None:
        self.code = StepFunction()
        (self._body, self._length), self._unpadded = kernel
        self._varying = varying(self._body)
        sinks = {k for k, x in enumerate(self._body) if x.op in _SINKS}
        self._in_loop = [] if self._length is None else sorted(self._varying | sinks)
        repeated = [self._body[place] for place in self._in_loop]
        self._lanes = 1
        if repeated and not any(map(self._is_serial, repeated)):
            used = [self._body[place] for each in repeated for place in each.operands]
            self._lanes = vector_bytes // max(x.dtype.itemsize for x in repeated + used)
        self._values: dict[int, Value] = {}
        self._memory: dict[int, Memory] = {}
        self._spares: dict[int, Memory] = {}
        self._sums: dict[int, Variable] = {}
        self._positions: dict[tuple[int, ...], list[Value]] = {}
        self._lasts: dict[int, Value] = {}
        self._failures = Variable(self.code.lift(0))

    def _is_serial(self, instruction: Instruction) -> bool:
        """Return whether lanes could meet in one bin, or would change the order of a float sum."""
        op, dtype, places, _ = instruction
        return op == "bin" and (dtype.kind == "f" or places[0] in self._varying)

    def render(self) -> None:
        """Write the whole function."""
        code, lanes, in_loop = self.code, self._lanes, set(self._in_loop)
        count = self._count()
        for place in range(len(self._body)):
            self._prepare(place, count)
            if place not in in_loop:
                self._values[place] = self._render(place, code.lift(0), count, 1)
        if in_loop:
            for place in sorted({k for x in in_loop for k in self._body[x].operands} - in_loop):
                self._values[place] = self._values[place].spread(lanes)
            with code.count(0, count, lanes) as first:
                for place in self._in_loop:
                    self._values[place] = self._render(place, first, count - first, lanes)
        for place, total in self._sums.items():
            memory = self._memory[place]
            memory[0] = total.value if lanes == 1 else memory[0] + total.value.summed()
        code.leave(self._failures.value.equals(0).select(Status.DONE, Status.CHECK_FAILED))

    def _count(self) -> Value:
        """Return the loop's length, cut to that of the shortest buffer that it loads or stores."""
        if self._length is None:
            return self.code.lift(1)
        count = self.code.scalar(self._length.argument)
        for op, _, _, number in self._body:
            if op in LOADS or op == "store":
                count = count.at_most(self.code.length(number) - (op == "load_next"))
        return count.at_least(0)

    def _prepare(self, place: int, count: Value) -> None:
        """Find the memory that an instruction uses, so that the loop need not read the frame."""
        code, lanes, (op, dtype, places, detail) = self.code, self._lanes, self._body[place]
        if op in LOADS:
            items = self._memory[place] = code.data(detail, dtype) + int(op == "load_next")
            if lanes > 1 and detail in self._unpadded:
                self._spares[place] = code.local(dtype, lanes)
                self._spares[place].copy_from(items + (count & -lanes), count & (lanes - 1))
        elif op == "gather":
            # A gather reads item zero in place of a bad index, so even no items need one.
            spare = Memory(code.arguments.pointer, dtype)
            self._memory[place] = code.data(detail, dtype).where(code.length(detail) > 0, spare)
        elif op == "store":
            self._memory[place] = code.data(detail, dtype)
        elif op == "total":
            self._memory[place] = code.data(detail, dtype)
            self._memory[place][0] = 0
            self._begin_sum(place, dtype)
        elif op == "bin":
            self._memory[place] = code.data(detail.argument, dtype)
            self._spares[place] = Variable(code.lift(0, dtype)).memory
            if places[0] not in self._varying:
                self._memory[place] = self._bin(place)
                self._begin_sum(place, dtype)

    def _begin_sum(self, place: int, dtype: DType) -> None:
        zeros = self.code.lift(0, dtype, self._lanes)
        self._sums[place] = Variable(self._memory[place][0] if self._lanes == 1 else zeros)

    def _render(self, place: int, first: Value, left: Value, lanes: int) -> Value:
        """Add an instruction for some lanes from ``first`` on, with ``left`` positions to go."""
        code, (op, dtype, places, detail) = self.code, self._body[place]
        operands = [self._values[operand] for operand in places]
        match op:
            case "position":
                return first if lanes == 1 else first.spread(lanes) + code.lane_numbers(lanes)
            case "literal":
                return code.lift(detail, dtype)
            case "scalar":
                return code.scalar(detail, dtype)
            case "length":
                length = code.scalar(detail.argument).at_least(0)
                self._lasts[place] = length.at_least(1) - 1
                return length
            case "load" | "load_next":
                items = self._memory[place] + first
                if place in self._spares:
                    items = items.where(left >= lanes, self._spares[place])
                return items.load(lanes)
            case "inside":
                return operands[0].below(operands[1])
            case "gather":
                if (key := (lanes, *places[:2])) not in self._positions:
                    self._positions[key] = self._safe_positions(places[0], places[1], first)
                return operands[1].select(
                    self._memory[place].gather(self._positions[key]), operands[2]
                )
            case "map":
                return maps.apply(detail, operands, dtype)
            case "store":
                self._memory[place][first] = operands[0]
            case "require":
                self._failures.value |= _unless_past(left, ~operands[0]).bits()
            case "total" | "bin" if place in self._sums:
                self._sums[place].value += _unless_past(left, maps.cast(operands[-1], dtype))
            case "bin":
                self._bin(place)[0] += maps.cast(operands[-1], dtype)
            case _:
                raise AssertionError(f"a CPU's loops have no {op}")
        return operands[0]

    def _safe_positions(self, index: int, inside: int, first: Value) -> list[Value]:
        """Return each lane of an index, or some position in the table where that is outside it."""
        values, lanes = self._values, range(self._values[index].lanes)
        if self._body[index].op == "load" and index not in self._spares:
            # Loading the lanes again is faster than taking the vector apart.
            last = self._lasts[self._body[inside].operands[1]]
            return [self._memory[index][first + k].intrinsic("umin", last) for k in lanes]
        safe = values[inside].select(values[index], 0)
        return [safe.lane(k) for k in lanes]

    def _bin(self, place: int) -> Memory:
        """Return the sum that a weight goes to: its bin, or else one that nobody reads."""
        index, inside, _ = self._body[place].operands
        chosen = self._memory[place] + self._values[index]
        return chosen.where(self._values[inside], self._spares[place])


def _unless_past(left: Value, value: Value) -> Value:
    """Return a value, with zero in all but its first ``left`` lanes."""
    if value.lanes == 1:
        return value
    past = left.below(value.lanes).select(left.like(-1) << left, 0)
    return past.flags(value.lanes).select(0, value)

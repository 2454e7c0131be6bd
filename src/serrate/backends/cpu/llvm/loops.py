"""Rendering the loop IR as LLVM IR. The kernel's arguments are the loop's, in the same order."""

from __future__ import annotations

from collections.abc import Callable

from serrate.backends.cpu.llvm import maps
from serrate.backends.cpu.llvm.emitter import VECTOR_LOOP, Function, Memory, Value, Variable, module
from serrate.backends.cpu.llvm.frame import Status, StepFunction
from serrate.compiler.loop import Instruction, Length, Loop, varying
from serrate.ir.functions import BOOL, INDEX, DType

_CONTIGUOUS = frozenset({"load", "load_next", "store"})
_SINKS = frozenset({"store", "require", "total", "bin"})


def render_loop(loop: Loop) -> str:
    """Return an LLVM module whose entry point runs a loop."""
    renderer = _Renderer(loop)
    inner = renderer.inner
    renderer.render(lambda place: place not in renderer.in_loop, inner.lift(0))
    if loop.length is not None:
        length = renderer.passed(_positions(renderer.entry, loop, loop.length))
        with inner.count(0, length, hint=VECTOR_LOOP) as position:
            renderer.render(renderer.in_loop.__contains__, position)
    for total, place in renderer.sums.values():
        place[0] = total.value
    inner.leave(renderer.holds.value.select(Status.DONE, Status.CHECK_FAILED))
    renderer.entry.leave(renderer.entry.call(f"@{inner.name}", INDEX, renderer.arguments))
    return module(renderer.entry, inner)


def _positions(entry: StepFunction, loop: Loop, length: Length) -> Value:
    """Return the loop's length, cut to that of the shortest buffer that it loads or stores."""
    count = entry.scalar(length.argument)
    for op, _, _, number in loop.body:
        if op in _CONTIGUOUS:
            count = count.at_most(entry.length(number) - (op == "load_next"))
    return count


class _Renderer:
    """Writes a loop as two functions: ``entry`` unpacks the frame, and ``inner`` does the work.

    The inner function's pointers are declared not to alias, which lets LLVM vectorise it.

    Attributes:
        in_loop: The places of the instructions that run at every position. The rest run before.
        sums: For each sink with a single sum, the register that holds it, and its place in memory.
    """

    def __init__(self, loop: Loop) -> None:
        self.entry, self.inner = StepFunction(), Function("loop")
        self.arguments: list[Value] = []
        self.holds = Variable(self.inner.lift(True, BOOL))
        self.sums: dict[int, tuple[Variable, Memory]] = {}
        self._body, self._varying = loop.body, varying(loop.body)
        sinks = {k for k, x in enumerate(loop.body) if x.op in _SINKS}
        self.in_loop = set() if loop.length is None else self._varying | sinks
        self._values: dict[int, Value] = {}
        self._buffers: dict[int, Memory] = {}
        self._spares: dict[int, Memory] = {}
        self._tables: dict[int, Memory] = {}

    def passed(self, value: Value) -> Value:
        """Return a value of the entry function as the inner function sees it."""
        self.arguments.append(value)
        return self.inner.parameter(value.dtype)

    def render(self, is_wanted: Callable[[int], bool], position: Value) -> None:
        """Add some of the instructions."""
        for place, instruction in enumerate(self._body):
            if is_wanted(place):
                operands = [self._values[operand] for operand in instruction.operands]
                self._values[place] = self._render(place, instruction, operands, position)
            elif place not in self._values:
                self._begin_sum(place, instruction)

    def _begin_sum(self, place: int, instruction: Instruction) -> None:
        op, dtype, places, detail = instruction
        if op == "total":
            self.sums[place] = Variable(self.inner.lift(0, dtype)), self._buffer(detail, dtype)
        elif op == "bin":
            self._spares[place] = Variable(self.inner.lift(0, dtype)).memory
            if places[0] not in self._varying:
                only = self._bin(place, instruction)
                self.sums[place] = Variable(only[0]), only

    def _render(
        self, place: int, instruction: Instruction, operands: list[Value], position: Value
    ) -> Value:
        op, dtype, _, detail = instruction
        match op:
            case "position":
                return position
            case "literal":
                return self.inner.lift(detail, dtype)
            case "scalar":
                return self.passed(self.entry.scalar(detail, dtype))
            case "length":
                return self.passed(self.entry.scalar(detail.argument).at_least(0))
            case "load":
                return self._buffer(detail, dtype)[position]
            case "load_next":
                return self._buffer(detail, dtype)[position + 1]
            case "inside":
                return operands[0].below(operands[1])
            case "gather":
                index, inside, fill = operands
                return inside.select(self._table(detail, dtype)[inside.select(index, 0)], fill)
            case "map":
                return maps.apply(detail, operands, dtype)
            case "store":
                self._buffer(detail, dtype)[position] = operands[0]
            case "require":
                self.holds.value &= operands[0]
            case "total" | "bin" if place in self.sums:
                self.sums[place][0].value += maps.cast(operands[-1], dtype)
            case "bin":
                self._bin(place, instruction)[0] += maps.cast(operands[-1], dtype)
            case _:
                raise AssertionError(f"a CPU's loops have no {op}")
        return operands[0]

    def _bin(self, place: int, instruction: Instruction) -> Memory:
        """Return the sum that a weight goes to: its bin, or else one that nobody reads."""
        _, dtype, (index, inside, _), bins = instruction
        chosen = self._buffer(bins.argument, dtype) + self._values[index]
        return chosen.where(self._values[inside], self._spares[place])

    def _buffer(self, number: int, dtype: DType) -> Memory:
        if number not in self._buffers:
            self._buffers[number] = Memory(self.passed(self.entry.data(number).pointer), dtype)
        return self._buffers[number]

    def _table(self, number: int, dtype: DType) -> Memory:
        if number not in self._tables:
            # A gather reads item zero in place of a bad index, so even no items need one.
            spare = Memory(self.entry.arguments.pointer, dtype)
            table = self.entry.data(number, dtype).where(self.entry.length(number) > 0, spare)
            self._tables[number] = Memory(self.passed(table.pointer), dtype)
        return self._tables[number]

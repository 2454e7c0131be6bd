"""Rendering the loop IR. A step's arguments are the loop's own, then its length."""

from __future__ import annotations

from serrate.backends.cpu.llvm import maps
from serrate.backends.cpu.llvm.emitter import VECTOR_LOOP, Function, Memory, Value, Variable, module
from serrate.backends.cpu.llvm.frame import Status, StepFunction
from serrate.compiler.loop import Instruction, Loop
from serrate.ir.functions import BOOL, INDEX

_CONTIGUOUS = frozenset({"load", "load_next", "store"})


def render_loop(loop: Loop) -> str:
    """Return a module whose step runs a loop."""
    renderer = _Renderer(loop)
    inner = renderer.inner
    if loop.scalar:
        renderer.body(inner.lift(0))
    else:
        length = renderer.passed(_length(renderer.step, loop))
        with inner.count(0, length, hint=VECTOR_LOOP) as position:
            renderer.body(position)
    inner.leave(renderer.holds.value.select(Status.DONE, Status.CHECK_FAILED))
    renderer.step.leave(renderer.step.call(f"@{inner.name}", INDEX, renderer.arguments))
    return module(renderer.step, inner)


def _length(step: StepFunction, loop: Loop) -> Value:
    """Return the loop's length, which no buffer that it walks is allowed to fall short of."""
    length = step.scalar(loop.argument_count)
    for op, _, _, number in loop.body:
        if op in _CONTIGUOUS:
            length = length.at_most(step.length(number) - (op == "load_next"))
    return length


class _Renderer:
    """The step unpacks the frame for an inner function, whose pointers are known not to alias."""

    def __init__(self, loop: Loop) -> None:
        self.step, self.inner = StepFunction(), Function("loop")
        self.arguments: list[Value] = []
        self.holds = Variable(self.inner.lift(True, BOOL))
        self._loop = loop
        self._scalars: dict[int, Value] = {}
        self._buffers: dict[int, Memory] = {}
        self._tables: dict[int, Memory] = {}
        for op, dtype, _, number in loop.body:
            if op == "scalar":
                self._scalars[number] = self.passed(self.step.scalar(number, dtype))
            elif op == "gather" and number not in self._tables:
                # A gather reads item zero in place of a bad index, so even no items need one.
                length = self.step.length(number)
                spare = Memory(self.step.arguments.pointer, dtype)
                table = self.step.data(number, dtype).where(length > 0, spare)
                self._tables[number] = Memory(self.passed(table.pointer), dtype)
            elif op == "length":
                self._scalars[number] = self.passed(self.step.length(number))
            elif op in _CONTIGUOUS and number not in self._buffers:
                pointer = self.passed(self.step.data(number).pointer)
                self._buffers[number] = Memory(pointer, dtype)

    def passed(self, value: Value) -> Value:
        """Return a value of the step as the inner function sees it."""
        self.arguments.append(value)
        return self.inner.parameter(value.dtype)

    def body(self, position: Value) -> None:
        values: list[Value] = []
        for instruction in self._loop.body:
            operands = [values[place] for place in instruction.operands]
            values.append(self._render(instruction, operands, position))

    def _render(self, instruction: Instruction, operands: list[Value], position: Value) -> Value:
        op, dtype, _, detail = instruction
        match op:
            case "position":
                return position
            case "literal":
                return self.inner.lift(detail, dtype)
            case "scalar" | "length":
                return self._scalars[detail]
            case "load":
                return self._buffers[detail][position]
            case "load_next":
                return self._buffers[detail][position + 1]
            case "gather":
                table, (index, fill, length) = self._tables[detail], operands
                inside = index.below(length)
                return inside.select(table[inside.select(index, 0)], fill)
            case "map":
                return maps.apply(detail, operands, dtype)
            case "store":
                self._buffers[detail][position] = operands[0]
            case "require":
                self.holds.value &= operands[0]
        return operands[0]

"""Writing LLVM IR as text, with typed values, variables and structured control flow.

Kernels are written as Python that looks like the code it generates. Each operator, index and
``with`` block adds instructions to a `Function`, and computes nothing itself::

    total = Variable(code.lift(0))
    with code.count(0, length) as i:
        total.value += values[i]
"""

from __future__ import annotations

import functools
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from serrate.ir.functions import BOOL, INDEX, DType

BYTE: DType = np.dtype(np.uint8)
POINTER: DType = np.dtype(object)

Operand: TypeAlias = "Value | int | float"

VECTOR_LOOP, PLAIN_LOOP = "!1", "!2"
_METADATA = """
!0 = !{}
!3 = !{!"llvm.loop.unroll.disable"}
!4 = !{!"llvm.loop.interleave.count", i32 1}
!5 = !{!"llvm.loop.vectorize.width", i32 1}
!1 = distinct !{!1, !3, !4}
!2 = distinct !{!2, !3, !4, !5}
"""


@functools.cache
def type_of(dtype: DType, lanes: int = 1) -> str:
    """Return the LLVM type of a value in a register."""
    if lanes > 1:
        return f"<{lanes} x {type_of(dtype)}>"
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return {"b": "i1", "O": "ptr"}.get(dtype.kind) or f"i{8 * dtype.itemsize}"


def _operator(signed: str, unsigned: str, floating: str = "") -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        opcode = {"i": signed, "f": floating}.get(self.dtype.kind, unsigned)
        dtype = BOOL if "cmp" in opcode else self.dtype
        return self.code.emit(dtype, f"{opcode} {self}, {self.like(other).name}", self.lanes)

    return method


@dataclass(eq=False, slots=True)
class Value:
    """A register or a constant. Its operators are the machine's, chosen by its dtype.

    With several ``lanes`` it is a vector, and everything is done to each lane.
    """

    code: Function
    dtype: DType
    name: str
    lanes: int = 1

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def type(self) -> str:
        """The LLVM type."""
        return type_of(self.dtype, self.lanes)

    @property
    def suffix(self) -> str:
        """The type as the name of an intrinsic spells it."""
        vector = f"v{self.lanes}" if self.lanes > 1 else ""
        return f"{vector}{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"

    def like(self, number: Operand, dtype: DType | None = None) -> Value:
        """Return a Python number as a constant with these lanes, and by default this dtype."""
        return self.code.lift(number, self.dtype if dtype is None else dtype, self.lanes)

    __add__ = _operator("add", "add", "fadd")
    __sub__ = _operator("sub", "sub", "fsub")
    __mul__ = _operator("mul", "mul", "fmul")
    __truediv__ = _operator("sdiv", "udiv", "fdiv")
    __mod__ = _operator("srem", "urem", "frem")
    __and__ = _operator("and", "and")
    __or__ = _operator("or", "or")
    __xor__ = _operator("xor", "xor")
    __lshift__ = _operator("shl", "shl")
    __rshift__ = _operator("ashr", "lshr")
    __lt__ = _operator("icmp slt", "icmp ult", "fcmp olt")
    __le__ = _operator("icmp sle", "icmp ule", "fcmp ole")
    __gt__ = _operator("icmp sgt", "icmp ugt", "fcmp ogt")
    __ge__ = _operator("icmp sge", "icmp uge", "fcmp oge")
    equals = _operator("icmp eq", "icmp eq", "fcmp oeq")
    differs = _operator("icmp ne", "icmp ne", "fcmp une")
    below = _operator("icmp ult", "icmp ult")
    """Whether an index lies in ``0..length``: unsigned, a negative one is huge."""

    def __invert__(self) -> Value:
        return self ^ -1

    def convert(self, opcode: str, dtype: DType) -> Value:
        """Apply one of LLVM's conversions."""
        return self.code.emit(dtype, f"{opcode} {self} to {type_of(dtype, self.lanes)}", self.lanes)

    def select(self, chosen: Operand, other: Operand) -> Value:
        """Return one of two values by this condition, without a branch where the CPU can."""
        dtype = next((x.dtype for x in (chosen, other) if isinstance(x, Value)), INDEX)
        text = f"select {self}, {self.like(chosen, dtype)}, {self.like(other, dtype)}"
        return self.code.emit(dtype, f"{text}, !unpredictable !0", self.lanes)

    def at_most(self, limit: Operand) -> Value:
        """Return the smaller of two integers."""
        return (self < limit).select(self, limit)

    def at_least(self, limit: Operand) -> Value:
        """Return the larger of two integers."""
        return (self > limit).select(self, limit)

    def intrinsic(self, name: str, *others: Value) -> Value:
        """Call an LLVM intrinsic whose result is of this value's type."""
        name = f"{name}.{self.suffix}"
        return self.code.intrinsic(name, self.dtype, self, *others, lanes=self.lanes)

    def spread(self, lanes: int) -> Value:
        """Return a single value in each of some lanes."""
        if lanes == 1:
            return self
        text = f"insertelement {type_of(self.dtype, lanes)} poison, {self}, i32 0"
        return self.code.emit(self.dtype, text, lanes).shuffled([0] * lanes)

    def shuffled(self, lanes: Sequence[int]) -> Value:
        """Return a vector of some of this one's lanes."""
        order = ", ".join(f"i32 {lane}" for lane in lanes)
        text = f"shufflevector {self}, {self.type} poison, <{len(lanes)} x i32> <{order}>"
        return self.code.emit(self.dtype, text, len(lanes))

    def lane(self, number: int) -> Value:
        """Return the value in one lane."""
        if self.lanes == 1:
            return self
        return self.code.emit(self.dtype, f"extractelement {self}, i32 {number}")

    def summed(self) -> Value:
        """Return the sum of a vector's integers."""
        return self.code.intrinsic(f"vector.reduce.add.{self.suffix}", self.dtype, self)

    def flags(self, lanes: int) -> Value:
        """Return the low bits of an int64 as boolean lanes. It is the inverse of `bits`."""
        packed = self.code.emit(INDEX, f"trunc {self} to i{lanes}") if lanes < 64 else self
        return self.code.emit(BOOL, f"bitcast i{lanes} {packed.name} to <{lanes} x i1>", lanes)

    def bits(self) -> Value:
        """Return boolean lanes as the low bits of an int64, the first one lowest."""
        packed = self.code.emit(INDEX, f"bitcast {self} to i{self.lanes}")
        text = f"zext i{self.lanes} {packed.name} to i64"
        return packed if self.lanes == 64 else self.code.emit(INDEX, text)


@dataclass(slots=True)
class Memory:
    """Items of one dtype behind a pointer. Booleans are bytes here, and bits in registers."""

    pointer: Value
    dtype: DType

    @property
    def _stored(self) -> DType:
        return BYTE if self.dtype == BOOL else self.dtype

    def __add__(self, offset: Operand) -> Memory:
        code = self.pointer.code
        text = f"getelementptr {type_of(self._stored)}, {self.pointer}, {code.lift(offset)}"
        return Memory(code.emit(POINTER, text), self.dtype)

    def __getitem__(self, index: Operand) -> Value:
        return (self + index).load()

    def __setitem__(self, index: Operand, value: Operand) -> None:
        """Store a value, or a vector's lanes from this index on."""
        value = self.pointer.code.lift(value, self.dtype)
        if self.dtype == BOOL:
            value = value.convert("zext", BYTE)
        self.pointer.code.line(f"store {value}, {(self + index).pointer}, align 1")

    def load(self, lanes: int = 1) -> Value:
        """Return the first item, or the first few as a vector."""
        text = f"load {type_of(self._stored, lanes)}, {self.pointer}, align 1"
        return self._in_register(self.pointer.code.emit(self._stored, text, lanes))

    def window(self, count: Value, fill: Value) -> Value:
        """Return as many items as ``fill`` has lanes, reading only the first ``count`` of them."""
        code, lanes = self.pointer.code, fill.lanes
        wanted = code.lane_numbers(lanes) < count.spread(lanes)
        stored = fill.convert("zext", BYTE) if self.dtype == BOOL else fill
        arguments = (self.pointer, code.lift(1, np.dtype(np.int32)), wanted, stored)
        name = f"masked.load.{stored.suffix}.p0"
        return self._in_register(code.intrinsic(name, self._stored, *arguments, lanes=lanes))

    def gather(self, positions: Sequence[Value]) -> Value:
        """Return a lane for each position. Gather instructions are slower than single loads."""
        code, lanes, stored = self.pointer.code, len(positions), Memory(self.pointer, self._stored)
        if lanes == 1:
            return self[positions[0]]
        items = Value(code, self._stored, "poison", lanes)
        for lane, position in enumerate(positions):
            text = f"insertelement {items}, {stored[position]}, i32 {lane}"
            items = code.emit(self._stored, text, lanes)
        return self._in_register(items)

    def _in_register(self, stored: Value) -> Value:
        return stored.differs(0) if self.dtype == BOOL else stored

    def where(self, condition: Value, other: Memory) -> Memory:
        """Return this memory if a condition holds, else the other: a guard with no branch."""
        return Memory(condition.select(self.pointer, other.pointer), self.dtype)

    def copy_from(self, source: Memory, count: Value) -> None:
        """Copy items from memory that does not overlap this."""
        code, size = self.pointer.code, count * self.dtype.itemsize
        arguments = (self.pointer, source.pointer, size, code.lift(0, BOOL))
        code.intrinsic("memcpy.p0.p0.i64", None, *arguments)


class Variable:
    """A value that can be reassigned. LLVM turns it into registers."""

    def __init__(self, initial: Value) -> None:
        self.memory = initial.code.local(initial.dtype, lanes=initial.lanes)
        self._lanes = initial.lanes
        self.value = initial

    @property
    def value(self) -> Value:
        return self.memory.load(self._lanes)

    @value.setter
    def value(self, value: Value) -> None:
        self.memory[0] = value


class Function:
    """A function under construction. It returns an int64."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.parameters: list[Value] = []
        self._locals: list[str] = []
        self._lines: list[str] = []
        self._declarations: dict[str, None] = {}
        self._count = 0

    def _fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    def parameter(self, dtype: DType) -> Value:
        """Add a parameter."""
        self.parameters.append(Value(self, dtype, f"%{self._fresh()}"))
        return self.parameters[-1]

    def lift(self, value: Any, dtype: DType = INDEX, lanes: int = 1) -> Value:
        """Return a Python number as a constant. A value is returned as it is."""
        if isinstance(value, Value):
            return value
        if lanes > 1:
            return Value(self, dtype, f"splat ({self.lift(value, dtype)})", lanes)
        if dtype.kind == "f":
            return Value(self, dtype, "0x" + struct.pack(">d", dtype.type(value)).hex())
        return Value(self, dtype, str(bool(value)).lower() if dtype == BOOL else str(int(value)))

    def line(self, text: str) -> None:
        """Add an instruction that has no result."""
        self._lines.append(text)

    def emit(self, dtype: DType, text: str, lanes: int = 1) -> Value:
        """Add an instruction, and return its result."""
        value = Value(self, dtype, f"%{self._fresh()}", lanes)
        self.line(f"{value.name} = {text}")
        return value

    def lane_numbers(self, lanes: int) -> Value:
        """Return the vector 0, 1, 2 ..."""
        return Value(self, INDEX, f"<{', '.join(f'i64 {k}' for k in range(lanes))}>", lanes)

    def local(self, dtype: DType, count: int = 1, lanes: int = 1) -> Memory:
        """Return room on the stack."""
        pointer = Value(self, POINTER, f"%{self._fresh()}")
        stored = type_of(BYTE if dtype == BOOL else dtype, lanes)
        self._locals.append(f"{pointer.name} = alloca {stored}, i32 {count}")
        return Memory(pointer, dtype)

    def table(self, content: bytes) -> Memory:
        """Return read-only bytes that are part of the module."""
        name, escaped = f"@{self._fresh()}", "".join(f"\\{byte:02x}" for byte in content)
        self._declarations[f'{name} = private constant [{len(content)} x i8] c"{escaped}"'] = None
        return Memory(Value(self, POINTER, name), BYTE)

    def call(
        self, target: str, dtype: DType | None, arguments: Sequence[Value], lanes: int = 1
    ) -> Value:
        """Call a function. One that returns nothing gives zero."""
        text = f"{target}({', '.join(map(str, arguments))})"
        if dtype is not None:
            return self.emit(dtype, f"call {type_of(dtype, lanes)} {text}", lanes)
        self.line(f"call void {text}")
        return self.lift(0)

    def intrinsic(self, name: str, dtype: DType | None, *arguments: Value, lanes: int = 1) -> Value:
        """Declare and call an LLVM intrinsic."""
        result = "void" if dtype is None else type_of(dtype, lanes)
        types = ", ".join(argument.type for argument in arguments)
        self._declarations[f"declare {result} @llvm.{name}({types})"] = None
        return self.call(f"@llvm.{name}", dtype, arguments, lanes)

    def leave(self, status: Operand) -> None:
        """Return from the function."""
        self.line(f"ret {self.lift(status)}\n{self._fresh()}:")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Run a block if a condition holds."""
        then, after = self._fresh(), self._fresh()
        self.line(f"br {condition}, label %{then}, label %{after}\n{then}:")
        yield
        self.line(f"br label %{after}\n{after}:")

    @contextmanager
    def repeat(self, condition: Callable[[], Value], hint: str = PLAIN_LOOP) -> Iterator[None]:
        """Run a block while a condition holds."""
        test, body, after = self._fresh(), self._fresh(), self._fresh()
        self.line(f"br label %{test}\n{test}:")
        self.line(f"br {condition()}, label %{body}, label %{after}\n{body}:")
        yield
        self.line(f"br label %{test}, !llvm.loop {hint}\n{after}:")

    @contextmanager
    def count(
        self, start: Operand, stop: Operand, step: Operand = 1, hint: str = PLAIN_LOOP
    ) -> Iterator[Value]:
        """Run a block for each integer of a range."""
        counter = Variable(self.lift(start))
        with self.repeat(lambda: counter.value < stop, hint):
            position = counter.value
            yield position
            counter.value = position + step

    def module(self) -> str:
        """Return a module with this function, which gives zero if it runs to its end."""
        head = f"define i64 @{self.name}({', '.join(map(str, self.parameters))}) nounwind {{"
        body = [*self._locals, *self._lines, "ret i64 0\n}"]
        return "\n".join([*self._declarations, head, *body, _METADATA])


def needs_vectorising(text: str) -> bool:
    """Return whether a module has a loop that is left for LLVM to vectorise."""
    return f"!llvm.loop {VECTOR_LOOP}" in text

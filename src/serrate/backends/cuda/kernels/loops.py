"""Rendering the loop IR as CUDA C.

Each block of threads takes one stretch of the positions, and each thread one position at a time.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence

from serrate.backends.cuda.kernels.kernel import Kernel, Kind, Writer, type_of
from serrate.compiler.loop import InnerLoop, Instruction, Loop, varying
from serrate.ir.functions import DType, identity, sum_dtype

_SHORT_IN_ORDER = 128
"""The longest list of floats that one thread adds or multiplies, in order, as the CPU does."""
_SHORT = 32
"""The longest list that one thread reduces when order does not matter. A warp shares the rest."""

_SINKS = frozenset({"store", "require", "total", "running_sum", "emit", "bin"})


@functools.lru_cache(maxsize=4096)
def render_loop(loop: Loop, on_device: tuple[bool, ...]) -> Kernel:
    """Return the kernel that runs a loop. ``on_device`` is as for a `Writer`."""
    return _Renderer(loop, Writer(on_device)).kernel()


class _Renderer:
    """Builds three parts: what a block does before its positions, at each, and afterwards."""

    def __init__(self, loop: Loop, writer: Writer) -> None:
        self._loop, self._writer, self._varying = loop, writer, varying(loop.body)
        self._before: list[str] = []
        self._after: list[str] = []
        self._scans = self._private_bins = 0

    def kernel(self) -> Kernel:
        body, length = self._loop
        # The lanes of a warp share inner loops, so those past the end must take part in them too.
        shared = 1 + max((k for k, x in enumerate(body) if x.op == "reduced"), default=-1)
        by_all: list[str] = []
        by_active: list[str] = []
        for place, instruction in enumerate(body):
            if instruction.op in _SINKS:
                by_active += self._sink(place, instruction)
            elif place not in self._varying:
                self._before.append(self._definition(f"v{place}", instruction))
            elif instruction.op == "lists":
                by_all += self._inner_loop(place, instruction)
            else:
                lines = by_all if place < shared else by_active
                lines.append(self._definition(f"v{place}", instruction))

        count = "1" if length is None else self._writer.length(length)
        turn = f"take_turn((u64*){self._writer.word(Kind.TURNS)})" if self._scans else "blockIdx.x"
        start = [f"const i64 turn = {turn};", f"const Span stretch = stretch_of(turn, {count});"]
        if size := self._private_bins:
            start += [f"__shared__ u64 bins[{size}];", f"clear_bins(bins, {size});"]
        if shared:
            head = "PLAIN_LOOP(i64 first = stretch.start; first < stretch.stop; first += BLOCK)"
            here = "const i64 i = first + place_in_block(stretch);"
            loop = _block(head, [here, *by_all, *_block("if (i < stretch.stop)", by_active)])
        else:
            loop = _block("FOR_EACH(i, stretch)", by_active)
        return self._writer.kernel(
            "loop", [*start, *self._before, *loop, *self._after], self._scans
        )

    def _definition(self, name: str, instruction: Instruction, lists: int | None = None) -> str:
        """Return the statement that gives a value, in the loop or in the inner loop ``lists``."""
        prefix = "v" if lists is None else f"w{lists}_"
        operands = [f"{prefix}{place}" for place in instruction.operands]
        expression = self._expression(name, instruction, operands, lists)
        return f"const {type_of(instruction.dtype)} {name} = {expression};"

    def _expression(
        self, name: str, instruction: Instruction, operands: list[str], lists: int | None
    ) -> str:
        op, dtype, places, detail = instruction
        item, writer, position = type_of(dtype), self._writer, "i" if lists is None else "j"
        match op:
            case "position":
                return position
            case "literal":
                return f"({item}){detail % 2**64}ULL"
            case "scalar":
                return writer.scalar(detail, item)
            case "length":
                return writer.length(detail)
            case "load":
                return f"{writer.pointer(detail, item)}[{position}]"
            case "load_next":
                return f"{writer.pointer(detail, item)}[{position} + 1]"
            case "inside":
                return f"inside({', '.join(operands)})"
            case "gather":
                index, inside, fill = operands
                return f"{inside} ? {writer.pointer(detail, item)}[{index}] : {fill}"
            case "segment":
                self._before.append(f"i64 last_{name} = -1;")
                offsets = writer.pointer(detail, "i64")
                return f"segment_of({offsets}, {operands[1]}, {operands[0]}, last_{name})"
            case "search":
                table = writer.pointer(detail.argument, f"decltype({operands[0]})")
                is_right = int(detail.side == "right")
                return f"search<{is_right}>({table}, {operands[1]}, {operands[0]})"
            case "list":
                return f"lists{lists}.position"
            case "reduced":
                return (
                    f"R{places[0]}_{detail}::result(kept{places[0]}_{detail}, lists{places[0]}.own)"
                )
            case "map" if detail in ("cast", "bitcast"):
                return f"{detail}<{item}>({operands[0]})"
            case "map":
                return f"map_{detail}({', '.join(operands)})"
        raise AssertionError(f"{op} is not an operation of the loop IR")

    def _inner_loop(self, place: int, instruction: Instruction) -> Iterator[str]:
        inner: InnerLoop = instruction.detail
        lists, is_ordered = f"lists{place}", False
        starts, merges, keeps = [], [], []
        for number, (reducer, value) in enumerate(inner.reducers):
            own, dtype = f"{place}_{number}", inner.body[value].dtype
            policy, start = _reducer(reducer, dtype)
            is_ordered |= reducer in ("sum", "prod") and dtype.kind == "f"
            yield f"typedef {policy} R{own};"
            yield f"State<R{own}::Value> kept{own};"
            starts.append(f"State<R{own}::Value> state{own} = {{{start}, NOWHERE}};")
            item = f"R{own}::item(w{place}_{value}, j, {lists}.list)"
            merges.append(f"state{own} = R{own}::merge(state{own}, {item});")
            keeps.append(f"{lists}.keep<R{own}>(kept{own}, state{own});")
        own_list = f"span_within({', '.join(f'v{k}' for k in instruction.operands)})"
        short = _SHORT_IN_ORDER if is_ordered else _SHORT
        yield f"Lists {lists}(i < stretch.stop ? {own_list} : Span{{0, 0}}, i, {short});"
        values = [self._definition(f"w{place}_{k}", x, place) for k, x in enumerate(inner.body)]
        head = f"PLAIN_LOOP(i64 j = {lists}.first(); j < {lists}.list.stop; j += {lists}.step())"
        yield from _block("do", [*starts, *_block(head, [*values, *merges]), *keeps])
        yield f"while ({lists}.next());"

    def _sink(self, place: int, instruction: Instruction) -> list[str]:
        op, dtype, places, detail = instruction
        value, writer = f"v{places[-1]}", self._writer
        match op:
            case "store":
                return [f"{writer.pointer(detail, type_of(dtype))}[i] = {value};"]
            case "require":
                return [f"if (!{value}) fail(status);"]
            case "total":
                self._after.append(f"add_total({writer.pointer(detail, 'u64')}, sum{place});")
                return [self._summed(place, "u64", value)]
            case "running_sum":
                out = writer.pointer(detail, "u64")
                self._after.append(f"finish_running_sum({out}, {self._scan(place)});")
                return [f"{out}[i + 1] = (u64){value};", self._summed(place, "u64", value)]
            case "emit":
                room = writer.word(Kind.CAPACITY, detail.argument)
                out = f"{{{writer.pointer(detail.argument, 'i64')}, {room}}}"
                mask = writer.pointer(detail.mask, "bool")
                self._after.append(f"finish_emit({out}, {mask}, {self._scan(place)});")
                return [self._summed(place, "u64", value)]
        return [self._bin(place, instruction)]

    def _bin(self, place: int, instruction: Instruction) -> str:
        index, inside, weight = (f"v{k}" for k in instruction.operands)
        (argument, private), item = instruction.detail, _sum_type(instruction.dtype)
        bins = self._writer.pointer(argument, item)
        if instruction.operands[0] not in self._varying:
            self._after.append(f"add_total({bins} + {index}, sum{place}, {inside});")
            return self._summed(place, item, weight)
        if not private:
            return f"if ({inside}) atomicAdd({bins} + {index}, ({item}){weight});"
        kept, addend, factor = item, f"({item}){weight}", f"({item})1"
        if instruction.operands[-1] not in self._varying:
            kept, addend, factor = "u32", "1u", addend
        own = f"({kept}*)(bins + {self._private_bins})"
        self._private_bins += private
        self._after.append(f"add_bins({bins}, {own}, {private}, {factor});")
        return f"if ({inside}) atomicAdd({own} + {index}, {addend});"

    def _summed(self, place: int, item: str, value: str) -> str:
        """Return the statement that adds a value to a sum that each thread keeps."""
        self._before.append(f"{item} sum{place} = 0;")
        return f"sum{place} += ({item}){value};"

    def _scan(self, place: int) -> str:
        """Return the last arguments of a function that finishes a running sum."""
        posts = f"(u64*){self._writer.word(Kind.TURNS)} + 1 + {2 * self._scans} * gridDim.x"
        self._scans += 1
        return f"stretch, {posts}, turn, sum{place}"


def _reducer(reducer: str, dtype: DType) -> tuple[str, str]:
    """Return the class in lists.cuh for a reducer, and the value that it starts from."""
    if reducer in ("sum", "prod"):
        item, dtype = _sum_type(dtype), sum_dtype(dtype)
        policy = f"Arithmetic<{item}, {int(reducer == 'prod')}>"
    else:
        item, family = type_of(dtype), "PositionOfBest" if reducer.startswith("arg") else "Best"
        policy = f"{family}<{item}, {int(reducer.endswith('max'))}>"
    bits = int.from_bytes(identity(reducer, dtype).tobytes(), "little")
    return policy, f"bitcast<{item}>({bits}ULL)"


def _sum_type(dtype: DType) -> str:
    return "f64" if dtype.kind == "f" else "u64"


def _block(head: str, statements: Iterable[str]) -> Sequence[str]:
    return [f"{head} {{", *(f"  {statement}" for statement in statements), "}"]

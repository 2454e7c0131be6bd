"""Turning the steps of a schedule into launches: kernels, each with its list of arguments."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from serrate.backends.cuda.kernels.kernel import Kernel, Writer, type_of
from serrate.backends.cuda.kernels.loops import render_loop
from serrate.backends.cuda.kernels.routines import ROUTINES, Call, Scratch
from serrate.backends.cuda.support import IN_LOOPS
from serrate.compiler.loop import Length
from serrate.compiler.schedule import Step
from serrate.compiler.target import Extent, Target
from serrate.ir.node import Node
from serrate.ir.primitives.leaves import LEAVES

Subject: TypeAlias = Node | Scratch
"""Something that takes memory, or that the host passes by value."""

TARGET = Target(
    inlines=lambda node: node.op in IN_LOOPS,
    sinks=lambda _: True,
    largest_loop=440,  # A loop names no more than this, so its words fit in a kernel's parameter.
    siblings=True,
    recomputes=True,
    private_bins=4096,  # 32 KiB of the 48 that every block can have.
)


class Launch(NamedTuple):
    """A kernel and its arguments.

    Attributes:
        length: How many positions it has, or None for one.
        inner: The lengths that its inner loops go through.
        above: It is needed only if its length may be more than this.
        writes: What it is the first to write.
    """

    kernel: Kernel
    arguments: Sequence[Subject]
    length: Extent | None
    inner: Sequence[Extent]
    writes: Sequence[Subject]
    node: Node
    above: int = -1


def launches_of(step: Step) -> Iterator[Launch]:
    """Yield the launches that do a step."""
    node = step.nodes[-1]
    if step.loop is None:
        written: set[Subject] = set(step.reads)
        for call in ROUTINES[node.op](node, *step.reads):
            launch = _routine(call, node)
            new = [x for x in call.arguments if not isinstance(x, int) and x not in written]
            written.update(new)
            yield launch._replace(writes=new)
        return
    arguments = (*step.writes, *step.reads)
    kernel = render_loop(step.loop, tuple(map(_is_device_scalar, arguments)))
    length = None if step.length is None else TARGET.extent(step.length)
    inner = [extent_of(each.args[0]) for each in step.nodes if each.op == "reduce"]
    yield Launch(kernel, arguments, length, inner, step.writes, node)


def extent_of(buffer: Subject) -> Extent:
    """Return a buffer's length, in terms of a scalar that is in memory."""
    assert buffer.length is not None
    return TARGET.extent(buffer.length)


def _routine(call: Call, node: Node) -> Launch:
    subjects = [each for each in call.arguments if not isinstance(each, int)]
    lengths = [extent_of(each).scalar for each in subjects if each.length is not None]
    # Numbered by their places in the call, so that the code does not depend on which are equal.
    arguments = [*subjects, *lengths]
    writer = Writer([*map(_is_device_scalar, arguments)])
    places, length_places = iter(range(len(subjects))), iter(range(len(subjects), len(arguments)))

    def passed(argument: Subject | int) -> str:
        if isinstance(argument, int):
            return writer.number(argument)
        if argument.length is None:
            return writer.pointer(next(places), "u64")
        length = writer.length(Length(next(length_places), extent_of(argument).extra))
        return f"{{{writer.pointer(next(places), type_of(argument.dtype))}, {length}}}"

    statement = f"{call.function}({', '.join(map(passed, call.arguments))});"
    kernel = writer.kernel(call.function.partition("<")[0], [statement])
    return Launch(kernel, arguments, extent_of(call.over), (), (), node, call.above)


def _is_device_scalar(subject: Subject) -> bool:
    is_given = isinstance(subject, Node) and subject.op in LEAVES
    return subject.length is None and not is_given

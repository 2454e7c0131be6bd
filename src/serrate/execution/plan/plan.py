"""The description of a computation as a series of phases, which the planner produces.

A task sees only its own partition, so a program that looks across partitions has to run in several
phases. A `Stage` reads a source, with one task for each partition. A `Finish` is a single task that
works on the results of earlier phases. For example:

    x - sum(x)         a stage adds up x; a second stage reads x again and subtracts the sum
    sum(x) / sum(y)    one stage adds up both; a finish divides them

Every value that a phase produces has a *number*, by which later phases ask for it. A plan refers to
each source by a *slot*, which is a position in a separate list, and to each of the user's
parameters by a key. It holds neither, so one plan serves any data of the right type.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from serrate.execution.source import ROWS
from serrate.ir import build
from serrate.ir.exchange import Exchange
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey
from serrate.layouts.coded import ReadCodes


@dataclass(frozen=True)
class Earlier:
    """The key of a parameter whose value comes from an earlier phase.

    Each phase counts these from zero, so that phases that do the same work have the same program.
    """

    position: int


class Fold(NamedTuple):
    """Outputs of a stage that are concatenated over all tiles, then given to any ``combine``."""

    positions: tuple[int, ...]
    """Which of the stage's outputs these are."""
    combine: Program | None
    buffers: tuple[int, ...]
    """The number of each result."""
    lengths: tuple[int, ...]
    """The number of each result's length."""
    drain: Opaque | None = None
    """What takes each partition's outputs, and gives buffers to concatenate in their place."""
    is_kept: bool = False
    """Whether the outputs stay in their partition, for a `Replay`. The result is then one buffer,
    with a checksum for each partition."""


class Replay(NamedTuple):
    """Results of a user's function that a stage takes from the same partition of an earlier one."""

    phase: int
    fold: int
    """Which of that phase's folds keeps them."""
    buffers: tuple[tuple[Earlier, Earlier], ...]
    """The parameters that take each result, and its length."""
    start: Earlier
    """The parameter that says how many items earlier tiles have used."""
    checksums: Earlier
    """The parameter that takes the fold's result."""


@dataclass(frozen=True, eq=False)
class Phase:
    """A stage or a finish.

    Attributes:
        needs: For each `Earlier` parameter of the program, the number of the value that it takes.
    """

    program: Program
    needs: Mapping[Earlier, int]

    @cached_property
    def parameters(self) -> list[Hashable]:
        """The keys of the user's own parameters."""
        keys = [node.params[-1] for node in self.program.select("parameter")]
        return [key for key in keys if not isinstance(key, Earlier)]


@dataclass(frozen=True, eq=False)
class Finish(Phase):
    """A phase that runs once, on values that belong to no partition.

    Attributes:
        results: The number of each of the program's outputs.
    """

    results: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stage(Phase):
    """A phase that reads a source once, and runs its program on every tile of every partition.

    The program's ``accumulate`` outputs come first. A *position* is an index among the others.

    ``before(n)`` is the sum of ``n`` over all earlier rows, and takes two stages. The first adds up
    ``n`` in each partition (`counts`). The second starts each partition from the total of the
    earlier ones, and adds each tile's ``n`` before it runs the next tile (`carries`).

    A stage *borrows* a buffer when it needs it from the matching partition of another source. The
    stage that computes such a buffer is a *lender*.

    Attributes:
        slot: Which of the plan's sources it reads.
        sums: The number of each ``accumulate`` output.
        folds: The outputs that are concatenated over all tiles.
        counts: Maps the number of each ``before`` that a later stage needs to the position of its
            ``n``. The value with that number has one starting total for each partition.
        carries: Maps each parameter that stands for a ``before`` to the position of its ``n``.
        borrows: Maps each borrowed parameter to the number of the lender's result that it takes.
        lenders: The stages that each task runs first, in order, on the partitions that match its
            own. They are not phases of the plan, and their results stay within the task.
        replays: The users' calls that it does not make, because an earlier stage has.
    """

    slot: int
    sums: tuple[int, ...]
    folds: tuple[Fold, ...]
    counts: Mapping[int, int]
    carries: Mapping[Earlier, int]
    borrows: Mapping[Earlier, int]
    lenders: tuple[Stage, ...] = ()
    replays: tuple[Replay, ...] = ()

    @cached_property
    def inputs(self) -> dict[BufferKey, DType]:
        """The buffers to read. The counts of a list come before the buffers inside it."""
        dtypes = {node.params[-1]: node.dtype for node in self.program.select("input")}
        return {key: x for key, x in dtypes.items() if key not in (ROWS, Exchange.PARTITION)}

    @cached_property
    def keys(self) -> list[BufferKey]:
        """What to ask a reader for: the `inputs`, and the codes that may stand for some."""
        return [*self.inputs, *codes_in(self.program)]

    @cached_property
    def calls_users(self) -> bool:
        """Whether it calls a user's function."""
        return any(node.params[0].is_users for node in self.program.select("call"))

    @property
    def writes(self) -> bool:
        """Whether it gives rows to a writer."""
        return any(fold.drain is not None for fold in self.folds)

    @cached_property
    def sum_bytes(self) -> int:
        """The size of those of its sums whose lengths are known beforehand."""
        return sum(_known_bytes(x) or 0 for x in self.program.outputs[: len(self.sums)])

    @cached_property
    def result_bytes(self) -> int | None:
        """The size of a tile's results, or None if that depends on the data."""
        sizes = [_known_bytes(node) for node in self.program.outputs]
        return None if None in sizes else sum(filter(None, sizes))

    @cached_property
    def is_tiled(self) -> bool:
        """Whether a partition may be cut into tiles, which it may unless a call needs it whole."""
        return all(node.params[0].extent != "partition" for node in self.program.select("call"))

    # Not cached: a stage is pickled, and a node outside a program cannot be.
    @property
    def rows(self) -> Node | None:
        """The input that counts a tile's rows, or None if a row's result may depend on others."""
        if self.carries or self.borrows or not self.is_tiled:
            return None
        return next((x for x in self.program.select("input") if x.params[-1] == ROWS), None)


def codes_in(program: Program) -> list[BufferKey]:
    """Return the codes that a program can take in place of strings."""
    calls = [node.params[0].function for node in program.select("call")]
    return [BufferKey(x.path, "codes") for x in calls if isinstance(x, ReadCodes)]


def _known_bytes(node: Node) -> int | None:
    length = 1 if node.length is None else build.scalar_value(node.length)
    return None if length is None else int(length) * node.dtype.itemsize


@dataclass(frozen=True, eq=False)
class Plan:
    """The phases of a computation, each listed after those whose results it needs.

    Attributes:
        outputs: The number of each value that was asked for.
        makers: For each value's number, the position of the phase that computes it.
    """

    phases: tuple[Stage | Finish, ...]
    outputs: tuple[int, ...]
    makers: Mapping[int, int]

    @property
    def stages(self) -> list[Stage]:
        """The phases that read a source."""
        return [phase for phase in self.phases if isinstance(phase, Stage)]

"""A plan: programs of local primitives, and the values that pass between them.

It names sources by slot and users' parameters by key, and holds neither, so one plan serves any
data of the right type. Values that pass between phases are known by number.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from serrate.execution.source import ROWS
from serrate.ir.exchange import Exchange
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.ir.program import Program
from serrate.layouts.buffers import BufferKey


@dataclass(frozen=True)
class Earlier:
    """The key of a parameter that an earlier phase computes.

    Each phase counts its own from zero, so phases that do the same work have the same program.
    """

    position: int


class Fold(NamedTuple):
    """Some of a tile's outputs, to be joined over all tiles and passed through ``combine``."""

    positions: tuple[int, ...]
    combine: Program | None
    buffers: tuple[int, ...]
    """The number of each result."""
    lengths: tuple[int, ...]
    """The number of each result's length."""


@dataclass(frozen=True, eq=False)
class Phase:
    """A program, and the number of the value that each of its `Earlier` parameters takes."""

    program: Program
    needs: Mapping[Earlier, int]

    @cached_property
    def parameters(self) -> list[Hashable]:
        """The keys of the user's own parameters."""
        keys = [node.params[-1] for node in self.program.select("parameter")]
        return [key for key in keys if not isinstance(key, Earlier)]


@dataclass(frozen=True, eq=False)
class Finish(Phase):
    """Work that is done once, on values that belong to no partition."""

    results: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Stage(Phase):
    """One pass over a source. Positions count the outputs that are not ``accumulate`` nodes.

    Attributes:
        sums: The number of each ``accumulate`` output.
        counts: For each count that a later stage's ``before`` needs, its position, by the number
            of its result: for each partition, the count's sum over the earlier ones.
        carries: For each parameter that stands for a ``before``, the position of its count.
        borrows: The number of each parameter that a lender computes.
        lenders: Stages that each task first runs on the partition at its own position, in order.
            They are no phases of the plan, and their results stay within the task.
    """

    slot: int
    sums: tuple[int, ...]
    folds: tuple[Fold, ...]
    counts: Mapping[int, int]
    carries: Mapping[Earlier, int]
    borrows: Mapping[Earlier, int]
    lenders: tuple[Stage, ...] = ()

    @cached_property
    def inputs(self) -> dict[BufferKey, DType]:
        """The buffers to read, each after the counts above it."""
        dtypes = {node.params[-1]: node.dtype for node in self.program.select("input")}
        return {key: x for key, x in dtypes.items() if key not in (ROWS, Exchange.PARTITION)}

    @cached_property
    def is_tiled(self) -> bool:
        """Whether a partition may be run in pieces."""
        return all(node.params[0].extent != "partition" for node in self.program.select("call"))

    # Not cached: a stage is pickled, and a node outside a program cannot be.
    @property
    def rows(self) -> Node | None:
        """The input that counts a tile's rows, if each row is treated without regard to others."""
        if self.carries or self.borrows or not self.is_tiled:
            return None
        return next((x for x in self.program.select("input") if x.params[-1] == ROWS), None)


@dataclass(frozen=True, eq=False)
class Plan:
    """Steps, each after those that it needs.

    Attributes:
        outputs: The number of each value that was asked for.
        makers: For each value's number, the position of the phase that computes it.
    """

    phases: tuple[Stage | Finish, ...]
    outputs: tuple[int, ...]
    makers: Mapping[int, int]

    @property
    def stages(self) -> list[Stage]:
        """The passes over the sources."""
        return [phase for phase in self.phases if isinstance(phase, Stage)]

"""A stage's program for data in which some masks have nothing missing."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite
from serrate.layouts.buffers import BufferKey


class Specialised(NamedTuple):
    """A program with distinct outputs, and where the original's are among them.

    ``sums`` counts among the ``accumulate`` outputs, which come first, and ``kept`` among the rest.
    """

    program: Program
    sums: tuple[int, ...]
    kept: tuple[int, ...]


@functools.lru_cache(maxsize=64)
def specialise(program: Program, all_valid: frozenset[BufferKey], rows: Node | None) -> Specialised:
    """Return a program in which some masks are constants, and so have been simplified away."""

    def assume_valid(node: Node) -> Node | None:
        if node.op == "input" and node.params[-1] in all_valid:
            return build.spread(build.constant(np.True_), node.length)
        return None

    outputs = rewrite(program, assume_valid).outputs if all_valid else program.outputs
    sums: dict[Node, int] = {}
    kept: dict[Node, int] = {}
    sum_positions = tuple(sums.setdefault(x, len(sums)) for x in outputs if x.op == "accumulate")
    kept_positions = tuple(kept.setdefault(x, len(kept)) for x in outputs if x.op != "accumulate")
    distinct = Program([*sums, *kept], rows)
    if distinct.outputs == program.outputs:
        distinct.nodes = program.nodes  # The original has already worked them out.
    return Specialised(distinct, sum_positions, kept_positions)

"""Simplifying a stage's program for chunks in which nullable columns have no missing values.

Files often declare a column nullable and never use that. A reader leaves out the ``valid`` mask of
such a column. The mask is then replaced here by the constant True, and the work on it folds away.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np

from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite
from serrate.layouts.buffers import BufferKey


class Specialised(NamedTuple):
    """A simplified program, and where each output of the original is among its outputs.

    Simplifying can make two outputs equal, and the new program lists such an output only once.

    Attributes:
        sums: For each original ``accumulate`` output, its index among the new ones, which are
            first.
        kept: For each other original output, its index among the remaining new ones.
    """

    program: Program
    sums: tuple[int, ...]
    kept: tuple[int, ...]


@functools.lru_cache(maxsize=64)
def specialise(program: Program, all_valid: frozenset[BufferKey], rows: Node | None) -> Specialised:
    """Return a program simplified on the assumption that the masks in ``all_valid`` are True."""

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
        distinct.nodes = program.nodes  # Saves walking the same graph again.
    return Specialised(distinct, sum_positions, kept_positions)

"""Fitting a stage's program to the chunks at hand.

Files often declare a column nullable and never use that. A reader leaves out the ``valid`` mask of
such a column. The mask is then replaced here by the constant True, and the work on it folds away.
Strings may come with `dictionaries`, and the work that all tiles share, their `invariants`, is
taken out.
"""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from serrate.execution.worker.dictionaries import resolve_codes
from serrate.execution.worker.invariants import split_off_prelude
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.program import Program, rewrite
from serrate.layouts.buffers import BufferKey, Path


class Specialised(NamedTuple):
    """A simplified program, and where each output of the original is among its outputs.

    Simplifying can make two outputs equal, and the new program lists such an output only once.

    Attributes:
        sums: For each original ``accumulate`` output, its index among the new ones, which are
            first.
        kept: For each other original output, its index among the remaining new ones.
        prelude: What must be run first, for the values of some of the program's parameters.
    """

    program: Program
    sums: tuple[int, ...]
    kept: tuple[int, ...]
    prelude: Program


@functools.lru_cache(maxsize=64)
def specialise(
    program: Program,
    all_valid: frozenset[BufferKey],
    rows: Node | None,
    coded: frozenset[Path] = frozenset(),
    varying: frozenset[Hashable] | None = None,
) -> Specialised:
    """Return a program for chunks whose ``all_valid`` masks are True, and some strings ``coded``.

    It has a prelude only if ``varying`` is given: the parameters that change from tile to tile.
    """

    def assume_valid(node: Node) -> Node | None:
        if node.op == "input" and node.params[-1] in all_valid:
            return build.spread(build.constant(np.True_), node.length)
        return None

    program, prelude = resolve_codes(program, coded), Program(())
    if all_valid:
        program = rewrite(program, assume_valid)
    if varying is not None:
        prelude, program = split_off_prelude(program, varying)
    outputs = program.outputs
    sums: dict[Node, int] = {}
    kept: dict[Node, int] = {}
    sum_positions = tuple(sums.setdefault(x, len(sums)) for x in outputs if x.op == "accumulate")
    kept_positions = tuple(kept.setdefault(x, len(kept)) for x in outputs if x.op != "accumulate")
    distinct = Program([*sums, *kept], rows)
    if distinct.outputs == program.outputs:
        distinct.nodes = program.nodes  # Saves walking the same graph again.
    return Specialised(distinct, sum_positions, kept_positions, prelude)

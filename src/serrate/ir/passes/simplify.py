"""The passes, in the order in which every compiling backend runs them before it fuses loops."""

from __future__ import annotations

import functools

from serrate.ir.passes.compose import compose_takes
from serrate.ir.passes.hoist import hoist_repeated, hoist_shared
from serrate.ir.passes.positions import prove_positions
from serrate.ir.passes.preselect import select_rows_first
from serrate.ir.passes.regroup import reuse_offsets
from serrate.ir.passes.sink import sink_sparse
from serrate.ir.program import Program

PASSES = (
    prove_positions,
    select_rows_first,
    hoist_repeated,
    sink_sparse,
    hoist_shared,
    compose_takes,
    reuse_offsets,
)


@functools.lru_cache(maxsize=16)
def simplify(program: Program) -> Program:
    """Return a cheaper program with the same outputs, bit for bit, and the same checks."""
    for run_pass in PASSES:
        program = run_pass(program)
    return program

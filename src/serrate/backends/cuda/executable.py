"""What is worked out once for a program: its steps, its kernels, and where its results go."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.backends.cuda.kernels import routines
from serrate.backends.cuda.kernels.kernel import Kernel
from serrate.backends.cuda.kernels.loops import render_loop
from serrate.backends.cuda.order import is_bound, runs_on_host, schedule_in_rounds
from serrate.compiler.schedule import Step
from serrate.ir import build
from serrate.ir.node import Node
from serrate.ir.passes.simplify import simplify
from serrate.ir.program import Program

FAILED = 0
"""The word of the board that a failed check sets."""


class Executable:
    """A program, ready to launch. It never changes, so threads share it.

    Attributes:
        kernels: All that the steps may launch, so that they can be compiled together.
        words: Where each scalar that a kernel may make is on the *board*, a buffer that the host
            fetches whole.
        bins: Where each ``accumulate`` of a constant size is in the one buffer of totals.
    """

    def __init__(self, program: Program) -> None:
        plan = schedule_in_rounds(simplify(program))
        self.steps, self.outputs = plan.steps, plan.outputs
        self.constants = {node: node.params[0].value for node in plan.constants}
        self.bound = [step for step in plan.steps if is_bound(step)]
        launched = [step for step in plan.steps if not (is_bound(step) or runs_on_host(step))]
        self.kernels = {kernel for step in launched for kernel in _kernels(step)}
        scalars = [node for step in launched if step.length is None for node in step.writes]
        self.words = {node: word for word, node in enumerate(scalars, FAILED + 1)}
        self.bins: dict[Node, slice] = {}
        self.bin_count = 0
        for node in (step.nodes[-1] for step in launched if step.nodes[-1].op == "accumulate"):
            if (size := build.scalar_value(node.operands[-1])) is not None:
                self.bins[node] = slice(self.bin_count, self.bin_count + int(size))
                self.bin_count += int(size)


def _kernels(step: Step) -> Sequence[Kernel]:
    if step.loop is not None:
        return [render_loop(step.loop)]
    (node,), dtype = step.nodes, step.reads[0].dtype
    match node.op:
        case "concat":
            return [routines.copy(dtype)]
        case "scatter":
            return [routines.copy(dtype), routines.scatter(dtype)]
        case "expand":
            return [routines.expand()]
        case "searchsorted":
            return [routines.searchsorted(dtype, *node.params)]
        case "cumulative_sum" | "nonzero":
            return routines.scan(dtype, node.op == "nonzero")
        case "reduce":
            return routines.reduce(node.params[0], dtype)
        case "argsort":
            return [routines.merge_runs(dtype, bool(node.params[0]))]
        case "bincount" | "accumulate":
            index, weights, _ = step.reads
            return [routines.add_at(weights.dtype, index.length is None, weights.length is None)]
    raise AssertionError(f"{node.op} has no kernel")

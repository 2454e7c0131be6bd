"""Deciding when a program has enough work to repay compiling it.

Costs are estimated from the program and its rows, never from a clock. They are rough nanoseconds,
fitted to the steps of the differential tests: `python -m benchmarks cliffs` checks them.
"""

from __future__ import annotations

import functools
import math

from serrate.compiler import disk_cache
from serrate.ir.digest import digest_of
from serrate.ir.program import Program

_TO_COMPILE = 7e6
"""Times the root of the number of nodes, since a long program repeats its kernels."""
_LEAST_TO_COMPILE = 5e4
"""For each node. The passes take most of the time for a program with tens of thousands."""
_TO_LOAD = 2e5
"""For each node, to run the passes and to find the kernels on disk."""
_TO_INTERPRET = 3e3
"""For each node of each tile, however short."""
_FOR_AN_ITEM = {"map": 1, "full": 1, "arange": 1, "slice": 0, "reduce": 40, "argsort": 120}
_FOR_OTHER_ITEMS = 3


def item_cost(primitive: str) -> int:
    """Return the time that the interpreter takes for one item of a primitive's result."""
    return _FOR_AN_ITEM.get(primitive, _FOR_OTHER_ITEMS)


class Payoff:
    """What a process has spent on interpreting one program.

    Attributes:
        rows: How many it has interpreted.
    """

    def __init__(self, program: Program) -> None:
        self._program, self.rows = program, 0
        self._on_items = self._on_tiles = 0.0
        # Until some rows have been seen, every list is taken to have one item.
        self._for_a_row = float(sum(item_cost(x.op) for x in program.nodes if x.length is not None))

    def record(self, rows: int, cost: float) -> None:
        """Count a tile, whose items had a cost."""
        self.rows, self._on_items = self.rows + rows, self._on_items + cost
        self._on_tiles += _TO_INTERPRET * len(self._program.nodes)
        if self.rows:
            self._for_a_row = self._on_items / self.rows

    def is_worth_compiling(self, rows_ahead: int) -> bool:
        """Return whether the rows so far and those ahead take longer to interpret than that."""
        nodes = len(self._program.nodes)
        work = self._on_items + self._on_tiles + rows_ahead * self._for_a_row
        if work >= max(_TO_COMPILE * math.sqrt(nodes), _LEAST_TO_COMPILE * nodes):
            return True
        return work >= _TO_LOAD * nodes and self._has_run_before

    @functools.cached_property
    def _has_run_before(self) -> bool:
        """Whether another process came as far, so that kernels are on disk or would be reused.

        Asking leaves a note in the cache, for the next one.
        """
        key = f"seen-{digest_of(self._program.outputs):0>40}"
        if disk_cache.load(key) is not None:
            return True
        disk_cache.save(key, b"")
        return False

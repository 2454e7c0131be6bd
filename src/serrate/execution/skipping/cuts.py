"""Finding the cuts that leave a program nothing to read, if no row of a tile passes them.

Take ``sum(y[x > 5])`` and a count of all rows. If ``x > 5`` is false throughout a tile, the sum
gets nothing, and the count needs only the tile's length. So both can be had without a column:

    cut         greater(x, 5)
    stand-in    return accumulate([], []), accumulate([0], [rows])

A stand-in is the program itself, with zeros put in for what the cut makes zero. So it has exactly
the program's outputs, whatever they mean: lengths, row numbers and the parts of a fold alike.

`serrate.ir.passes.guards` asks a narrower question, whether single rows can be dropped. Here a
whole tile is rejected, so a cut may be over items, and outputs may count the rejected rows.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Collection, Hashable, Iterable

from serrate.execution.source import ROWS
from serrate.ir import build
from serrate.ir.exchange import Exchange
from serrate.ir.functions import BOOL, COMPARISONS, INDEX
from serrate.ir.node import Node, origin
from serrate.ir.program import Program, pinned_origin, substitute

_ALWAYS = -1
_MOST_CUTS = 512
"""Cuts that all outputs share are among the first, since the first output uses them."""
_MOST_NODES = 400
"""A cut is bounded for each row group, which takes a few microseconds a node."""
_FROM_FIRST = frozenset({"slice", "item", "cumulative_sum", "full", "check"})
_BOTH = frozenset({"logical_and", "bitwise_and", "multiply"})
_EITHER = frozenset({"logical_or", "bitwise_or", "add"})
_SELECTIVE = COMPARISONS | {"logical_not", "invert"}


class Cuts:
    """A program's cuts, and what follows from each one's being all false.

    A set of cuts is an integer, with one bit for each. Every fact about a node is held as the set
    of those cuts of which any one makes it true.

    Attributes:
        masks: The cuts that may help, by bit. There are none if nothing can be skipped.
    """

    def __init__(self, program: Program, varying: Collection[Hashable]) -> None:
        """``varying`` has the keys of the parameters that change from tile to tile."""
        self._program, self._varying = program, varying
        self._all: list[Node] = []
        self._zero: dict[Node, int] = {}  # It has no item but zero.
        self._free: dict[Node, int] = {}  # It needs no column, and no work for each row.
        self._fixed: dict[Node, int] = {}  # It is free, and does not depend on the row count.
        self._outside: dict[Node, int] = {build.integer(-1): _ALWAYS}  # It is the index of no bin.
        self._selective: set[Node] = set()
        self._unknowable: set[Node] = set()
        self._effects: list[Node] = []
        self._needs: set[int] = set()
        outputs = set(program.outputs)
        for node in program.nodes:
            self._visit(node)
            if node.op == "check" or (node.op == "call" and not node.params[0].is_pure):
                self._effects.append(node)
                self._needs.add(_common(self._free, node.args[node.op == "check" :]))
            if node in outputs:
                self._needs.add(self._free[node])
            if 0 in self._needs:
                break
        self._needs.discard(_ALWAYS)
        useful = 0 if 0 in self._needs else functools.reduce(operator.or_, self._needs, 0)
        self.masks = {bit: mask for bit, mask in enumerate(self._all) if useful >> bit & 1}
        self._stand_ins: dict[int, Program] = {}

    def suffice(self, false: int) -> bool:
        """Return whether a tile need not be read, given the cuts that are all false in it."""
        return bool(self.masks) and all(need & false for need in self._needs)

    def stand_in(self, false: int) -> Program:
        """Return the program for such a tile. Checks and calls follow the original outputs."""
        if false not in self._stand_ins:
            self._stand_ins[false] = self._stand_in(false)
        return self._stand_ins[false]

    def _stand_in(self, false: int) -> Program:
        def replace(node: Node, length: Node | None) -> Node:
            if node.op != "accumulate":
                return build.spread(build.zero(node.dtype), length)
            dtypes = (INDEX, node.args[1].dtype)
            nothing = tuple(build.spread(build.zero(x), build.integer(0)) for x in dtypes)
            return build.node(node.op, nothing, node.params, node.dtype, length)

        roots = list(self._program.outputs)
        with pinned_origin():
            for node in self._effects:
                origin.source = node.source
                if node.op == "call" and not all(self._empty(x) & false for x in node.args):
                    roots.append(node)
                elif node.op == "check" and not self._empty(node.args[1]) & false:
                    # Without the value that it guards, which may need columns.
                    args = (node.args[1], *node.args[1:])
                    roots.append(build.typed("check", *args, params=node.params))
        return substitute(roots, lambda x: bool(self._zero[x] & false), replace)

    def _empty(self, node: Node) -> int:
        return 0 if node.length is None else self._zero[node.length]

    def _visit(self, node: Node) -> None:
        zero = self._empty(node) | self._zero_items(node)
        if self._is_cut(node):
            zero |= 1 << len(self._all)
            self._all.append(node)
        free, fixed = _common(self._free, node.args), _common(self._fixed, node.args)
        if node.op == "input":
            key = node.params[-1]
            free = _ALWAYS if key == ROWS or key is Exchange.PARTITION else 0
            fixed = _ALWAYS if key is Exchange.PARTITION else 0
        small = _ALWAYS if node.length is None else self._fixed[node.length]
        self._zero[node] = zero
        self._free[node], self._fixed[node] = (zero | free) & small, (zero | fixed) & small

    def _is_cut(self, node: Node) -> bool:
        """Return whether a reader could test a mask that does more than say what is present."""
        if node.op == "input":
            is_selective = getattr(node.params[-1], "role", None) == "data"
        else:
            is_selective = node.op == "map" and node.params[0] in _SELECTIVE
        if is_selective or not self._selective.isdisjoint(node.operands):
            self._selective.add(node)
        if (
            (node.op == "parameter" and node.params[-1] in self._varying)
            or (node.op == "call" and not node.params[0].is_pure)
            or not self._unknowable.isdisjoint(node.operands)
        ):
            self._unknowable.add(node)
            return False
        is_mask = node.dtype == BOOL and node.length is not None and node.domain is not None
        if not (is_mask and node in self._selective and len(self._all) < _MOST_CUTS):
            return False
        if _has_more_nodes(node, _MOST_NODES):
            self._unknowable.add(node)
        return node not in self._unknowable

    def _zero_items(self, node: Node) -> int:
        zero, op, args = self._zero, node.op, node.args
        if op == "accumulate":
            return zero[args[1]] | self._outside.get(args[0], 0)
        if node.dtype.kind not in "biuf":
            return 0
        if op == "constant":
            return _ALWAYS if node is build.zero(node.dtype) else 0
        function = node.params[0] if op in ("map", "reduce") else None
        if op in _FROM_FIRST or function in ("cast", "sum"):
            return zero[args[0]]
        if op == "take":
            return zero[args[0]] & zero[args[2]]
        if op == "concat":
            return _common(zero, args)
        if function == "where":
            if other := self._outside.get(args[2], 0):
                self._outside[node] = (zero[args[0]] | self._outside.get(args[1], 0)) & other
            return (zero[args[0]] | zero[args[1]]) & zero[args[2]]
        if node.dtype.kind == "f":
            return 0  # Zero times infinity is not zero.
        if function in _BOTH:
            return zero[args[0]] | zero[args[1]]
        if function in _EITHER:
            return zero[args[0]] & zero[args[1]]
        return zero[args[0]] if function == "max" and node.dtype == BOOL else 0


def _has_more_nodes(root: Node, most: int) -> bool:
    seen, pending = {root}, [root]
    while pending and len(seen) <= most:
        new = set(pending.pop().operands) - seen
        seen |= new
        pending += new
    return len(seen) > most


def _common(facts: dict[Node, int], nodes: Iterable[Node]) -> int:
    cuts = _ALWAYS
    for node in nodes:
        cuts &= facts[node]
    return cuts

"""Finding the cuts that a row must pass to have any effect on an output.

In ``sum(mass[n_jets >= 3])``, a row with fewer than three jets adds nothing, so its mass need not
be computed. This module finds such masks, and `serrate.ir.passes.preselect` acts on them.
"""

from __future__ import annotations

import functools
import operator

from serrate.ir import build
from serrate.ir.functions import BOOL, INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program

EVERY_CUT = -1
_BOTH = frozenset({"logical_and", "bitwise_and", "multiply"})
_EITHER = frozenset({"logical_or", "bitwise_or", "add"})
_ZERO_FROM_ZERO = frozenset({"slice", "item", "cumulative_sum", "full", "check"})


class Guards:
    """The cuts of a program, and the nodes that each one guards.

    A *cut* is a mask over the rows, or over a selection of them, in which each item depends on its
    own row alone. It *guards* a node if that node is empty or all zero whenever no row of the tile
    passes the cut. Any row could be a tile by itself, so a row that fails the cut adds nothing to a
    guarded output. A set of cuts is held as an integer, with one bit for each.

    Attributes:
        cuts: The masks, by bit.
        selections: For each length that counts selected rows, their positions before the selection.
        filters: The same, for any selected items.
        own_row: The buffers in which each item depends only on the row that it is in.
    """

    def __init__(self, program: Program) -> None:
        self.cuts: list[Node] = []
        self.selections: dict[Node | None, Node] = {}
        self.filters: dict[Node | None, Node] = {}
        self.own_row: set[Node] = set()
        self._zero: dict[Node, int] = {}
        for node in program.nodes:
            self._zero[node] = self.of_length(node) | self._of_values(node)
            if node.op == "nonzero":
                self.filters[node.length] = node
                if self._is_cut(node.args[0], program.rows):
                    self.selections[node.length] = node
            if node.length is not None and self._depends_on_own_row(node):
                self.own_row.add(node)
                if self._is_cut(node, program.rows) and not _is_conjunction(node):
                    self._zero[node] |= 1 << len(self.cuts)
                    self.cuts.append(node)
        # A missing list holds arbitrary items, perhaps of other rows, so its count and its items
        # agree only if both are computed from the same rows. A cut therefore guards an output
        # buffer only if it guards them all.
        buffers = [x for x in program.outputs if x.op != "accumulate" and x.length is not None]
        self._of_buffers = functools.reduce(operator.and_, map(self.of_length, buffers), EVERY_CUT)

    def of_length(self, node: Node) -> int:
        """Return the cuts that guard a buffer's length: it is empty unless a row passes them."""
        return 0 if node.length is None else self._zero[node.length]

    def of_output(self, node: Node) -> int:
        """Return the cuts that a row must pass in order to add anything to an output."""
        if node.op != "accumulate":
            return self._zero[node] if node.length is None else self._of_buffers
        index, weights = node.args
        if build.is_map(index, "where") and index.args[2] is build.integer(-1):
            return self._zero[weights] | self._zero[index.args[0]]
        return self._zero[weights]

    def _is_cut(self, node: Node, rows: Node | None) -> bool:
        is_over_rows = node.length is rows or node.length in self.selections
        return node.dtype == BOOL and is_over_rows and node in self.own_row

    def _of_values(self, node: Node) -> int:
        if node.dtype.kind not in "biu":
            return 0
        if node is build.zero(node.dtype):
            return EVERY_CUT
        args = [self._zero[arg] for arg in node.args]
        function = node.params[0] if node.op in ("map", "reduce") else None
        if node.op in _ZERO_FROM_ZERO or function in ("cast", "sum"):
            return args[0]
        if function in _BOTH:
            return args[0] | args[1]
        if function in _EITHER or node.op == "concat":
            return functools.reduce(operator.and_, args)
        if function == "where":
            return (args[0] | args[1]) & args[2]
        return args[0] & args[2] if node.op == "take" else 0

    def _depends_on_own_row(self, node: Node) -> bool:
        """Return whether each item of a buffer is sure to depend only on the row that it is in.

        Only the plain cases are recognised: a take by computed positions may read another row.
        """
        own, args = self.own_row, node.args
        match node.op:
            case "input":
                return True
            case "check":
                return args[0] in own
            case "map":
                shared = [arg for arg in args if arg not in own]
                return all(arg.length is None and arg.domain is None for arg in shared)
            case "searchsorted":
                return args[0].domain is None and args[1] in own
            case "reduce":
                return args[0] in own and self.are_own_lists(args[1], args[0].length)
            case "take" if args[2].domain is None:
                values, index, _ = args
                if values.domain is None:
                    return index in own
                if values not in own or not build.in_range(index, values.length):
                    return False
                if index.op == "expand":
                    return self.are_own_lists(index.args[0], index.length)
                return index.op == "nonzero" and index.args[0] in own
        return False

    def are_own_lists(self, offsets: Node, items: Node | None) -> bool:
        """Return whether some offsets cut this many items into lists, each from its own row."""
        if offsets.op != "cumulative_sum" or offsets.args[0] not in self.own_row:
            return False
        return items is build.node("item", (offsets, offsets.args[0].operands[-1]), (), INDEX)


def _is_conjunction(mask: Node) -> bool:
    return mask.op == "map" and mask.params[0] in _BOTH and mask.args[0].dtype == BOOL

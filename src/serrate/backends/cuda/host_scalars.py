"""The scalars that the host can know before a tile starts, without asking the device.

Those are the scalar inputs, arithmetic on them, and the lengths of the input buffers: the size of
``Jet.pt`` tells how many jets there are. The device still adds up the counts, to confirm it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from serrate.backends.base import Bindings
from serrate.backends.driver import require_length
from serrate.ir.functions import INDEX, evaluate
from serrate.ir.node import Node, intern, origin
from serrate.ir.passes.estimate import Estimates
from serrate.ir.primitives.leaves import LEAVES
from serrate.ir.program import Program, pinned_origin


@dataclass(frozen=True)
class _Known:
    """The key of a parameter that stands for such a scalar."""

    number: int


class HostScalars:
    """A program in which those scalars have become parameters.

    Attributes:
        program: The outputs of the original, and then the lengths in ``claims``.
        claims: A pair for each length that was taken from an input's size: the node that computes
            it from the counts, and that input. The engine checks that the two agree.
        estimates: What the original showed of the parameters' likely values.
    """

    def __init__(self, original: Program) -> None:
        self._buffers = [x for x in original.nodes if x.op in ("input", "parameter") and x.length]
        self._sized = {buffer.operands[-1]: buffer for buffer in self._buffers}
        self._known: dict[Node, Node] = {}
        self.claims: list[tuple[Node, Node]] = []
        self.estimates, guesses = Estimates(), Estimates()
        new: dict[Node, Node] = {}
        with pinned_origin():
            for node in original.nodes:
                origin.source = node.source
                # Not simplified again, since that could make a length anew from the counts.
                length = None if node.length is None else new[node.length]
                args = tuple([new[arg] for arg in node.args])
                if node.op == "check" and node.args[0] in self._known:
                    # A checked length may be absurd until its check has passed on the device.
                    copy = intern("map", args[:1], ("positive",), node.dtype, None)
                    args = (copy, *args[1:])
                new[node] = intern(node.op, args, node.params, node.dtype, length)
                if self._is_computable(node):
                    self._sized.pop(node, None)
                elif node in self._sized:
                    self.claims.append((new[node], self._sized[node]))
                else:
                    continue
                if node.op != "constant":
                    new[node] = intern(
                        "parameter", (), (_Known(len(self._known)),), node.dtype, None
                    )
                    self.estimates.assume(new[node], guesses.typical(node))
                self._known[node] = new[node]
        self.program = Program(
            [*map(new.__getitem__, original.outputs), *(x for x, _ in self.claims)]
        )

    def _is_computable(self, node: Node) -> bool:
        is_arithmetic = node.op == "map" and all(arg in self._known for arg in node.args)
        return node.length is None and (node.op in LEAVES or is_arithmetic)

    def evaluate(self, bindings: Bindings) -> dict[Node, Any]:
        """Return each scalar's value, by its node in the new program."""
        values: dict[Node, Any] = {}
        for node in self._known:
            if node.op == "constant":
                values[node] = node.params[0].value
            elif node in self._sized:
                values[node] = INDEX.type(len(bindings[self._sized[node].params[-1]]))
            elif node.op == "map":
                values[node] = evaluate(node.params[0], [values[x] for x in node.args], node.dtype)
            else:
                values[node] = bindings[node.params[-1]][()]
        for buffer in self._buffers:
            require_length(buffer, bindings, values[buffer.operands[-1]])
        return dict(zip(self._known.values(), values.values(), strict=True))

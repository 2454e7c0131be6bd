"""A program as a pure JAX function of padded buffers. This module imports JAX.

Each buffer is as long as its capacity (see `serrate.backends.jax.capacities`), and the items past
its true length are arbitrary. So any primitive that could let them affect a real item masks them.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from serrate.backends.jax import kernels, maps
from serrate.backends.jax.capacities import Table
from serrate.backends.nplike import MISSING
from serrate.ir import build
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program


class Outcome(NamedTuple):
    """What a tile gave. It means nothing if any length exceeds its capacity.

    Attributes:
        outputs: Padded buffers and scalars; for an ``accumulate``, this tile's sums.
        lengths: The true value of each scalar that was asked for.
        failed: Whether any check failed.
    """

    outputs: list[Array]
    lengths: Array
    failed: Array


def evaluate(
    program: Program,
    capacities: Table,
    reported: Sequence[Node],
    inputs: Sequence[Array],
    parameters: Sequence[Array],
) -> Outcome:
    """Run a program that needs no host, with 64-bit types enabled.

    ``inputs`` and ``parameters`` are padded, and in the order of ``program.select``.
    """
    tile = _Tile(capacities)
    tile.values.update(zip(program.select("input"), inputs, strict=True))
    tile.values.update(zip(program.select("parameter"), parameters, strict=True))
    for node in program.nodes:
        tile.add(node)
    return Outcome(
        [tile.values[output] for output in program.outputs],
        jnp.array([tile.values[length] for length in reported], INDEX),
        jnp.array(tile.failures, bool).any(),
    )


class _Tile:
    """The values of a program's nodes, and what several of them share."""

    def __init__(self, capacities: Table) -> None:
        self._capacities = capacities
        self.values: dict[Node, Any] = {}
        self.failures: list[Array] = []
        self._live = functools.cache(self._find_live)
        self._sums = functools.cache(self._find_sums)
        self._parents = functools.cache(self._find_parents)

    def add(self, node: Node) -> None:
        if node.op not in ("input", "parameter"):
            size = 0 if node.length is None else self._capacities[node.length]
            value = self._compute(node, size)
            self.values[node] = value if node.length is None else _resized(value, size)

    def _compute(self, node: Node, size: int) -> Any:
        args = [self.values[arg] for arg in node.args]
        match node.op:
            case "constant":
                value = jnp.asarray(node.params[0].value)
                # XLA regroups arithmetic on the constants that it can see, which rounds otherwise.
                return lax.optimization_barrier(value) if node.dtype.kind == "f" else value
            case "map":
                return maps.apply(node.params[0], args, node.dtype)
            case "arange":
                return kernels.arange(size)
            case "full":
                return kernels.full(args[0], size)
            case "take" if build.in_range(node.args[1], node.args[0].length):
                return kernels.gather(args[0], args[1])
            case "take":
                return kernels.take(args[0], args[1], args[2], self._length(node.args[0]))
            case "slice" if node.args[1] is build.integer(0):
                return self._masked(node.args[0], 0)
            case "slice":
                return kernels.slice(args[0], args[1], size, self._length(node.args[0]))
            case "item":
                return kernels.item(args[0], args[1], self._length(node.args[0]))
            case "concat":
                return self._concat(node.args)
            case "scatter":
                return kernels.scatter(args[0], self._masked(node.args[1], MISSING), args[2])
            case "cumulative_sum":
                return self._sums(node.args[0])
            case "expand":
                return self._parents(node.args[0], size)
            case "nonzero":
                mask = node.args[0]
                return kernels.nonzero(self._masked(mask, False), size, self._sums(mask))
            case "reduce" if _sums_integers(node):
                return jnp.diff(self._sums(node))
            case "reduce" | "argsort":
                offsets, parents = args[1], self._parents(node.args[1], args[0].size)
                if node.op == "argsort":
                    offsets = self._masked(node.args[1], 0)
                return getattr(kernels, node.op)(args[0], offsets, node.params[0], parents)
            case "bincount" | "accumulate" if _is_total(node):
                return self._masked(node.args[1], 0).sum(dtype=node.dtype, keepdims=True)
            case "bincount" | "accumulate":
                return kernels.bincount(self._masked(node.args[0], MISSING), args[1], size)
            case "check":
                self.failures.append(~self._masked(node.args[1], True).all())
                return args[0]
        # Any other kernel is told how much of its first argument is not padding.
        return getattr(kernels, node.op)(*args, *node.params, self._length(node.args[0]))

    def _length(self, buffer: Node) -> Any:
        return self.values[buffer.operands[-1]]

    def _masked(self, node: Node, padding: Any) -> Any:
        """Return a buffer with a chosen value in its padding; a scalar as it is."""
        if node.length is None:
            return self.values[node]
        return jnp.where(self._live(node.length), self.values[node], node.dtype.type(padding))

    def _find_live(self, length: Node) -> Any:
        return kernels.arange(self._capacities[length]) < self.values[length]

    def _find_sums(self, node: Node) -> Array:
        if not _sums_integers(node):
            return kernels.cumulative_sum(self.values[node])
        # Integers add exactly, so segments' running sums can be read from their items'.
        values, offsets = node.args
        return kernels.gather(self._sums(values), self.values[offsets])

    def _find_parents(self, offsets: Node, size: int) -> Array:
        """Return each item's segment. Padding falls past the real segments, so needs no mask."""
        return kernels.expand(self._masked(offsets, MISSING), size)

    def _concat(self, buffers: Sequence[Node]) -> Array:
        joined = jnp.zeros(sum(self.values[buffer].size for buffer in buffers), buffers[0].dtype)
        start: Any = np.int64(0)
        for buffer in buffers:
            joined = lax.dynamic_update_slice(joined, self.values[buffer], (start,))
            start = start + self._length(buffer)
        return joined


def _sums_integers(node: Node) -> bool:
    return node.op == "reduce" and node.params == ("sum",) and node.dtype.kind in "iu"


def _is_total(node: Node) -> bool:
    """Return whether all weights go to a single bin. A plain sum fuses, and a scatter does not."""
    index = node.args[0]
    to_first_bin = index.op == "full" and index.args[0] is build.integer(0)
    return to_first_bin and node.length is build.integer(1)


def _resized(buffer: Array, size: int) -> Array:
    if buffer.size == size:
        return buffer
    return lax.pad(buffer, np.zeros((), buffer.dtype), [(0, size - buffer.size, 0)])

"""Programs that between them use every kernel template, for running and for compiling."""

import numpy as np

from serrate.ir.functions import REDUCERS
from tests.ir.programs import Inputs, edge_values, maps_of_pairs, xp


def every_map(dtype):
    """Return each ufunc and cast on every pair of edge values, by name, and the inputs."""
    outputs, x, inputs = maps_of_pairs(edge_values(dtype))
    if dtype.kind in "iu":
        for name in ("floor_divide", "remainder", "power"):
            outputs |= {(name, k): xp.map(name, x, k) for k in np.array([0, -1, 3]).astype(dtype)}
    return outputs, inputs


def every_routine(dtype, counts):
    """Return each primitive that is not elementwise, by name, and the inputs."""
    inputs, random = Inputs(), np.random.default_rng(2)
    _, offsets, total = inputs.lists(counts)
    x = inputs.buffer(random.choice(edge_values(dtype), sum(counts)), total)
    # Sums and products of these are exact, in any order.
    units = inputs.buffer(random.choice([-1, 1], sum(counts)).astype(dtype), total)
    spread = inputs.buffer(random.integers(0, 2**40, sum(counts)).astype(dtype), total)
    table = inputs.buffer(np.sort(random.choice(edge_values(dtype), 23)))
    parents = xp.expand(offsets, total)
    outputs = {name: xp.reduce(name, units, offsets) for name in REDUCERS[:2]}
    for label, values in {"edges": x, "spread": spread}.items():
        outputs |= {(name, label): xp.reduce(name, values, offsets) for name in REDUCERS[2:]}
    whole = xp.cumulative_sum(xp.full(1, total))
    outputs |= {(name, "whole"): xp.reduce(name, x, whole) for name in REDUCERS[2:]}
    outputs |= {(name, "whole"): xp.reduce(name, units, whole) for name in REDUCERS[:2]}
    outputs |= {"up": xp.argsort(spread, offsets), "down": xp.argsort(x, offsets, True)}
    outputs |= {side: xp.searchsorted(table, x, side) for side in ("left", "right")}
    outputs |= {bins: xp.bincount(parents, units, bins) for bins in (0, 100, 4096, 4097)}
    return outputs | {
        "parents": parents,
        "sums": xp.cumulative_sum(x),
        "positions": xp.positions(xp.astype(x, bool)),
        "concat": xp.concat([x, table, x]),
        "many": xp.concat([table, x] * 40),
        "total": xp.bincount(xp.zeros(total), units, 1),
        "counted": xp.bincount(parents, xp.full(total, dtype.type(1)), 100),
        "scatter": xp.scatter(x, xp.subtract(xp.multiply(xp.arange(total), 2), 3), units),
    }, inputs

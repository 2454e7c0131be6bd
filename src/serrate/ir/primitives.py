"""The table of primitives: what each kind of node takes, and what it means.

A node is a *scalar*, or a *buffer* whose length is a scalar node. Indexes and lengths are int64.
Every primitive is total: whatever its arguments hold, it neither traps nor leaves its buffers.
"""

from __future__ import annotations

from typing import NamedTuple


class Primitive(NamedTuple):
    """The names of a node's arguments (``*`` marks any number of them) and parameters."""

    args: tuple[str, ...]
    params: tuple[str, ...]
    meaning: str


def _primitive(args: str, params: str, meaning: str) -> Primitive:
    return Primitive(tuple(args.split()), tuple(params.split()), meaning)


LOCAL = {
    "input": _primitive("*upstream", "domain key", "A buffer, a row count or an `Exchange`."),
    "parameter": _primitive("", "key", "A value bound at run time, the same for a whole tile."),
    "constant": _primitive("", "constant", "A scalar or a table."),
    "arange": _primitive("", "", "0, 1, ... up to the length."),
    "full": _primitive("value", "", "The scalar, repeated."),
    "map": _primitive("*operands", "function", "One elementwise function; scalars broadcast."),
    "take": _primitive("values index fill", "", "values[index], or fill where out of range."),
    "slice": _primitive("values start", "", "values[start + i], or zero where out of range."),
    "concat": _primitive("*buffers", "", "The buffers end to end."),
    "scatter": _primitive("base index values", "", "base with values put at distinct indexes."),
    "cumulative_sum": _primitive("values", "", "Running sums from zero: one item longer."),
    "expand": _primitive("offsets", "", "For each item, the segment that holds it."),
    "nonzero": _primitive("mask", "", "The positions of the true items; the length counts them."),
    "reduce": _primitive("values offsets", "reducer", "One value for each segment."),
    "argsort": _primitive("values offsets", "descending", "Positions that sort each segment."),
    "searchsorted": _primitive("table values", "side", "Where each value would go in the table."),
    "bincount": _primitive("index weights", "", "Weights summed by bin, in order."),
    "item": _primitive("values position", "", "One element, or zero if out of range."),
    "check": _primitive("value condition *details", "failure", "value, if the condition holds."),
    "call": _primitive("*buffers", "opaque", "The results of an opaque function, for pick."),
    "pick": _primitive("results", "position", "One result of a call or a fold."),
    "pick_length": _primitive("results", "position", "The length of one such result."),
}

COLLECTIVE = {
    "accumulate": _primitive("index weights", "", "A bincount over all partitions."),
    "fold": _primitive("*buffers", "combine", "Every partition's buffers, combined, for pick."),
    "before": _primitive("count", "", "The sum of a scalar over all earlier partitions."),
}
"""These look at other partitions, so the planner cuts a program into stages at them."""

PRIMITIVES = LOCAL | COLLECTIVE

REDUCERS = ("sum", "prod", "min", "max", "argmin", "argmax")

"""Applying a reduction along one axis of a layout.

Along an inner axis, each list lies within one row, and is reduced where it is. Along the rows, each
partition reduces its own rows to a state (see `serrate.algorithms.reduce.method`), and the states
of all partitions are then combined.
"""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import Present, descend, map_children, resolve_axis
from serrate.algorithms.merge import common_type, conform
from serrate.algorithms.reduce.across_lists import Position, holds_lists, reduce_groups
from serrate.algorithms.reduce.extrema import Best
from serrate.algorithms.reduce.in_pieces import InPieces, finished
from serrate.algorithms.reduce.method import Additive, Holistic, Reduction, State
from serrate.algorithms.rows.gather import fold_rows, row_numbers
from serrate.algorithms.structure.flatten import drop_missing, plain_lists
from serrate.backends.nplike import Buffer
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Regular, unmask
from serrate.layouts.segments import Segments
from serrate.layouts.types import ListType, OptionType, RegularType, Type, UnionType, is_string


def reduce_lists(layout: Layout, reduction: Reduction, axis: int, keepdims: bool = False) -> Layout:
    """Reduce along an axis that is not the rows."""
    axis, type = resolve_axis(layout.type, axis), value_type(layout.type)
    method = reduction.method(type, flat=False)

    def at_values(values: Layout, groups: Segments, position: Position | None) -> Layout:
        result = method.reduce(conform(values, type), groups, position)
        return finished(reduction, type, result, groups.counts)

    def at_axis(lists: Lists, _: Present) -> Layout:
        packed = lists.packed()
        # A position in a piece of a list says nothing of that in the whole list.
        is_plain = not isinstance(method, Best | Holistic)
        is_plain = is_plain and not holds_lists(unmask(packed.content)[1])
        pieces = InPieces(reduction, type, flat=False)
        states = packed.segments.reduced_early(packed.content, pieces) if is_plain else None
        if states is None:
            result = reduce_groups(packed.content, packed.segments, at_values)
        else:
            result = pieces.finish(states)
        return Regular(result, 1, lists.length) if keepdims else result

    return descend(layout, axis, at_axis)


def reduce_all(layout: Layout, reduction: Reduction) -> Layout:
    """Reduce every value in a layout, to one row."""
    return reduce_rows(all_values(layout), reduction)


def reduce_rows(layout: Layout, reduction: Reduction) -> Layout:
    """Reduce along the rows of all partitions, to one row."""
    xp, type, flat = layout.xp, value_type(layout.type), not holds_lists(unmask(layout)[1])
    method, pieces = reduction.method(type, flat), InPieces(reduction, type, flat)
    if isinstance(method, Holistic):
        return method.reduce_rows(layout)
    if flat and isinstance(method, Additive):
        return pieces.result(xp, _sums_in_row_order(method, conform(drop_missing(layout), type)))
    whole = Segments.whole(xp, layout.length)
    partial = pieces.start(layout, whole, lambda: row_numbers(xp, layout.length))
    return pieces.finish(
        fold_rows(partial, lambda rows: pieces.combine(rows, Segments.whole(xp, rows.length)))
    )


def all_values(layout: Layout) -> Layout:
    """Return the values inside all levels of lists. Missing lists go; missing values stay."""
    while holds_lists(unmask(layout)[1]):
        layout = plain_lists(layout).content
    return layout


def value_type(type: Type) -> Type:
    """Return the type beneath all lists and options. A union's variants merge where they can."""
    while True:
        if isinstance(type, UnionType):
            type = common_type([type], mergebool=False)
        if is_string(type.parameters) or not isinstance(type, OptionType | ListType | RegularType):
            return type
        type = type.content


def without_nan(layout: Layout) -> Layout:
    """Return a layout in which NaN, in a real or complex number, and NaT are missing values."""
    if isinstance(layout, Leaf) and layout.dtype.kind in "fcmM":
        return Option(layout.xp.equal(layout.data, layout.data), layout)
    return map_children(layout, without_nan)


def _sums_in_row_order(method: Additive, values: Layout) -> State:
    """Return the state of an additive method over all the rows, by way of ``accumulate``.

    Its sum carries on from one tile to the next, so the result does not depend on where tiles are
    cut.
    """
    xp = values.xp

    def total(terms: Buffer) -> Buffer:
        if xp.dtype(terms).kind == "c":
            return xp.map("complex", total(xp.map("real", terms)), total(xp.map("imag", terms)))
        return xp.accumulate(xp.zeros(values.length), terms, 1)

    sums = {key: total(terms) for key, terms in method.terms(values).items()}
    return {**sums, "count": xp.full(1, xp.total(values.length))}

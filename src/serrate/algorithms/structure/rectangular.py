"""Rectangular layouts, seen as NumPy sees them: flat items and a shape."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.rows.gather import as_one_list, gather_rows
from serrate.algorithms.structure.flatten import plain_lists
from serrate.backends.nplike import NumpyLike, Scalar
from serrate.ir.failure import Failure
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Regular, lists_of, masked, unmask
from serrate.layouts.segments import Segments


class Rectangular(NamedTuple):
    """Flat items in C order, and their shape.

    If the items are partitioned, the first size is the number of rows in the current partition.
    """

    items: Layout
    shape: tuple[Scalar, ...]

    def layout(self) -> Layout:
        """Return the items nested in lists; one row if there are no dimensions."""
        xp, nested = self.items.xp, self.items
        for axis in range(len(self.shape) - 1, 0, -1):
            size, count = self.shape[axis], product(xp, self.shape[:axis])
            nested = lists_of(Segments.repeated(xp, count, size), nested, xp.known(size))
        return nested.fitted(self.shape[0] if self.shape else 1)

    @property
    def strides(self) -> list[Scalar]:
        """How many items apart the neighbours along each axis are."""
        return [product(self.items.xp, self.shape[k + 1 :]) for k in range(len(self.shape))]

    def strided(self, shape: Sequence[Scalar], strides: Sequence[Scalar]) -> Rectangular:
        """Return these items read with another shape and strides, like NumPy's ``as_strided``."""
        xp = self.items.xp
        rest = xp.arange(product(xp, shape))
        index = xp.zeros(xp.length(rest))
        for axis in reversed(range(len(shape))):
            along = xp.remainder(rest, shape[axis]) if axis else rest
            index = xp.add(index, xp.multiply(along, strides[axis]))
            rest = xp.floor_divide(rest, shape[axis]) if axis else rest
        return Rectangular(self.items.take(index), tuple(shape))

    def permuted(self, axes: Sequence[int]) -> Rectangular:
        """Return the array with its axes in another order."""
        strides = self.strides
        return self.strided([self.shape[k] for k in axes], [strides[k] for k in axes])


def product(xp: NumpyLike, sizes: Sequence[Scalar]) -> Scalar:
    """Return the number of items in an array whose axes have these sizes."""
    return functools.reduce(xp.multiply, sizes) if sizes else 1


def as_rectangular(
    layout: Layout, purpose: str, *, keep_partitions: bool = False, first_axis: int = 0
) -> Rectangular:
    """Return a layout as flat items and a shape, or raise if it is not rectangular.

    Its rows are gathered into one task, unless ``keep_partitions`` is set and every inner size is
    known. Lists of type ``var`` are accepted if they are marked as having one size, or if their
    size is known without computing. Errors name the ``purpose``, and count axes from
    ``first_axis``.
    """
    if not keep_partitions or None in layout.type.shape:
        layout = gather_rows(layout)
    xp, shape = layout.xp, [layout.length]
    while is_list(lists := unmask(layout)[1]):
        assert isinstance(lists, Lists)
        axis = first_axis + len(shape)
        content = lists.packed().content
        if isinstance(layout, Option):
            failure = Failure(
                ValueError,
                f"{purpose} needs a rectangular array, but axis {axis} has missing lists",
                "Remove them with sr.drop_none, or replace them with sr.fill_none.",
            )
            content = content.slice(xp.check(0, layout.valid, failure), content.length)
        shape.append(_one_size(lists, _ragged(purpose, axis)))
        layout = content
    return Rectangular(layout, tuple(shape))


def _one_size(lists: Lists, ragged: Failure) -> Scalar:
    if lists.size is not None:
        return lists.size
    xp = lists.xp
    size = xp.item(lists.counts, 0)
    if not lists.segments.same_size and xp.known(size) is None:
        raise ragged.error([])
    return xp.check(size, xp.equal(lists.counts, size), ragged)


def shape_of(layout: Layout, is_item: bool = False) -> tuple[int | None, ...]:
    """Return each axis's size, or None where that varies or is not known until computed."""
    return (layout.xp.known(layout.length), *layout.type.shape)[is_item:]


def ragged_axes(layout: Layout) -> list[int]:
    """Return the axes whose lists may differ in length."""
    axes, axis = [], 1
    while isinstance(lists := unmask(layout)[1], Lists) and not lists.is_string:
        if lists.size is None and not lists.segments.same_size:
            axes.append(axis)
        layout, axis = lists.content, axis + 1
    return axes


def is_contiguous(layout: Layout) -> bool:
    """Return whether `as_rectangular` finds the items in order, and so copies nothing."""
    while isinstance(lists := unmask(layout)[1], Lists):
        if lists.size is None and not lists.segments.is_packed:
            return False
        layout = lists.content
    return True


def line_up(layouts: Sequence[Layout]) -> list[Layout]:
    """Add leading axes to rectangular layouts of unknown size, so they broadcast as in NumPy.

    An axis of unknown size has the type ``var``, so `broadcast` would otherwise treat the layouts
    as ragged, and line them up by their rows.
    """
    shapes = [layout.type.shape for layout in layouts]
    if not any(None in shape for shape in shapes) or any(map(ragged_axes, layouts)):
        return list(layouts)
    deepest, lined_up = max(map(len, shapes)), []
    for layout, shape in zip(layouts, shapes, strict=True):
        for _ in range(deepest - len(shape)):
            layout = as_one_list(layout)
        lined_up.append(layout)
    return lined_up


def still_rectangular(result: Layout, operands: Sequence[Layout]) -> Layout:
    """Mark the lists that slicing or broadcasting made as same-size, if no operand was ragged."""
    if not isinstance(result, Lists) or any(map(ragged_axes, operands)):
        return result
    if None not in result.type.shape or not all(map(holds_plain_numbers, operands)):
        return result
    lists = result.packed()
    segments = Segments(lists.xp, lists.counts, same_size=True)
    content = still_rectangular(lists.content, ())
    return lists_of(segments, content, lists.size, lists.parameters)


def holds_plain_numbers(layout: Layout) -> bool:
    """Return whether a layout is numbers or lists of them, of a type that allows no None."""
    while isinstance(layout, Lists) and is_list(layout):
        layout = layout.content
    return isinstance(layout, Leaf)


def with_values(layout: Layout, values: Layout) -> Layout:
    """Return a layout's lists, missing or not, around other values: one for each of its own."""
    if not is_list(unmask(layout)[1]):
        return values.fitted(layout.length)
    packed = plain_lists(layout)
    content = with_values(packed.content, values)
    valid, lists = unmask(layout)
    if valid is not None and isinstance(lists, Regular):
        # A missing list has no values, but a regular one takes up room all the same.
        places = Segments.repeated(layout.xp, lists.length, lists.size, packed.segments.starts)
        return Option(valid, lists.with_content(content.take(places.positions)))
    return masked(valid, packed.with_content(content))


def innermost(layout: Layout) -> Layout:
    """Return the values that `with_values` replaces."""
    while is_list(unmask(layout)[1]):
        layout = plain_lists(layout).content
    return layout


def known_size(layout: Layout, axis: int, purpose: str) -> int:
    """Return the one size of an axis, which must be known without computing."""
    if (size := shape_of(layout)[axis]) is not None:
        return size
    if axis in ragged_axes(layout):
        for _ in range(axis - 1):
            layout = plain_lists(layout).content
        return int(_one_size(plain_lists(layout), _ragged(purpose, axis)))
    raise ValueError(
        f"{purpose} needs the size of axis {axis}, which is not known until it is computed\n"
        "Compute the array first, or use another axis."
    )


def _ragged(purpose: str, axis: int) -> Failure:
    return Failure(
        ValueError,
        f"{purpose} needs a rectangular array, but axis {axis} is ragged",
        "Give its lists one length with sr.pad_none(array, n, clip=True), or use sr.flatten.",
    )

"""`Hist`."""

from __future__ import annotations

import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from hist import storage as storages
from hist.axestuple import NamedAxesTuple
from hist.quick_construct import ConstructProxy, QuickConstruct

from serrate.array.array import Array
from serrate.array.attrs import lines_of
from serrate.array.operands import ArrayLike
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer, NumpyLike
from serrate.backends.registry import backend_named
from serrate.backends.tracer import TYPETRACER, TypeTracer
from serrate.execution.collection import Collection, Request
from serrate.hist.assemble import assemble
from serrate.hist.axes import Axis
from serrate.hist.bin_storage import BinStorage
from serrate.hist.blocks import Block, Heading, add_blocks
from serrate.hist.fill import trace_fill
from serrate.ir.program import Program
from serrate.ir.source_line import at_one_line
from serrate.layouts.layout import Layout, Leaf, Regular


class _New:
    """Provides ``Hist.new``: hist's own builder of axes, made to construct our class at its end."""

    def __get__(self, instance: object, owner: Any) -> QuickConstruct[Any]:
        return QuickConstruct(owner)


class Hist(Collection):
    """A histogram that is built and filled like `hist.Hist`, and computes to one.

    Args:
        *axes: Axes from ``sr.hist.axis``. Only category axes may grow. A storage may come last.
        storage: `Double` (the default), `Int64`, `Weight`, `Mean`, `WeightedMean` or
            `MultiCell`, or its name.
        name: The name of the result.
        label: The label of the result.
        metadata: The metadata of the result.
        data: Not supported; add the contents to the computed result.

    >>> jets = sr.Array([[50.0, 20.0], [], [35.0, None]])
    >>> h = sr.hist.Hist.new.Reg(3, 0, 60, name="pt").Weight()
    >>> h.fill(pt=jets, weight=[0.5, 1.0, 2.0]).compute().values()
    array([0. , 2.5, 0.5])
    """

    new = _New()

    def __init__(
        self,
        *axes: Any,
        storage: Any = None,
        name: str | None = None,
        label: str | None = None,
        metadata: Any = None,
        data: None = None,
    ) -> None:
        if data is not None:
            raise NotImplementedError(
                "a histogram cannot start with data=\nAdd the contents to the computed result."
            )
        if storage is None and axes and isinstance(axes[-1], storages.Storage | str):
            axes, storage = axes[:-1], axes[-1]
        self._axes = tuple(
            Axis(axis)
            for given in axes
            for axis in (given.axes if isinstance(given, ConstructProxy) else [given])
        )
        if not self._axes:
            raise TypeError("a histogram needs an axis\nPass one from sr.hist.axis.")
        names = [axis.name for axis in self._axes if axis.name]
        if len(set(names)) < len(names):
            raise ValueError(f"the axis names {names} repeat\nGive each axis its own name.")
        self._storage = BinStorage(_as_storage(storage))
        self.name, self.label, self.metadata = name, label, metadata
        self._weighted, self._lines = False, 0
        self._blocks: list[Block] = []
        self._absorbing: dict[Heading, int] = {}
        """Which block takes in the eager fills of each heading, so that they do not pile up."""

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._axes)

    @property
    def axes(self) -> NamedAxesTuple:
        """The axes as they were booked, by position or by name. Only a result's have grown."""
        return NamedAxesTuple(copy.copy(axis.original) for axis in self._axes)

    @at_one_line
    def fill(
        self,
        *values: ArrayLike,
        weight: ArrayLike | None = None,
        sample: ArrayLike | None = None,
        **named: ArrayLike,
    ) -> Self:
        """Add entries to this histogram, and return it.

        The values and weights are broadcast together by their rows, to any depth. An entry is
        skipped if any of them is missing.

        Args:
            *values: An array or a single value for each of the first axes.
            weight: An array or a number. With `MultiCell` storage, a list for each entry.
            sample: With `Mean` or `WeightedMean` storage, the numbers to average in each bin.
            **named: The values of the other axes, by name.
        """
        columns = self._in_order(values, named)
        self._add([trace_fill(self._axes, self._storage, columns, weight, sample)])
        self._weighted |= weight is not None
        self._lines |= lines_of((*values, *named.values(), weight, sample))
        return self

    def fill_flattened(
        self, *values: ArrayLike, weight: ArrayLike | None = None, **named: ArrayLike
    ) -> Self:
        """Do as `fill` does, which flattens in any case."""
        return self.fill(*values, weight=weight, **named)

    def _in_order(self, values: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        rest = [axis.name for axis in self._axes[len(values) :]]
        if len(values) + len(named) != self.ndim or set(named) != set(rest):
            names = [axis.name or "(no name)" for axis in self._axes]
            raise TypeError(
                f"cannot fill the axes {names} with {len(values)} values by position and "
                f"{list(named)} by name\nGive each axis one value or array."
            )
        return [*values, *(named[name] for name in rest)]

    def _add(self, blocks: Iterable[Block]) -> None:
        for block in blocks:
            position = self._absorbing.get(block.heading)
            if position is not None and not isinstance(block.xp, TypeTracer):
                self._blocks[position] = add_blocks(self._storage, [self._blocks[position], block])
                continue
            if block.can_absorb:
                self._absorbing[block.heading] = len(self._blocks)
            self._blocks.append(block)

    def values(self, flow: bool = False) -> Array:
        """Return the sum of weights in each bin, as an array that is lazy if any fill was.

        No axis may grow. With `MultiCell` storage, the first dimension is the cell. With a storage
        of means, the values are those means.
        """
        return self._dense(self._storage.values, flow)

    def variances(self, flow: bool = False) -> Array | None:
        """Return the sum of squared weights in each bin, like `values`.

        As in hist, this is None after a weighted fill, unless the storage is `Weight`. For means,
        it is the variance of each mean.
        """
        if self._storage.count == 1 and self._weighted:
            return None
        return self._dense(self._storage.variances, flow)

    def _dense(self, of_sums: Callable[[NumpyLike, Sequence[Buffer]], Buffer], flow: bool) -> Array:
        for axis in self._axes:
            if axis.grows:
                raise TypeError(
                    f"the bins are not known before computing, since {axis} grows\n"
                    "List its categories and leave out growth=True, or compute the histogram."
                )
        storage = self._storage
        extents = [*(axis.extent for axis in self._axes), storage.width]
        zeros = (np.zeros(math.prod(extents), storage.dtype),) * storage.count
        total = add_blocks(storage, self._blocks or [Block(NUMPY, Heading(), zeros)])
        places = np.arange(math.prod(extents)).reshape(extents)
        if not flow:
            places = places[tuple(slice(x.underflow, x.underflow + x.size) for x in self._axes)]
        places = np.moveaxis(places, -1, 0) if storage.is_vector else places[..., 0]
        xp = total.xp
        layout: Layout = Leaf(xp, xp.take(of_sums(xp, total.buffers), xp.constant(places.ravel())))
        for depth in range(places.ndim - 1, 0, -1):
            layout = Regular(layout, places.shape[depth], math.prod(places.shape[:depth]))
        array = Array(layout)
        object.__setattr__(array, "_lines", self._lines)
        return array

    def copy(self) -> Self:
        """Return a histogram with the same fills, which later fills of either leave alone."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _blocks=[*self._blocks], _absorbing={**self._absorbing})
        return other

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        other = self.copy()
        other.metadata = copy.deepcopy(self.metadata, memo)
        return other

    def __add__(self, other: Hist) -> Self:
        return self.copy().__iadd__(other)

    def __radd__(self, other: int) -> Self:
        # Python's sum starts from zero.
        return self.copy() if isinstance(other, int) and other == 0 else NotImplemented

    def __iadd__(self, other: Hist) -> Self:
        if not isinstance(other, Hist):
            return NotImplemented
        same_axes = self.ndim == other.ndim and all(map(Axis.matches, self._axes, other._axes))
        if not (same_axes and self._storage.matches(other._storage)):
            raise ValueError(
                f"cannot add {self!r} and {other!r}\nGive both the same axes and storage."
            )
        booked = tuple(
            (k, label) for k, x in enumerate(other._axes) if x.grows for label in x.original
        )
        bookings = [Block(NUMPY, Heading(booked=booked), ())] if booked else []
        self._add([*bookings, *other._blocks])
        self._weighted |= other._weighted
        self._lines |= other._lines
        return self

    def __repr__(self) -> str:
        axes = ", ".join(repr(axis.original) for axis in self._axes)
        return f"serrate.hist.Hist({axes}, storage={self._storage.original!r})"

    def __getstate__(self) -> dict[str, Any]:
        # One program for all the blocks, so that what they share is stored once.
        parts = [
            (None, x.heading, len(x.buffers))
            if x.xp is TYPETRACER
            else (x.xp.name, x.heading, x.on(NUMPY).buffers)
            for x in self._blocks
        ]
        lazy = Program(node for x in self._blocks if x.xp is TYPETRACER for node in x.buffers)
        return {**vars(self), "_blocks": (parts, lazy), "_lines": 0}

    def __setstate__(self, state: dict[str, Any]) -> None:
        parts, lazy = state["_blocks"]
        nodes = iter(lazy.outputs)
        blocks = [
            Block(TYPETRACER, heading, tuple(itertools.islice(nodes, held)))
            if backend is None
            else Block(NUMPY, heading, held).on(backend_named(backend).nplike)
            for backend, heading, held in parts
        ]
        vars(self).update(state, _blocks=blocks)

    def _request(self) -> Request:
        outputs = tuple(node for block in self._blocks for node in block.on(TYPETRACER).buffers)
        headings = [(block.heading, len(block.buffers)) for block in self._blocks]
        attributes = {"name": self.name, "label": self.label}
        if self.metadata is not None:
            attributes["metadata"] = self.metadata
        finish = functools.partial(
            assemble, self._axes, self._storage, attributes, self._weighted, headings
        )
        return Request(outputs, finish, self._lines)


def _as_storage(storage: Any) -> Any:
    """Return the storage that hist would make of a name, a class or None."""
    if isinstance(storage, str):
        by_name = {name.lower(): getattr(storages, name) for name in storages.__all__}
        storage = by_name.get(storage.lower(), storage)
    if isinstance(storage, type):
        return storage()
    return storages.Double() if storage is None else storage

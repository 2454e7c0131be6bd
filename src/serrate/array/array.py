"""The one array class."""

from __future__ import annotations

import functools
import numbers
import operator
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from serrate.algorithms.broadcast.broadcast import is_list
from serrate.algorithms.indexing.getitem import getitem
from serrate.algorithms.indexing.positions import Span
from serrate.algorithms.structure.fields import name_records, no_such_field, remove_field
from serrate.algorithms.structure.late_regular import settle
from serrate.algorithms.structure.mask import mask_items
from serrate.algorithms.structure.unknown_items import refuse_unknown_items
from serrate.array import behaviors, dispatch, foreign
from serrate.array.attrs import EXTRA, inherit, lasting, with_lines_of
from serrate.array.awkward_probes import rows_for_awkward
from serrate.array.display import as_table, as_text, has_columns, rows_text, to_html
from serrate.array.field_access import read_field, still_linking, with_assigned
from serrate.array.lending import lend
from serrate.array.operands import (
    ArrayLike,
    HoldsLayout,
    as_one_item,
    as_operand,
    is_awkward_array,
    to_layout,
    to_operands,
)
from serrate.array.operators import Operators
from serrate.array.pickling import pickled, unpickled
from serrate.array.placement import on_backend
from serrate.array.preview import preview, shorten
from serrate.array.standard_attributes import StandardAttributes
from serrate.array.streaming import Streaming
from serrate.array.subscript import field_path, parse_subscript
from serrate.array.titles import with_titles
from serrate.array.value_requests import USE_A_CALLBACK, asking, note_request, remedy_for
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.deferred import Deferred
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.execution.collection import Request
from serrate.execution.source import Source
from serrate.interop.numpy import to_ndarray
from serrate.interop.python.to_python import array_to_python, to_python
from serrate.ir.source_line import at_one_line
from serrate.layouts import layout as kinds
from serrate.layouts.buffers import same_size_paths, to_buffers
from serrate.layouts.flat_form import FlatForm, unpack
from serrate.layouts.layout import Layout
from serrate.layouts.move import length_now, to_host, undeferred
from serrate.layouts.types import MAX_DEPTH, ArrayType, Type, require_depth

_NEVER_FIELDS = frozenset({"dask", "expr", "_lent", *HoldsLayout.__slots__})
"""What dask probes for, and the slots."""
_set_attrs, _set_is_item, _set_layout, _set_lines = (
    vars(HoldsLayout)[name].__set__ for name in ("_attrs", "_is_item", "_layout", "_lines")
)
_KeepsRows: TypeAlias = (
    "str | slice | Array | list[Any] | NDArray[Any]"
    " | tuple[str, ...] | tuple[slice, *tuple[Any, ...]]"
)
"""The indexes that give an array, and never one row's Python value."""


class _Value(HoldsLayout, Operators):
    """What an array and a single record share: fields, behaviours, indexing and dispatch."""

    __slots__ = ()

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        value = object.__new__(cls)
        object.__setattr__(value, "_lines", 0)
        return value

    @classmethod
    def _of(cls, layout: Layout, is_item: bool = False) -> Self:
        # This is `__new__` and `_hold` written out, since every operation comes through here.
        value = object.__new__(cls)
        if layout.type.nesting > MAX_DEPTH:
            require_depth(layout.type.nesting)
        _set_lines(value, 0)
        _set_layout(value, layout)
        _set_is_item(value, is_item)
        _set_attrs(value, None)
        return value

    def _hold(self, layout: Layout, is_item: bool, attrs: dict[str, Any] | None) -> None:
        require_depth(layout.type.nesting)
        object.__setattr__(self, "_layout", layout)
        object.__setattr__(self, "_is_item", is_item)
        object.__setattr__(self, "_attrs", attrs)

    @property
    def attrs(self) -> dict[str, Any]:
        """Your own notes on the array. Results get a copy; ``@`` keys are left out of pickles."""
        attrs = {} if self._attrs is None else self._attrs
        self._hold(self._layout, self._is_item, attrs)
        return attrs

    @property
    def type(self) -> ArrayType | Type:
        """The type, which prints as Awkward's does. A lazy array's length shows as ``##``."""
        layout, xp = self._layout, self._layout.xp
        if self._is_item:
            return layout.type
        if isinstance(xp, Deferred) and as_node(layout.length) in xp.computed:
            return ArrayType(layout.type, length_now(layout))
        return ArrayType(layout.type, xp.known(layout.length))

    @property
    def fields(self) -> list[str]:
        """The names of the fields of the outermost records."""
        return list(self._layout.type.fields)

    @property
    def is_tuple(self) -> bool:
        """Whether the outermost records are tuples."""
        return self._layout.type.holds_tuples

    def to_list(self) -> Any:
        """Return the values as Python objects."""
        layout = self._on_host(
            "convert a lazy array to a list", "array.compute().to_list()", "the array as an output"
        )
        return to_python(layout)[0] if self._is_item else array_to_python(layout)

    def tolist(self) -> Any:
        """Return the values as Python objects, like `to_list`."""
        return self.to_list()

    def _eager(self, action: str, instead: str, faster: str = USE_A_CALLBACK) -> Layout:
        """Return the layout for an action that needs values, computing it if it is deferred.

        ``instead`` is what to write for a lazy array, and ``faster`` what to use in a batch run.
        """
        layout = self._not_lazy(action, instead, faster)
        if not isinstance(layout.xp, Deferred):
            return layout
        with asking(action.replace("a lazy", "an"), faster):
            host = _settled(to_host(layout))
        is_flat = isinstance(layout, kinds.Leaf) and not (self._is_item or layout.unknown)
        return lend(self, host) if is_flat and isinstance(host, kinds.Leaf) else host

    def _not_lazy(self, action: str, instead: str, faster: str) -> Layout:
        if self._layout.xp is TYPETRACER:
            remedy = remedy_for(action.replace("a lazy", "an"), faster, f"Write {instead}.")
            raise TypeError(f"cannot {action}: it has no values yet\n{remedy}")
        return self._layout

    def _on_host(self, action: str, instead: str, faster: str = USE_A_CALLBACK) -> Layout:
        return to_host(self._eager(action, instead, faster))

    @at_one_line
    def __getitem__(self, where: Any) -> Any:
        if isinstance(where, str):
            return inherit(wrap(read_field(self, where), self._is_item), (self,))
        layout, is_item = as_operand(self)
        layout, items = parse_subscript(layout, where)
        result, is_row = getitem(layout, [Span(None, None, 1), *items] if is_item else items)
        if [type(item) for item in items if isinstance(item, str | list)] == [list]:
            result = still_linking(result, layout)
        selected = inherit(wrap(result, is_item or is_row), (self,))
        return with_lines_of(selected, where if isinstance(where, tuple) else (where,))

    def __setitem__(self, where: str | tuple[str, ...], value: ArrayLike) -> None:
        if self._is_item:
            value = self._of(as_one_item(value), is_item=True)
        self._hold(with_assigned(self, field_path(where), value), self._is_item, self._attrs)
        with_lines_of(self, (value,))

    def __delitem__(self, where: str | tuple[str, ...]) -> None:
        self._hold(remove_field(self._layout, field_path(where)), self._is_item, self._attrs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name in _NEVER_FIELDS:
            raise AttributeError(name)
        type = self._layout.type
        if self._attrs and EXTRA in self._attrs and self._attrs[EXTRA].answers(name, type):
            return self._attrs[EXTRA].values[name]
        if name in type.fields and not foreign.hides_field(self, name):
            return self[name]
        attribute = behaviors.find_attribute(type.record_name, name)
        if foreign.has_attribute(self, name, has_twin=attribute is not None):
            return foreign.attribute(self, name)
        if attribute is None:
            others = behaviors.attribute_names(type.record_name)
            raise AttributeError(no_such_field(type, name, others), name=None)
        bind = getattr(attribute, "__get__", None)
        return attribute if bind is None else bind(self, self.__class__)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "attrs":
            self._hold(self._layout, self._is_item, dict(value))
            return
        raise AttributeError(
            f"cannot set the attribute {name!r}\nTo set a field, write array[{name!r}] = value."
        )

    def __dir__(self) -> list[str]:
        type = self._layout.type
        fields = [name for name in self.fields if name.isidentifier()]
        return sorted({*super().__dir__(), *fields, *behaviors.attribute_names(type.record_name)})

    def _ipython_key_completions_(self) -> list[str]:
        return self.fields

    def __copy__(self) -> Self:
        return inherit(self._of(self._layout, self._is_item), (self,))

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (
            self.__class__,
            self._is_item,
            lasting(self._attrs),
            *pickled(self._layout),
        )

    def __repr__(self) -> str:
        name = "Record" if isinstance(self, Record) else "Array"
        return f"<{name} {self._summary(48)} type={shorten(str(self.type), 72)!r}>"

    def __str__(self) -> str:
        if self._layout.xp is not TYPETRACER:
            return self._summary(80)
        note_request("make text of an array", "the array as an output")
        return repr(self)

    def _summary(self, width: int) -> str:
        layout = self._layout
        if isinstance(layout.xp, Deferred) and layout.type.fields:
            return "(deferred)"  # Showing a row would read every column.
        if layout.xp is not TYPETRACER:
            return preview(undeferred(layout), width, self._is_item)
        source = as_node(layout.length).domain
        count, hint = getattr(source, "npartitions", 1), ""
        if isinstance(source, Source) and source.type == layout.type and source.suggested_schema:
            hint = f'; try schema="{source.suggested_schema}"'
        return f"(lazy, {count} partition{'s' * (count != 1)}{hint})"

    def show(
        self, limit_rows: int = 20, limit_cols: int = 80, *, type: bool = False, stream: Any = ...
    ) -> str | None:
        """Print the values with a row on each line; with ``stream=None``, return that text.

        A lazy array has no values to show, so it shows its type.
        """
        text = self._rows(limit_rows, limit_cols)
        if type or self._layout.xp is TYPETRACER:
            text = f"type: {self.type}\n{text}"
        if stream is None:
            return text
        print(text, file=None if stream is ... else stream)
        return None

    def _rows(self, limit_rows: int, limit_cols: int) -> str:
        if self._is_item or self._layout.xp is TYPETRACER:
            return self._summary(limit_cols)
        return rows_text(undeferred(self._layout), limit_rows, limit_cols)

    def _repr_html_(self) -> str:
        layout = self._layout
        if self._is_item or not has_columns(layout):
            return to_html(as_text(self._rows(20, 100)), f"type: {self.type}", layout.type)
        lazy = self._summary(100) if layout.xp is TYPETRACER else None
        return to_html(as_table(undeferred(layout), lazy), f"type: {self.type}", layout.type)

    def __array_function__(
        self, function: Callable[..., Any], types: object, args: Any, kwargs: Mapping[str, Any]
    ) -> Any:
        return dispatch.call_numpy(function, args, kwargs)

    def __awkward_function__(
        self, function: Callable[..., Any], array_likes: Any, args: Any, kwargs: Mapping[str, Any]
    ) -> Any:
        return dispatch.call_awkward(function, array_likes, args, kwargs)


class Array(StandardAttributes, _Value, Streaming):
    """An array of nested, ragged data: eager, or lazy and cut into partitions.

    Args:
        data: Nested Python lists, a dict of columns, or a NumPy, Awkward or Serrate array.
        backend: Where an eager array lives. By default, where ``data`` does.
        with_name: A name for the outermost records.
        attrs: Your own notes on the array.

    ``x["name"]`` is always a field. ``x.name`` is an attribute of this class, else a field, else
    an attribute of the records' behaviour. ``x["name"] = ...`` changes this one Python object.

    >>> jets = sr.Array([[{"pt": 50.0}, {"pt": 20.0}], [], [{"pt": 35.0}]])
    >>> jets[jets.pt > 30].pt
    <Array [[50], [], [35]] type='3 * var * float64'>
    """

    __slots__ = ("__weakref__", "_lent")
    __doc__ = with_titles(__doc__)

    def __init__(
        self,
        data: ArrayLike,
        backend: str | None = None,
        *,
        with_name: str | None = None,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        layout = to_layout(data)
        layout = layout if with_name is None else name_records(layout, with_name)
        self._hold(layout if backend is None else on_backend(layout, backend), False, None)
        if attrs is None and is_awkward_array(data) and data.attrs:
            attrs = data.attrs
        inherit(self, (data,) if isinstance(data, HoldsLayout) else (), attrs)
        if is_awkward_array(data):
            foreign.carry(self, data.behavior)
        with_lines_of(self, data.values() if isinstance(data, Mapping) else ())

    if TYPE_CHECKING:
        # Narrower types for inherited methods. Real overrides would slow every field access.
        @overload
        def __getitem__(self, where: _KeepsRows) -> Array: ...
        @overload
        def __getitem__(self, where: object) -> Any: ...
        def __getitem__(self, where: object) -> Any: ...
        def __getattr__(self, name: str) -> Array: ...
        def compute(self, backend: str | None = None, **dask_options: Any) -> Array:
            """Return the eager result. To get several from one read, use `serrate.compute`."""

        # To a type checker, the behaviour's method in ``a.delta_r(b)`` is a field that is called.
        def __call__(self, *args: Any, **kwargs: Any) -> Array: ...

    @property
    def mask(self) -> _Masker:
        """``array.mask[condition]`` has None where ``array[condition]`` would drop an item."""
        return _Masker(self)

    @property
    def ndim(self) -> int:
        """The number of dimensions, down to the outermost records."""
        return self._layout.type.ndim - self._is_item

    @property
    def nbytes(self) -> int:
        """The size of an eager array's buffers, once packed."""
        layout = self._eager("measure a lazy array", "array.compute().nbytes")
        return sum(int(buffer.nbytes) for buffer in unpack(layout)[1])

    def to_numpy(self, allow_missing: bool = True) -> Any:
        """Return an eager array as a NumPy array, as `serrate.to_numpy` does."""
        return dispatch.AWKWARD["to_numpy"](self, allow_missing=allow_missing)

    def to_dask_array(self, lengths: bool = False) -> Any:
        """Return the array as a `dask.array`, as `serrate.to_dask_array` does."""
        return dispatch.METHODS["to_dask_array"](self, lengths)

    def map_partitions(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Array:
        """Return ``sr.map_partitions(function, self, *args, **kwargs)``."""
        mapped: Array = dispatch.METHODS["map_partitions"](function, self, *args, **kwargs)
        return mapped

    def __len__(self) -> int:
        faster = "sr.num(array, axis=0)"
        layout = self._not_lazy("take len() of a lazy array", f"{faster}.compute()", faster)
        if self._is_item:
            raise TypeError("a single value has no length\nUse it as a scalar.")
        if not isinstance(layout.xp, Deferred):
            return int(layout.length)
        with asking("take len() of an array", faster):
            return length_now(layout)

    def __iter__(self) -> Iterator[Any]:
        if (theirs := rows_for_awkward(self)) is not None:
            return theirs
        if isinstance(self._layout.xp, Deferred) and self.fields and "awkward" in sys.modules:
            # Awkward's rows read only the fields that the loop uses.
            rows: Iterator[Any] = dispatch.fall_back("iteration", iter, (self,), {})
            return rows
        layout = self._eager(
            "iterate over a lazy array", "for row in array.compute()", "operations on whole arrays"
        )
        return (wrap(layout.slice(row, 1), is_item=True) for row in range(len(self)))

    def __bool__(self) -> bool:
        layout = self._eager(
            "use a lazy array as a condition",
            "&, | and ~ or sr.where, or compute the array first",
            "sr.where, or no test at all, since an empty selection does no harm",
        )
        if layout.length != 1:
            raise ValueError(
                f"the truth of an array of {layout.length} rows is ambiguous\n"
                "Use sr.any or sr.all; combine masks with &, | and ~."
            )
        return bool(wrap(layout, is_item=True))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        layout = self._on_host("convert a lazy array to NumPy", "np.asarray(array.compute())")
        array = to_ndarray(layout)
        if np.ma.is_masked(array):
            raise ValueError(
                "a NumPy array cannot hold missing values\nUse sr.fill_none or sr.drop_none first."
            )
        return np.array(array[0] if self._is_item else array, dtype, copy=copy)

    def _number(self) -> Any:
        words = "convert a lazy array to a number", "array.compute()", "the value as it is"
        if not self._is_item:
            self._not_lazy(*words)
            raise TypeError("only a single value converts to a number\nIndex or reduce the array.")
        return wrap(self._eager(*words), is_item=True)

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        return float(self._number())

    def __complex__(self) -> complex:
        return complex(self._number())

    def __index__(self) -> int:
        return operator.index(self._number())

    def _request(self) -> Request | None:
        return self._request_of_nodes() if self._layout.xp is TYPETRACER else None

    def _request_of_nodes(self) -> Request:
        """Return what to compute for an array that is lazy or deferred."""
        layout = self._layout
        form, buffers = unpack(layout, with_unseen=True)
        length = as_node(TYPETRACER.total(layout.length))
        notes = (self._is_item, lasting(self._attrs))
        return Request((length, *buffers), functools.partial(_assemble, form, *notes), self._lines)


class _Reduced(Array):
    """A deferred reduction of all the rows, such as a maximum, which acts as its NumPy scalar.

    It stays an array so that, as an output, it merges with other partitions' by its meaning.
    """

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.generic, name):
            raise AttributeError(name)
        return getattr(self._number(), name)

    def __hash__(self) -> int:  # type: ignore[override]
        # As a key, it must stay this partition's own value.
        self._hold(undeferred(self._layout), True, self._attrs)
        return hash(self._number())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number(), digits)

    def __format__(self, specification: str) -> str:
        return format(self._number(), specification)

    def __str__(self) -> str:
        return str(self._number())

    def __reduce__(self) -> Any:
        return self._number().__reduce__()


numbers.Number.register(_Reduced)


class _Masker:
    def __init__(self, array: Array) -> None:
        self._array = array

    def __getitem__(self, condition: ArrayLike) -> Array:
        (items, flags), is_item = to_operands([self._array, condition])
        return inherit(wrap(mask_items(items, flags), is_item), (self._array, condition))


class Record(_Value):
    """One eager record, as indexing an array of them gives.

    >>> sr.Array([{"x": 1, "y": [2, 3]}])[0].y
    <Array [2, 3] type='2 * int64'>
    """

    __slots__ = ()

    def __init__(self, data: Mapping[str, Any]) -> None:
        (layout,), is_item = to_operands([data])
        if not (is_item and isinstance(layout, kinds.Record)):
            raise TypeError(f"cannot make a record of {type(data).__name__}\nPass a dict.")
        self._hold(layout, True, None)

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("a record is not iterable\nIterate over its .fields, or use sr.unzip.")


def wrap(layout: Layout, is_item: bool = False) -> Array:
    """Return a layout as an array; or with ``is_item``, its only row as a user should see it.

    A row that is a list is an array. Any other is a scalar, a string, None or a `Record`, or, if
    it is lazy, an array of no dimensions that computes to one. All are typed as `Array`, so that
    code has the same types whether its input is lazy or eager.
    """
    if not is_item:
        return Array._of(layout)
    if isinstance(layout, kinds.Lists) and is_list(layout):
        return Array._of(layout.packed().content)
    if layout.xp is TYPETRACER:
        return Array._of(layout, is_item=True)
    is_deferred = isinstance(layout.xp, Deferred)
    value: Array = _deferred_value(layout) if is_deferred else _eager_value(layout)
    return value


def _deferred_value(layout: Layout) -> Any:
    xp, (valid, content) = layout.xp, kinds.unmask(layout)
    assert isinstance(xp, Deferred)
    if isinstance(content, kinds.Leaf) and xp.is_reduced([*to_buffers(layout).values()]):
        return _Reduced._of(layout, is_item=True) if _holds(xp, valid) else None
    with asking("take one value from an array", "operations on whole arrays"):
        if valid is not None:
            return wrap(content, is_item=True) if _holds(xp, valid) else None
        return _eager_value(layout if isinstance(layout, kinds.Record) else to_host(layout))


def _holds(xp: Deferred, valid: Any) -> bool:
    return valid is None or bool(xp.values([valid])[0][0])


def _eager_value(layout: Layout) -> Any:
    xp = layout.xp
    match layout:
        case kinds.Option():
            return wrap(layout.content, is_item=True) if xp.item(layout.valid, 0) else None
        case kinds.Union():
            return wrap(layout.contents[xp.item(layout.tags, 0)], is_item=True)
        case kinds.Record():
            return Record._of(layout, is_item=True)
        case kinds.Leaf():
            return xp.item(layout.data, 0)
    return to_python(to_host(layout))[0]


def _assemble(form: FlatForm, is_item: bool, attrs: dict[str, Any], values: Sequence[Any]) -> Any:
    return computed(form.layout(NUMPY, int(values[0]), values[1:]), is_item, attrs)


def computed(layout: Layout, is_item: bool, attrs: dict[str, Any]) -> Any:
    """Return what a lazy array stands for, given the NumPy layout that its buffers make."""
    return inherit(wrap(_settled(layout), is_item), (), attrs)


def _settled(layout: Layout) -> Layout:
    layout = settle(layout) if same_size_paths(layout) else layout
    refuse_unknown_items(layout)
    return layout


def _restore(cls: type[_Value], is_item: bool, attrs: dict[str, Any], *parts: Any) -> _Value:
    return inherit(cls._of(unpickled(*parts), is_item), (), attrs)

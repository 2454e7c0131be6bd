"""Arrow's string kernels, and the other functions of strings that run on the host."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from serrate.algorithms.broadcast.descend import Present
from serrate.algorithms.host_call import map_on_host
from serrate.algorithms.rows.gather import gather_rows
from serrate.backends.cpu.nplike import NUMPY
from serrate.interop.arrow.arrays import layout_from_arrow, type_from_arrow
from serrate.interop.arrow.exporting import layout_to_arrow
from serrate.ir.functions import DType
from serrate.layouts.buffers import blank
from serrate.layouts.coded import by_dictionary
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.types import LeafType, ListType, OptionType, Type

_TEXT_ONLY = ("ascii_", "utf8_", "string_")
"""How the kernels that Arrow does not have for bytes begin."""


def apply_kernel(
    name: str,
    operands: Sequence[Layout],
    present: Present,
    options: Mapping[str, Any] | None = None,
    *,
    optional: bool = False,
    value_set: Layout | None = None,
) -> Layout:
    """Apply one of `pyarrow.compute`'s functions. With ``optional``, it may give missing items."""
    tables = [] if value_set is None else [gather_rows(value_set)]
    kernel = _Kernel(name, options or {}, optional, bool(tables))
    # A trial on one blank item gives the type, and refuses bad options before any data is read.
    trial = kernel(*(blank(NUMPY, layout.type, 1) for layout in [*operands, *tables]))
    plainly = map_on_host(name, kernel, operands, trial.type, present, tables)
    if len(operands) > 1:
        return plainly
    return by_dictionary(
        operands[0], lambda x: map_on_host(name, kernel, [x], trial.type, None, tables), plainly
    )


@dataclass(frozen=True)
class _Kernel:
    name: str
    options: Mapping[str, Any]
    optional: bool = False
    has_value_set: bool = False

    def __call__(self, *layouts: Layout) -> Layout:
        arrays = [_to_arrow(layout) for layout in layouts]
        options = (
            {**self.options, "value_set": arrays.pop()} if self.has_value_set else self.options
        )
        disguised = self.name.startswith(_TEXT_ONLY) and arrays[0].type == pa.large_binary()
        if disguised:
            arrays[0] = arrays[0].view(pa.large_string())
        result = _compute(self.name)(*arrays, **options)
        arrow = _as_bytes(result.type) if disguised else result.type
        return layout_from_arrow(result, _result_type(arrow, self.optional))


def _compute(name: str) -> Any:
    import pyarrow.compute  # Slow to import, and many programs have no strings.

    return getattr(pyarrow.compute, name)


def _to_arrow(layout: Layout) -> pa.Array:
    """Return a layout as Arrow, in the types that kernels take: no fixed sizes, nullable items."""
    array = layout_to_arrow(layout)
    if isinstance(array, pa.LargeListArray | pa.FixedSizeListArray):
        return array.cast(pa.large_list(array.type.value_type))
    return array.cast(pa.large_binary()) if pa.types.is_fixed_size_binary(array.type) else array


def _as_bytes(arrow: pa.DataType) -> pa.DataType:
    if isinstance(arrow, pa.ListType | pa.LargeListType):
        return pa.large_list(pa.large_binary())
    return pa.large_binary() if arrow == pa.large_string() else arrow


def _result_type(arrow: pa.DataType, optional: bool) -> Type:
    type = type_from_arrow(pa.field("", arrow, nullable=optional))
    if isinstance(type, ListType) and isinstance(type.content, OptionType):
        # Arrow allows the pieces of a split to be null, though they never are.
        return dataclasses.replace(type, content=type.content.content)
    return type


def parse_strings(strings: Layout, dtype: DType, present: Present) -> Layout:
    """Return the numbers or times that strings spell, as NumPy reads them."""
    # Text that is no number must raise even in a row that a cut rejects, as it does when eager.
    parser, numbers = _Parser(dtype), LeafType(dtype)
    return map_on_host("strings_astype", parser, [strings], numbers, present, is_pure=False)


@dataclass(frozen=True)
class _Parser:
    dtype: DType

    def __call__(self, strings: Layout) -> Layout:
        # Through objects: NumPy's own strings would each be as wide as the longest.
        text = _to_arrow(strings).cast(pa.large_string()).to_numpy(zero_copy_only=False)
        return Leaf(NUMPY, text.astype(self.dtype))

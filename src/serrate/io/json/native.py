"""Parsing a block of JSON Lines with pyarrow, which is ten times as fast as Python.

pyarrow is always given the type, since its own inference rounds large integers and makes times of
strings. Whenever it refuses a block, or might have read one differently, the answer here is None.
Python then parses that block, and gives either its values or an error that names the line.
"""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Container, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from serrate.io.json.lines import Block
from serrate.io.stored import inner_types, leaf_paths
from serrate.ir.functions import DType
from serrate.layouts.buffers import Buffers, Items, Path
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    Type,
    UnknownType,
    is_string,
    required,
)

_MOST_CELLS = 50_000_000
"""pyarrow makes room for every field in every row, even where most rows have few of them."""
_FAR_YEAR = re.compile(rb'"(?!1[7-9]|2[01])\d{4}-\d\d-')
_LONG_INTEGER = re.compile(rb"(?<![.\d])\d{16,}(?![.\deE])")


class NativeParser:
    """Parses rows of a type. If it ``is_closed``, other keys are refused, and otherwise skipped."""

    def __init__(self, type: Type, is_closed: bool) -> None:
        import pyarrow.json  # Slow to import, and many programs read no JSON.

        self._json, self._options = pyarrow.json, None
        self._leaves = sum(1 for _ in leaf_paths(type))
        if isinstance(type, RecordType) and (arrow := arrow_type(type)) is not None:
            self._options = pyarrow.json.ParseOptions(
                explicit_schema=pa.schema(arrow.fields),
                unexpected_field_behavior="error" if is_closed else "ignore",
            )

    def parse(self, block: Block) -> pa.StructArray | None:
        """Return a block's rows. Any value may be null, whatever the type says."""
        data = block.data
        cells = block.rows * self._leaves
        if self._options is None or not block.has_only_objects or not 0 < cells <= _MOST_CELLS:
            return None
        try:
            # Older versions of pyarrow let bytes through that are not UTF-8.
            _ = data.isascii() or data.decode()
            whole = self._json.ReadOptions(use_threads=False, block_size=len(data) + 1)
            table = self._json.read_json(pa.BufferReader(data), whole, self._options)
            # An escape can spell half of a surrogate pair.
            table.validate(full=b"\\" in data)
        except (pa.ArrowException, OverflowError, UnicodeDecodeError):
            return None
        # pyarrow also takes two objects on a line.
        if table.num_rows != block.rows:
            return None
        return table.combine_chunks().to_batches()[0].to_struct_array()


def pruned(type: Type, paths: Container[Path], path: Path = ()) -> Type:
    """Return a type without the fields that lead to none of some paths."""
    if isinstance(type, RecordType) and not type.is_tuple:
        wanted = [name for name in type.contents if (*path, name) in paths]
        return RecordType({k: pruned(type.contents[k], paths, (*path, k)) for k in wanted})
    if isinstance(type, OptionType | ListType):
        inner = path if isinstance(type, OptionType) else (*path, Items())
        return dataclasses.replace(type, content=pruned(type.content, paths, inner))
    return type


def paths_with_nulls(array: Any, type: Type, path: Path = (), above: int = 0) -> Iterator[Path]:
    """Yield where parsed values are null or absent, except in the null records ``above``."""
    if array.null_count > above:
        yield path
    content = required(type)
    if isinstance(content, RecordType):
        for (name, field), values in zip(content.contents.items(), array.flatten(), strict=True):
            yield from paths_with_nulls(values, field, (*path, name), array.null_count)
    elif isinstance(content, ListType) and not is_string(content.parameters):
        yield from paths_with_nulls(array.flatten(), content.content, (*path, Items()))


def may_have_changed(buffers: Buffers, block: Block, may_round: bool) -> bool:
    """Return whether a time or a float may have overflowed, or an integer been rounded."""
    if any(x.dtype == "M8[ns]" for x in buffers.values()) and _FAR_YEAR.search(block.data):
        return True
    floats = [x for x in buffers.values() if x.dtype.kind == "f" and len(x)]
    largest = np.max([0.0, *(x.max() for x in floats), *(-x.min() for x in floats)])
    if not np.isfinite(largest):
        return True
    return bool(largest >= 2.0**53 and not may_round and _LONG_INTEGER.search(block.data))


def arrow_type(type: Type) -> Any:
    """Return what pyarrow must parse a type as, or None if it cannot."""
    type = required(type)
    if isinstance(type, LeafType):
        return _arrow_leaf(type.dtype)
    if isinstance(type, UnknownType):
        return pa.null()
    if isinstance(type, ListType) and is_string(type.parameters):
        return pa.string()
    inner = {name: arrow_type(content) for name, content in inner_types(type).items()}
    if any(each is None for each in inner.values()):
        return None
    if isinstance(type, ListType):
        return pa.list_(inner[Items()])
    is_object = isinstance(type, RecordType) and not type.is_tuple
    # Python lets a key be half of a surrogate pair, but Arrow does not.
    return pa.struct(inner) if is_object and all(str(x).isprintable() for x in inner) else None


def _arrow_leaf(dtype: DType) -> Any:
    if dtype.kind == "M" and np.datetime_data(dtype) in [(x, 1) for x in ("s", "ms", "us", "ns")]:
        return pa.from_numpy_dtype(dtype)
    return pa.from_numpy_dtype(dtype) if dtype.kind in "biu" or dtype.char in "fd" else None

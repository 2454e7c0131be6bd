"""Write JSON."""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TextIO

import numpy as np

from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.tracer import TYPETRACER
from serrate.interop.python.from_python import from_strings
from serrate.interop.python.to_python import to_python
from serrate.io.files.paths import PathLike
from serrate.io.writing.format_writer import Append, FormatWriter
from serrate.io.writing.write import Write, write
from serrate.layouts.layout import Layout, Leaf, Lists, Option, Record, Union
from serrate.layouts.move import to_host
from serrate.layouts.time_zones import zone_of
from serrate.layouts.types import LeafType, Type
from serrate.operations.conversion._shared import eager_layout
from serrate.operations.registration import operation

_ROWS_AT_A_TIME = 1024
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)


@operation
def to_json(
    array: ArrayLike,
    file: PathLike | None = None,
    *,
    line_delimited: bool | None = None,
    overwrite: bool = False,
    compute: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Write | list[str] | str:
    """Write an array as JSON, one file a partition, or return an eager array as JSON text.

    Times become ISO 8601 strings, and tuples arrays. Floats that are not finite are written as
    ``NaN``, ``Infinity`` and ``-Infinity``, which `from_json` reads but strict parsers do not.

    Args:
        array: The rows to write.
        file: A folder's path or URL. For an eager array, a name that ends in ``.json``, ``.jsonl``
            or ``.ndjson`` is a single file, and None returns the text.
        line_delimited: Whether each row is a line, and not an item of one array. By default it
            is, except in a single ``.json`` file and in returned text.
        overwrite: Whether to replace what an earlier write left there.
        compute: Whether to write a lazy array at once, and not with other results.
        storage_options: Passed to the fsspec file system.

    Returns:
        The paths written, in order. For a lazy array, a lazy object that computes to them.

    Raises:
        FileExistsError: If something would be overwritten.

    >>> sr.to_json(sr.Array([{"x": [1, 2]}, {"x": None}]))
    '[{"x":[1,2]},{"x":null}]'
    """
    if file is None:
        layout = to_host(eager_layout(array, "to_json"))
        format = _Lines() if line_delimited else _Document()
        format.require(layout.type)
        with format.appending(text := io.StringIO()) as append:
            append(layout)
        return text.getvalue()
    if line_delimited is None:
        is_named = isinstance(file, str | os.PathLike) and os.fspath(file).endswith(".json")
        line_delimited = to_layout(array).xp is TYPETRACER or not is_named
    return write(
        array,
        _Lines() if line_delimited else _Document(),
        file,
        overwrite,
        storage_options,
        compute,
    )


@dataclass(frozen=True)
class _Lines(FormatWriter):
    name = "to_json"
    suffixes = (".jsonl", ".ndjson", ".json")

    def require(self, type: Type) -> None:
        is_bytes = type.parameters.get("__array__") == "bytestring"
        if is_bytes or (isinstance(type, LeafType) and type.dtype.kind in "cm"):
            raise TypeError(
                f"JSON cannot hold {type}\nConvert it to real numbers or strings, or leave it out."
            )
        for child in type.children:
            self.require(child)

    @contextlib.contextmanager
    def appending(self, file: TextIO) -> Iterator[Append]:
        yield lambda layout: file.writelines(f"{row}\n" for row in _rows(layout))

    @contextlib.contextmanager
    def open(self, path: str, type: Type) -> Iterator[Append]:
        with open(path, "w", encoding="utf-8", newline="") as file, self.appending(file) as append:
            yield append


@dataclass(frozen=True)
class _Document(_Lines):
    suffixes = (".json", ".jsonl", ".ndjson")

    @contextlib.contextmanager
    def appending(self, file: TextIO) -> Iterator[Append]:
        commas = itertools.chain([""], itertools.repeat(","))
        file.write("[")
        yield lambda layout: file.writelines(next(commas) + row for row in _rows(layout))
        file.write("]")


def _rows(layout: Layout) -> Iterator[str]:
    layout = _with_times_as_text(layout)
    for start in range(0, layout.length, _ROWS_AT_A_TIME):
        rows = layout.slice(start, min(_ROWS_AT_A_TIME, layout.length - start))
        yield from map(_ENCODER.encode, to_python(rows))


def _with_times_as_text(layout: Layout) -> Layout:
    match layout:
        case Leaf() if layout.dtype.kind == "M":
            zone: Literal["UTC", "naive"] = "UTC" if zone_of(layout.parameters) else "naive"
            return from_strings(np.datetime_as_string(layout.data, timezone=zone).tolist())
        case Lists() | Option():
            return layout.with_content(_with_times_as_text(layout.content))
        case Record():
            return layout.map(_with_times_as_text)
        case Union():
            return Union(layout.tags, [_with_times_as_text(each) for each in layout.contents])
    return layout

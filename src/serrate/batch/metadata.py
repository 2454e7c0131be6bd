"""The two ways in which an analysis can read a dataset's metadata.

``events.metadata`` is a `Metadata`, which gives plain values. The analysis may branch on those, so
it records which keys are read, and datasets that differ in them are traced separately.

``events.parameters`` is a `Parameters`, which gives the numbers and strings as lazy values. Those
are bound only when a job is made, so datasets that differ in them still share one trace.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from serrate.array.array import wrap
from serrate.backends.tracer import TYPETRACER
from serrate.interop.python.from_python import from_strings
from serrate.ir import build
from serrate.ir.functions import DType
from serrate.ir.node import Node
from serrate.layouts.buffers import BufferKey, from_buffers, to_buffers
from serrate.layouts.types import LeafType, Type

CHUNK_KEYS = frozenset({"filename", "treename", "entrystart", "entrystop", "fileuuid"})
"""What the metadata also has when the analysis is called for each partition, as in coffea."""

_STRING = from_strings([]).type


def _reads_all(name: str) -> Callable[..., Any]:
    def method(self: Metadata, *arguments: Any) -> Any:
        self.all_read = True
        return getattr(dict, name)(self, *arguments)

    return method


def _reads_one(name: str) -> Callable[..., Any]:
    def method(self: Metadata, key: Any, *arguments: Any) -> Any:
        self.read.add(key)
        return getattr(dict, name)(self, key, *arguments)

    return method


class Metadata(dict[str, Any]):
    """A dict that records the keys that are ``read``, and sets ``all_read`` if any might be."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(copy.deepcopy(dict(values)))
        self.read: set[Any] = set()
        self.all_read = False

    def __missing__(self, key: str) -> Any:
        error = KeyError(key)
        if key in CHUNK_KEYS:
            error.add_note("Each partition has its own. Pass per_partition=True to sr.run.")
        raise error

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


for _name in ("__getitem__", "__contains__", "__delitem__", "get", "pop", "setdefault"):
    setattr(Metadata, _name, _reads_one(_name))
for _name in ("iter", "reversed", "len", "repr", "eq", "ne", "or", "ror"):
    setattr(Metadata, f"__{_name}__", _reads_all(f"__{_name}__"))
for _name in ("keys", "values", "items", "copy", "popitem"):
    setattr(Metadata, _name, _reads_all(_name))


class Parameters(Mapping[str, Any]):
    """The numbers and strings of some metadata, as lazy values.

    Attributes:
        types: The type of each key that was asked for; None if it has no number or string.
    """

    def __init__(self, metadata: Mapping[str, Any], floats: Set[str], plain: Metadata) -> None:
        self._metadata, self._floats, self._plain = metadata, floats, plain
        self.types: dict[str, Type | None] = {}

    def __getitem__(self, name: str) -> Any:
        type = self.types[name] = parameter_type(self._metadata, name, self._floats)
        if name not in self._metadata:
            raise KeyError(name)
        if type is None:
            raise TypeError(
                f"the parameter {name!r} is {self._metadata[name]!r}, not a number or a string\n"
                f"Read it as events.metadata[{name!r}]."
            )

        def fetch(key: BufferKey, dtype: DType, length: Any) -> Any:
            if key.path:
                return TYPETRACER.slice(parameter_buffer(_key_of(name, key), dtype), 0, length)
            return TYPETRACER.full(
                length, build.node("parameter", (), (_key_of(name, key),), dtype)
            )

        return wrap(from_buffers(TYPETRACER, type, build.integer(1), fetch), is_item=True)

    def __contains__(self, name: object) -> bool:
        self.types[str(name)] = parameter_type(self._metadata, str(name), self._floats)
        return self.types[str(name)] is not None

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._plain if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(
            "events.parameters cannot be copied\nTake the values that you need from it."
        )


def _key_of(name: str, key: BufferKey) -> tuple[str, str]:
    # Checkpoint keys include the repr of this, and a named tuple's would change if it reached a
    # worker as a plain tuple. A string's does not.
    return name, repr(key)


def parameter_buffer(key: Hashable, dtype: DType) -> Node:
    """Return a buffer whose value `buffer_values` gives."""
    length = build.node("parameter", (), ((key, "length"),))
    return build.node("parameter", (), (key,), dtype, length)


def buffer_values(key: Hashable, buffer: Any) -> dict[Hashable, Any]:
    """Return the values to bind for a `parameter_buffer`."""
    return {key: buffer, (key, "length"): np.int64(len(buffer))}


def parameter_type(metadata: Mapping[str, Any], name: str, floats: Set[str]) -> Type | None:
    """Return the type of a key's lazy value. An integer is a float if the key is in ``floats``."""
    value = metadata.get(name)
    if isinstance(value, str):
        return _STRING
    if type(value) is int and name in floats:
        value = float(value)
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        return None
    dtype = np.asarray(value).dtype
    return None if dtype.hasobject else LeafType(dtype)


def parameter_values(
    metadata: Mapping[str, Any], types: Mapping[str, Type | None]
) -> dict[Hashable, Any]:
    """Return what to bind for some parameters."""
    values: dict[Hashable, Any] = {}
    for name, type in types.items():
        if isinstance(type, LeafType):
            values[_key_of(name, BufferKey((), "data"))] = type.dtype.type(metadata[name])
        elif type is not None:
            (counts, lengths), (characters, text) = to_buffers(
                from_strings([metadata[name]])
            ).items()
            values[_key_of(name, counts)] = lengths[0]
            values |= buffer_values(_key_of(name, characters), text)
    return values

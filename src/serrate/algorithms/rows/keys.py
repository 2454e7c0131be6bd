"""Checking keys, and giving those of two arrays one type without changing which are equal."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from serrate.algorithms.times.units import exact_ticks, ticks_of
from serrate.backends.nplike import Buffer
from serrate.ir.functions import INDEX, DType
from serrate.layouts.buffers import blank
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, both, unmask
from serrate.layouts.types import BYTE, BYTES, LeafType


def require_keys(keys: Layout, what: str) -> None:
    """Refuse items that are no keys."""
    content = unmask(keys)[1]
    if isinstance(content, Record):
        for name in content.fields:
            require_keys(content.field(name), what)
    elif not (content.is_string or (isinstance(content, Leaf) and content.dtype.kind != "c")):
        raise TypeError(
            f"{what} has items of type {content.type}, which are no keys\n"
            "Give real numbers, strings, times, or records of those. For the items of lists, use "
            "sr.flatten first."
        )


def is_whole(keys: Layout) -> Buffer | None:
    """Return where a key has all its fields. None stands for everywhere."""
    valid, content = unmask(keys)
    for name in content.fields if isinstance(content, Record) else ():
        valid = both(keys.xp, valid, is_whole(content.field(name)))  # type: ignore[attr-defined]
    return valid


def comparable(keys: Layout, stored: Layout) -> tuple[Option, Option]:
    """Return keys in the type of a table's ``stored`` ones, and those too.

    A key is missing if it cannot equal any: if a field is missing, or has no exact value there.
    """
    xp, usable = keys.xp, is_whole(keys)
    ours: dict[str, Layout] = {}
    theirs: dict[str, Layout] = {}
    for k, (own, other) in enumerate(_paired(keys, stored)):
        if _is_unknown(own) or _is_unknown(other):
            own, other = (
                blank(xp, LeafType(INDEX), own.length),
                blank(xp, LeafType(INDEX), other.length),
            )
        elif isinstance(own, Leaf) and isinstance(other, Leaf):
            fits: Buffer | None
            if own.dtype != other.dtype and _unit(own) and _unit(other):
                data, fits = exact_ticks(xp, own.data, other.dtype)
                other = Leaf(xp, ticks_of(xp, other.data)[0])
            else:
                data, fits = _converted(own, other.dtype)
            own, other, usable = Leaf(xp, data), Leaf(xp, other.data), both(xp, usable, fits)
        else:
            own, other = _as_bytes(own), _as_bytes(other)
        ours[str(k)], theirs[str(k)] = own, other
    return _where(usable, ours, keys), _where(is_whole(stored), theirs, stored)


def _where(valid: Buffer | None, fields: dict[str, Layout], like: Layout) -> Option:
    records = Record(like.xp, fields, like.length)
    return Option.unmasked(records) if valid is None else Option(valid, records)


def _as_bytes(strings: Layout) -> List:
    """Return text, or bytes of any or of a fixed length, in one type."""
    assert isinstance(strings, Lists)
    assert isinstance(strings.content, Leaf)
    return List(strings.segments, Leaf(strings.xp, strings.content.data, BYTE), BYTES)


def _unit(column: Leaf) -> str | None:
    unit = np.datetime_data(column.dtype)[0] if column.dtype.kind in "mM" else "generic"
    return None if unit == "generic" else unit


def _is_unknown(layout: Layout) -> bool:
    return isinstance(layout, Leaf) and layout.unknown


def _paired(keys: Layout, stored: Layout) -> Iterator[tuple[Layout, Layout]]:
    """Yield the columns that must be equal."""
    own, other = unmask(keys)[1], unmask(stored)[1]
    if isinstance(own, Record) and isinstance(other, Record) and {*own.fields} == {*other.fields}:
        for name in other.fields:
            yield from _paired(own.field(name), other.field(name))
    elif _is_unknown(own) or _is_unknown(other) or _kind(own) == _kind(other) != "records":
        yield own, other
    else:
        raise TypeError(
            f"cannot match keys of type {own.type} with keys of type {other.type}\n"
            "Convert one of them, or give both the same fields, as sr.zip does."
        )


def _kind(column: Layout) -> str:
    if isinstance(column, Leaf):
        if column.dtype.kind == "m" and _unit(column) in ("Y", "M"):
            return "months"  # These have no length in days.
        return column.dtype.kind if column.dtype.kind in "mM" else "numbers"
    return "strings" if column.is_string else "records"


def _converted(numbers: Leaf, dtype: DType) -> tuple[Buffer, Buffer | None]:
    """Return numbers in a dtype, and where they have kept their value."""
    xp, data, own = numbers.xp, numbers.data, numbers.dtype
    if own == dtype:
        return data, None
    converted = xp.astype(data, dtype)
    fits = xp.equal(xp.astype(converted, own), data)
    if {own.kind, dtype.kind} <= set("fmM"):
        return converted, xp.logical_or(fits, xp.not_equal(data, data))
    if {own.kind, dtype.kind} == {"i", "u"}:
        signed = data if own.kind == "i" else converted
        return converted, xp.logical_and(fits, xp.greater_equal(signed, 0))
    if "f" in (own.kind, dtype.kind) and "b" not in (own.kind, dtype.kind):
        # The greatest integer and the float just above it convert to each other.
        real, whole = (data, dtype) if own.kind == "f" else (converted, own)
        above = np.float64(np.iinfo(whole).max + 1)
        return converted, xp.logical_and(fits, xp.less(real, above))
    return converted, fits

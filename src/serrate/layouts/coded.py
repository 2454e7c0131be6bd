"""Strings that a file may hold as codes into a dictionary, which work can then be done on instead.

Whether a chunk has a dictionary is known only when it is read. So an algorithm records both ways
to its answer, and joins them with `either`. A task keeps the one that suits each chunk: see
`serrate.execution.worker.dictionaries`. The two calls here only mark those places. If nothing
replaces them, they still give the right answer.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.nplike import MISSING
from serrate.ir.functions import INDEX
from serrate.ir.opaque import Opaque
from serrate.layouts.buffers import Items, Path
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Coded, Layout, Leaf, List, Option, Record, unmask
from serrate.layouts.types import has_strings


@dataclass(frozen=True)
class ReadCodes:
    """Gives the codes of the strings at a path, and their dictionary's counts and bytes."""

    path: Path

    def __call__(self, counts: NDArray[Any], data: NDArray[Any]) -> Sequence[NDArray[Any]]:
        return np.arange(len(counts)), counts, data


@dataclass(frozen=True)
class Either:
    """Gives the first half of its arguments if the strings at a path have codes, else the rest."""

    path: Path

    def __call__(self, *buffers: NDArray[Any]) -> Sequence[NDArray[Any]]:
        return buffers[len(buffers) // 2 :]


def with_codes(layout: Layout, path: Path = ()) -> Layout:
    """Return a source's traced rows, with each column of strings marked as perhaps coded."""
    if not has_strings(layout.type):
        return layout
    if isinstance(layout, Option):
        return Option(layout.valid, with_codes(layout.content, path), layout.parameters)
    if isinstance(layout, Record):
        fields = {name: with_codes(layout.field(name), (*path, name)) for name in layout.fields}
        record = Record(layout.xp, fields, layout.length, layout.parameters, layout.is_tuple)
        return record.with_unseen(layout.unseen)
    if not isinstance(layout, List):
        return layout
    if not (layout.is_string and isinstance(layout.content, Leaf)):
        return layout.with_content(with_codes(layout.content, (*path, Items())))
    xp, characters = layout.xp, layout.content
    call = _marker(ReadCodes(path), (INDEX, INDEX, characters.dtype))
    codes, counts, data = xp.call(call, layout.counts, characters.data)
    dictionary = List.from_counts(counts, Leaf(xp, data, characters.parameters))
    coded = Coded(dictionary, xp.slice(codes, 0, layout.length), path)
    return List(layout.segments, characters, layout.parameters, coded)


def coding_of(strings: Layout) -> Coded | None:
    """Return the codes that some strings may have. If any may be missing, so is the last entry."""
    valid, content = unmask(strings)
    if not isinstance(content, List) or content.coded is None:
        return None
    xp, (dictionary, codes, path) = content.xp, content.coded
    dictionary = dictionary.with_parameters(content.parameters)
    if valid is not None:
        codes = xp.where(valid, codes, dictionary.length)
        entries = xp.concat([xp.arange(dictionary.length), xp.full(1, MISSING)])
        dictionary = Option.from_index(entries, dictionary)
    return Coded(dictionary, codes, path)


def either(coded: Coded, from_codes: Layout, from_strings: Layout) -> Layout:
    """Return one of two layouts with the same type and length, by whether there are codes."""
    (form, first), (_, second) = unpack(from_codes), unpack(from_strings)
    xp = from_strings.xp
    call = _marker(Either(coded.path), tuple(map(xp.dtype, first)))
    return form.layout(xp, from_strings.length, xp.call(call, *first, *second))


def by_dictionary(
    strings: Layout, function: Callable[[Layout], Layout], plainly: Layout | None = None
) -> Layout:
    """Apply a function of single strings, once for each entry if they have a dictionary.

    ``plainly`` is what it gives otherwise, if the caller has a better way than to call it.
    """
    plainly = function(strings) if plainly is None else plainly
    if (coded := coding_of(strings)) is None:
        return plainly
    entries = function(coded.dictionary)
    result = either(coded, entries.take(coded.codes), plainly)
    if isinstance(result, List) and result.is_string:
        changed = coded._replace(dictionary=entries)
        return List(result.segments, result.content, result.parameters, changed)
    return result


def _marker(function: ReadCodes | Either, dtypes: tuple[Any, ...]) -> Opaque:
    return Opaque("dictionary", function, dtypes, "rows", repr(function), is_pure=True)

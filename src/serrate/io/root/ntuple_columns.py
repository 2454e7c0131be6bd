"""From the columns of an RNTuple's cluster to an Awkward array.

An RNTuple stores each buffer of a field as a *column*, and uproot's form of the field names those
in its keys. uproot decodes the pages, but the array is put together here, from the top down, so
that each column's length is known beforehand. That is a check on the file. It also gives the right
number of zeros to a field that was added after some rows, which uproot does not do for a
``std::array`` or a ``std::bitset``.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from serrate.ir.functions import INDEX
from serrate.layouts.buffers import Items, Path

_COLUMN_KEY = re.compile(r'"form_key": "column-(\d+)')


def pruned(form: Any, path: Path, wanted: Collection[Path]) -> Any:
    """Return the form at a path without the members that are not wanted. Unions stay whole."""
    if form.is_record:
        kept = [name for name in form.fields if (*path, name) in wanted]
        contents = [pruned(form.content(name), (*path, name), wanted) for name in kept]
        return ak.forms.RecordForm(contents, kept)
    if form.is_list:
        path = (*path, Items(form.size) if form.is_regular else Items())
    elif not form.is_option:
        return form
    return form.copy(content=pruned(form.content, path, wanted))


def columns_of(form: Any) -> set[int]:
    """Return the numbers of the columns that a form is made from."""
    return set(map(int, _COLUMN_KEY.findall(form.to_json())))


class Cluster:
    """The columns of one cluster."""

    def __init__(self, ntuple: Any, number: int) -> None:
        self._ntuple, self._number = ntuple, number

    def content(self, form: Any, length: int) -> Any:
        """Return the ``length`` items of a form, as an Awkward layout."""
        kinds, parameters = ak.contents, form.parameters
        match form:
            case ak.forms.RecordForm():
                contents = [self.content(member, length) for member in form.contents]
                fields = None if form.is_tuple else form.fields
                return kinds.RecordArray(contents, fields, length, parameters=parameters)
            case ak.forms.RegularForm():
                items = self.content(form.content, length * form.size)
                return kinds.RegularArray(items, form.size, length, parameters=parameters)
            case ak.forms.ListOffsetForm():
                offsets = self._offsets(form, length)
                items = self.content(form.content, int(offsets[-1]))
                return kinds.ListOffsetArray(ak.index.Index(offsets), items, parameters=parameters)
            case ak.forms.IndexedOptionForm():
                # A std::optional is stored as a list of no items or one.
                offsets = self._offsets(form, length)
                index = ak.index.Index(np.where(np.diff(offsets), offsets[:-1], -1))
                return kinds.IndexedOptionArray(index, self.content(form.content, int(offsets[-1])))
            case ak.forms.UnmaskedForm():
                return kinds.UnmaskedArray(self.content(form.content, length))
            case ak.forms.UnionForm():
                return self._variants(form, length)
        if form.form_key.endswith("-cardinality"):
            values = np.diff(self._offsets(form, length))
        else:
            values = self._column(form, length)
        return kinds.NumpyArray(values.astype(form.primitive, copy=False), parameters=parameters)

    def _variants(self, form: Any, length: int) -> Any:
        """Return a ``std::variant``. Its tag is 0 where it holds no value."""
        switches = self._column(form, length)
        tags, index = switches["tag"], np.where(switches["tag"], switches["index"], 0)
        if not ((tags >= 0) & (tags < len(form.contents))).all():
            raise ValueError("a variant has a tag that is not one of its types'")
        none = ak.contents.IndexedOptionArray(ak.index.Index64([-1]), ak.contents.EmptyArray())
        variants = [
            self.content(variant, int(np.count_nonzero(tags == tag)))
            for tag, variant in enumerate(form.contents[1:], start=1)
        ]
        return ak.contents.UnionArray(
            ak.index.Index(tags.astype(np.int8)), ak.index.Index(index), [none, *variants]
        )

    def _offsets(self, form: Any, lists: int) -> NDArray[np.int64]:
        # uproot puts a zero before the stored ends of the lists.
        offsets = self._column(form, lists + 1).astype(INDEX, copy=False)
        if (offsets[1:] < offsets[:-1]).any():
            raise ValueError(f"the lists of {form.form_key} are out of order")
        return offsets

    def _column(self, form: Any, length: int) -> NDArray[Any]:
        column = int(form.form_key.split("-")[1])
        values: NDArray[Any] = self._ntuple.read_cluster_range(
            column, self._number, self._number + 1
        )
        missing = length - len(values)
        if missing > 0 and self._ntuple.column_records[column].first_element_index:
            return np.concatenate([np.zeros(missing, values.dtype), values])
        if missing:
            raise ValueError(f"column {column} has {len(values)} values, not {length}")
        return values

"""Awkward arrays to NumPy layouts and back. Awkward is only an interchange format here."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import MISSING
from serrate.interop.numpy import from_ndarray
from serrate.ir.functions import INDEX
from serrate.layouts.buffers import TAG
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Regular, Union
from serrate.layouts.segments import Segments
from serrate.layouts.types import NO_PARAMETERS, Parameters, require_depth


def import_awkward() -> ModuleType:
    """Return the awkward module, or say how to get it."""
    try:
        import awkward
    except ImportError as error:
        raise ImportError(
            "Awkward Array is not installed\nInstall Serrate with its `awkward` extra."
        ) from error
    module: ModuleType = awkward
    return module


def layout_from_awkward(array: Any) -> Layout:
    """Return an Awkward array or layout as a validated layout, sharing its data."""
    ak = import_awkward()
    return _from_content(ak.contents, ak.to_layout(ak.to_backend(array, "cpu")), 1)


def _from_content(kinds: Any, content: Any, depth: int) -> Layout:
    require_depth(depth)
    parameters = {k: v for k, v in content.parameters.items() if v is not None} or NO_PARAMETERS

    def inner(child: Any) -> Layout:
        return _from_content(kinds, child, depth + (content.is_list or content.is_record))

    match content:
        case kinds.EmptyArray():
            return Leaf.of_unknown(NUMPY, 0)
        case kinds.NumpyArray():
            return from_ndarray(np.asarray(content.data)).with_parameters(parameters)
        case kinds.RegularArray():
            return Regular(inner(content.content), content.size, len(content), parameters)
        case kinds.ListArray() | kinds.ListOffsetArray():
            starts = _index(content.starts)
            counts = _index(content.stops)[: len(starts)] - starts
            return _lists(starts, counts, inner(content.content), parameters)
        case kinds.RecordArray():
            fields = {name: inner(content.content(name)) for name in content.fields}
            return Record(NUMPY, fields, len(content), parameters, content.is_tuple)
        case kinds.IndexedArray():
            index = _index(content.index)
            _require((index >= 0) & (index < len(content.content)), "an index")
            return inner(content.content).take(index)
        case kinds.IndexedOptionArray():
            index = _index(content.index)
            _require(index < len(content.content), "an index")
            # Categories are decoded here, so the values are no longer a set of them.
            parameters = {key: x for key, x in parameters.items() if key != "__array__"}
            return Option.from_index(index, inner(content.content)).with_parameters(parameters)
        case kinds.UnionArray():
            variants = [inner(variant) for variant in content.contents]
            return _union(np.array(content.tags, TAG), _index(content.index), variants, parameters)
    valid = np.array(content.mask_as_bool(valid_when=True))
    return Option(valid, inner(content.content), parameters)


def _index(index: Any) -> NDArray[np.int64]:
    return np.array(index, INDEX)


def _require(condition: NDArray[np.bool_], what: str) -> None:
    if not condition.all():
        raise ValueError(
            f"the Awkward array is not valid: at position {np.argmin(condition)}, {what} is out "
            "of range\nak.validity_error(array) says more."
        )


def _lists(starts: Any, counts: Any, content: Layout, parameters: Parameters) -> List:
    inside = (starts >= 0) & (starts <= content.length - counts)
    _require((counts == 0) | ((counts > 0) & inside), "a list's offset")
    segments = Segments(NUMPY, counts)
    if not np.array_equal(starts, segments.starts):
        segments = Segments(NUMPY, counts, starts)
    return List(segments, content, parameters)


def _union(tags: Any, index: Any, variants: list[Layout], parameters: Parameters) -> Layout:
    index = index[: len(tags)]
    lengths = NUMPY.take(np.array([variant.length for variant in variants]), tags.astype(INDEX))
    _require((index >= 0) & (index < lengths), "a union's tag or index")
    aligned = [x.take(np.where(tags == tag, index, MISSING)) for tag, x in enumerate(variants)]
    if not any(isinstance(variant, Option) for variant in aligned):
        return Union(tags, aligned, parameters)
    options = [Option.unmasked(variant) for variant in aligned]
    valid = np.select(
        [tags == tag for tag in range(len(options))], [x.valid for x in options], False
    )
    return Option(valid, Union(tags, [option.content for option in options], parameters))


def layout_to_awkward(layout: Layout) -> Any:
    """Return a NumPy layout as an Awkward array."""
    ak = import_awkward()
    return ak.Array(_to_content(ak, layout))


def _to_content(ak: Any, layout: Layout) -> Any:
    kinds, parameters = ak.contents, dict(layout.parameters) or None
    # Awkward accepts a NumPy integer as a length, but some of its operations then fail.
    length = int(layout.length)

    def chosen(content: Layout, mask: Any) -> tuple[Any, Any]:
        """Awkward does look under missing items, so hand it only those that are present."""
        return np.cumsum(mask) - 1, _to_content(ak, content.take(np.flatnonzero(mask)))

    match layout:
        case Leaf():
            if layout.unknown:
                return kinds.EmptyArray()
            return kinds.NumpyArray(layout.data, parameters=parameters)
        case Lists():
            content = _to_content(ak, layout.packed().content)
            if layout.size is not None:
                return kinds.RegularArray(content, layout.size, length, parameters=parameters)
            offsets = ak.index.Index64(layout.segments.offsets)
            return kinds.ListOffsetArray(offsets, content, parameters=parameters)
        case Record():
            contents = [_to_content(ak, layout.field(name)) for name in layout.fields]
            names = None if layout.is_tuple else list(layout.fields)
            return kinds.RecordArray(contents, names, length, parameters=parameters)
        case Option():
            rank, content = chosen(layout.content, layout.valid)
            index = ak.index.Index64(np.where(layout.valid, rank, MISSING))
            return kinds.IndexedOptionArray.simplified(index, content, parameters=parameters)
    assert isinstance(layout, Union)
    ranks, variants = zip(
        *(chosen(x, layout.holds(tag)) for tag, x in enumerate(layout.contents)), strict=True
    )
    index = np.stack(ranks)[layout.tags, np.arange(length)]
    tags = ak.index.Index8(layout.tags)
    return kinds.UnionArray(tags, ak.index.Index64(index), list(variants), parameters=parameters)

"""Combining layouts of different types, for operations such as concatenate and where.

`common_type` finds a type that can hold them all: ``int64`` and ``float64`` merge into ``float64``,
while ``int64`` and ``string`` need a union. `conform` converts a layout to that type. `join` then
puts layouts end to end, and `choose` and `select_by_tag` pick between them item by item.
Throughout, ``mergebool`` says whether booleans merge with numbers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from serrate.algorithms.times.units import convert
from serrate.backends.nplike import MISSING, Buffer, Scalar
from serrate.ir.functions import BOOL
from serrate.layouts.buffers import TAG, blank, join_buffers
from serrate.layouts.layout import (
    Layout,
    Leaf,
    List,
    Lists,
    Option,
    Record,
    Union,
    both,
    lists_of,
    masked,
    unmask,
)
from serrate.layouts.links import merged_link, with_joined_links
from serrate.layouts.segments import Segments
from serrate.layouts.time_zones import with_common_zone
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    Parameters,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
)
from serrate.layouts.unseen import unseen_of

MAX_VARIANTS = int(np.iinfo(TAG).max)

_IDENTIFYING = ("__array__", "__list__", "__record__")


def common_parameters(every: Sequence[Parameters]) -> Parameters:
    """Return the parameters on which all agree."""
    first, *others = every
    if not first:
        return first
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def common_type(types: Sequence[Type], mergebool: bool = True) -> Type:
    """Return the type that can hold items of all these types."""
    variants: list[Type] = []
    for each in types:
        for new in _variants(each):
            for position, old in enumerate(variants):
                merged = _merged(old, new, mergebool)
                if merged is not None:
                    variants[position] = merged
                    break
            else:
                variants.append(new)
                _require_few(variants)
    result = variants[0] if len(variants) == 1 else UnionType(tuple(variants))
    return OptionType(result) if any(isinstance(each, OptionType) for each in types) else result


def _require_few(variants: Sequence[Type]) -> None:
    if len(variants) > MAX_VARIANTS:
        raise ValueError(
            f"the result would be a union of more than {MAX_VARIANTS} types\n"
            "Give the items fewer types first, for instance with sr.broadcast_fields."
        )


def _variants(type: Type) -> Sequence[Type]:
    type = type.content if isinstance(type, OptionType) else type
    return type.contents if isinstance(type, UnionType) else [type]


def _merged(first: Type, second: Type, mergebool: bool) -> Type | None:
    """Return the one type for both, or None if that would take a new union."""
    if first == second or isinstance(second, UnknownType):
        return first
    if isinstance(first, UnknownType):
        return second
    if isinstance(first, OptionType | UnionType) or isinstance(second, OptionType | UnionType):
        common = common_type([first, second], mergebool)
        had_union = len(_variants(first)) + len(_variants(second)) > 2
        return common if had_union or len(_variants(common)) == 1 else None
    if any(first.parameters.get(key) != second.parameters.get(key) for key in _IDENTIFYING):
        return None
    parameters = common_parameters([first.parameters, second.parameters])
    match first, second:
        case LeafType(dtype=one), LeafType(dtype=other):
            apart = {"m", "M"} if mergebool else {"m", "M", "b"}
            if one.kind == other.kind or not apart & {one.kind, other.kind}:
                dtype, every = np.result_type(one, other), (first.parameters, second.parameters)
                return LeafType(dtype, with_common_zone(parameters, dtype, every))
        case (ListType() | RegularType(), ListType() | RegularType()):
            content = _merged(first.children[0], second.children[0], mergebool)
            sizes = {getattr(first, "size", None), getattr(second, "size", None)}
            size = sizes.pop() if len(sizes) == 1 else None
            if content is not None and size is not None:
                return RegularType(content, size, parameters)
            return None if content is None else ListType(content, parameters)
        case RecordType(contents=ours), RecordType(contents=theirs):
            if ours.keys() == theirs.keys() and first.is_tuple == second.is_tuple:
                fields = {k: _merged(ours[k], theirs[k], mergebool) for k in ours}
                kept = {name: field for name, field in fields.items() if field is not None}
                if len(kept) == len(fields):
                    return RecordType(kept, first.is_tuple, parameters)
    return None


def conform(layout: Layout, target: Type, present: Buffer | None = None) -> Layout:
    """Return a layout's items under a `common_type` that includes theirs.

    A time that a finer unit cannot hold is an error, if it is among the items ``present``.
    """
    xp = layout.xp
    if layout.type == target:
        return layout
    if isinstance(target, OptionType):
        option = layout if isinstance(layout, Option) else Option.unmasked(layout)
        content = conform(option.content, target.content, both(xp, present, option.valid))
        return Option(option.valid, content, target.parameters)
    if isinstance(layout, Leaf) and layout.unknown:
        return blank(xp, target, layout.length)
    match layout, target:
        case Union(), _:
            return select_by_tag(layout.tags, layout.contents, target)
        case _, UnionType():
            return select_by_tag(xp.zeros(layout.length, TAG), [layout], target)
        case Leaf(), LeafType():
            return Leaf(xp, convert(xp, layout.data, target.dtype, present), target.parameters)
        case Lists(), ListType() | RegularType():
            lists, inner = layout, None
            if _holds_times(target):
                lists = layout.packed()
                inner = None if present is None else lists.segments.repeat(present)
            content = conform(lists.content, target.content, inner)
            size = getattr(target, "size", None)
            return lists_of(lists.segments, content, size, target.parameters)
        case Record(), RecordType():
            fields = {k: conform(layout.field(k), x, present) for k, x in target.contents.items()}
            record = Record(xp, fields, layout.length, target.parameters, target.is_tuple)
            return record.with_link(layout.link).with_unseen(layout.unseen)
    raise AssertionError(f"{layout.type} is no part of {target}")


def _holds_times(type: Type) -> bool:
    is_time = isinstance(type, LeafType) and type.dtype.kind in "mM"
    return is_time or any(map(_holds_times, type.children))


def conform_all(layouts: Sequence[Layout], mergebool: bool = True) -> list[Layout]:
    """Return layouts under their `common_type`."""
    target = common_type([layout.type for layout in layouts], mergebool)
    return [conform(layout, target) for layout in layouts]


def join(layouts: Sequence[Layout], mergebool: bool = True) -> Layout:
    """Return the items of some layouts end to end, within each partition."""
    target = common_type([layout.type for layout in layouts], mergebool)
    if len(_variants(target)) > 1:
        return _join_as_union(layouts, target)
    return _join_same_type([conform(layout, target) for layout in layouts])


def _join_as_union(layouts: Sequence[Layout], target: Type) -> Layout:
    """Join layouts whose common type is a union.

    Each variant joins only the layouts of its own type, so that the work grows with the number of
    layouts, and not with that times the number of variants.
    """
    xp, variants = layouts[0].xp, _variants(target)
    members: list[list[Layout]] = [[] for _ in variants]
    sizes: list[Scalar] = [0] * len(variants)
    columns = []
    for layout in layouts:
        (valid, content), everywhere = unmask(layout), xp.full(layout.length, True)
        tags, index = xp.zeros(layout.length, TAG), xp.full(layout.length, MISSING)
        for mask, piece in _pieces(content, everywhere):
            place = _place_among(variants, piece.type)
            tags = xp.where(mask, TAG.type(place), tags)
            index = xp.where(mask, xp.add(xp.arange(layout.length), sizes[place]), index)
            members[place].append(conform(piece, variants[place], both(xp, valid, mask)))
            sizes[place] = xp.add(sizes[place], layout.length)
        columns.append((everywhere if valid is None else valid, tags, index))
    valid, tags, index = (xp.concat(column) for column in zip(*columns, strict=True))
    contents = [
        _join_same_type(own).take(xp.where(xp.equal(tags, place), index, MISSING))
        for place, own in enumerate(members)
    ]
    return masked(valid if isinstance(target, OptionType) else None, Union(tags, contents))


def _join_same_type(layouts: Sequence[Layout]) -> Layout:
    xp = layouts[0].xp
    length = functools.reduce(xp.add, [layout.length for layout in layouts])
    return with_joined_links(join_buffers(layouts, length, xp.concat), layouts)


def choose(mask: Buffer, chosen: Layout, other: Layout, mergebool: bool = True) -> Layout:
    """Return ``chosen`` where a mask is true and ``other`` elsewhere. All have one length."""
    return _choose(mask, *conform_all([chosen, other], mergebool))


def _choose(mask: Buffer, chosen: Layout, other: Layout) -> Layout:
    xp, parameters = chosen.xp, chosen.parameters
    match chosen, other:
        case Leaf(), Leaf():
            return Leaf(xp, xp.where(mask, chosen.data, other.data), parameters, chosen.unknown)
        case List(), List():
            first, second = chosen.packed(), other.packed()
            later = xp.add(second.segments.starts, first.content.length)
            counts = xp.where(mask, first.counts, second.counts)
            segments = Segments(xp, counts, xp.where(mask, first.segments.starts, later))
            return List(segments, _join_same_type([first.content, second.content]), parameters)
        case Lists(), Lists():
            each = chosen.segments.repeat(mask)
            return chosen.with_content(_choose(each, chosen.content, other.content))
        case Record(), Record():
            fields = {k: _choose(mask, chosen.field(k), other.field(k)) for k in chosen.fields}
            link = merged_link([chosen, other], lambda pair: xp.where(mask, *pair))
            record = Record(xp, fields, chosen.length, parameters, chosen.is_tuple)
            return record.with_link(link).with_unseen(unseen_of([chosen, other]))
        case Option(), Option():
            valid = xp.where(mask, chosen.valid, other.valid)
            return Option(valid, _choose(mask, chosen.content, other.content), parameters)
    assert isinstance(chosen, Union)
    assert isinstance(other, Union)
    contents = [_choose(mask, *pair) for pair in zip(chosen.contents, other.contents, strict=True)]
    return Union(xp.where(mask, chosen.tags, other.tags), contents, parameters)


def select_by_tag(tags: Buffer, contents: Sequence[Layout], target: Type) -> Layout:
    """Return each item from the content that its tag names, under a type that includes theirs.

    A content is merged only with those that go into the same variant of ``target``, so that the
    work grows with the number of contents, and not with its square.
    """
    xp, length, variants = contents[0].xp, contents[0].length, _variants(target)
    valid, new_tags = None, xp.zeros(length, TAG)
    filled: dict[int, Layout] = {}
    for tag, content in enumerate(contents):
        held = xp.equal(tags, tag)
        own, content = unmask(content)
        if own is not None:
            valid = both(xp, valid, xp.logical_or(own, xp.logical_not(held)))
        for mask, piece in _pieces(content, held):
            place = _place_among(variants, piece.type)
            piece = conform(piece, variants[place], mask)
            filled[place] = _choose(mask, piece, filled[place]) if place in filled else piece
            new_tags = xp.where(mask, TAG.type(place), new_tags)
    layouts = [filled.get(k) or blank(xp, each, length) for k, each in enumerate(variants)]
    inner = target.content if isinstance(target, OptionType) else target
    result = Union(new_tags, layouts, inner.parameters) if len(layouts) > 1 else layouts[0]
    if isinstance(target, OptionType):
        return Option(xp.full(length, True) if valid is None else valid, result, target.parameters)
    return result


def _pieces(content: Layout, held: Buffer) -> list[tuple[Buffer, Layout]]:
    """Return the parts of a content that have one type, each with a mask of its items."""
    if isinstance(content, Union):
        xp = content.xp
        return [(xp.logical_and(held, content.holds(k)), x) for k, x in enumerate(content.contents)]
    return [] if isinstance(content.type, UnknownType) else [(held, content)]


def _place_among(variants: Sequence[Type], type: Type) -> int:
    if type in variants:
        return variants.index(type)
    # A bool stays one if the union has a place for it.
    return next(
        place
        for mergebool in (False, True)
        for place, variant in enumerate(variants)
        if _merged(variant, type, mergebool) == variant
    )


def union_of(tags: Buffer, contents: Sequence[Layout], mergebool: bool = False) -> Layout:
    """Return each item from the content that its tag names, merging contents that can be."""
    types = tuple(content.type for content in contents)
    target = common_type(types, mergebool)
    if target == UnionType(types):
        return Union(tags, contents)
    return select_by_tag(tags, contents, target)


def map_variants(
    union: Union, present: Buffer | None, change: Callable[[Layout, Buffer | None], Layout]
) -> Layout:
    """Return a union with each content changed. ``change`` is told which items are in use."""
    changed = [
        change(content, both(union.xp, present, union.holds(tag)))
        for tag, content in enumerate(union.contents)
    ]
    return union_of(union.tags, changed)


def as_mask(layout: Layout) -> tuple[Buffer | None, Buffer] | None:
    """Return flat numbers' validity mask and their values as booleans; None for other layouts."""
    valid, content = unmask(layout)
    return (valid, layout.xp.astype(content.data, BOOL)) if isinstance(content, Leaf) else None

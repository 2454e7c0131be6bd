"""Converting a layout to a given type."""

from __future__ import annotations

from collections.abc import Sequence

from serrate.algorithms.broadcast.broadcast import or_absent
from serrate.algorithms.broadcast.descend import Present, beneath
from serrate.algorithms.merge import select_by_tag
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.nplike import Buffer
from serrate.ir.failure import Failure
from serrate.layouts.buffers import TAG, blank
from serrate.layouts.layout import Layout, Leaf, List, Lists, Option, Record, Regular, Union, both
from serrate.layouts.segments import Segments
from serrate.layouts.types import (
    LeafType,
    ListType,
    OptionType,
    RecordType,
    RegularType,
    Type,
    UnionType,
    UnknownType,
)

_IS_MISSING = Failure(
    ValueError,
    "cannot convert a missing value to a type that allows none",
    "Ask for an option type, or use sr.fill_none or sr.drop_none first.",
)
_WRONG_SIZE = Failure(
    ValueError,
    "cannot convert a list of {} items to the fixed size {}",
    "Ask for var, or use sr.pad_none(array, size, clip=True) first.",
)
_NO_VARIANT = Failure(
    ValueError,
    "an item of the union is of a type that the requested type leaves out",
    "Ask for a union that has all the types in use, or select some items first.",
)


def enforce(layout: Layout, target: Type, present: Present = None) -> Layout:
    """Return a layout's items under another type, checking that those present fit it."""
    xp = layout.xp
    if isinstance(layout.type, UnknownType) or target == OptionType(UnknownType()):
        return blank(xp, target, layout.length)
    match layout, target:
        case _, OptionType():
            option = layout if isinstance(layout, Option) else Option.unmasked(layout)
            inner = both(xp, present, option.valid) if option is layout else present
            content = enforce(option.content, target.content, inner)
            return Option(option.valid, content, target.parameters)
        case Option(), _ if not isinstance(target, UnknownType):
            content = enforce(layout.content, target, both(xp, present, layout.valid))
            return _checked(content, layout.valid, present, _IS_MISSING)
        case Union(), UnionType():
            return _to_union(layout.tags, layout.contents, target, present)
        case Union(), _:
            return _from_union(layout, target, present)
        case _, UnionType() if _find(layout.type, target.contents) is not None:
            return _to_union(xp.zeros(layout.length, TAG), [layout], target, present)
        case Leaf(), LeafType():
            return Leaf(xp, xp.astype(layout.data, target.dtype), target.parameters)
        case Lists(), ListType():
            lists = layout.packed()
            content = enforce(lists.content, target.content, beneath(lists.segments, present))
            return List(lists.segments, content, target.parameters)
        case Lists(), RegularType():
            return _to_regular(layout, target, present)
        case Record(), RecordType():
            return _to_record(layout, target, present)
    raise _impossible(layout.type, target)


def _impossible(source: Type, target: Type) -> TypeError:
    return TypeError(
        f"cannot convert {source} to {target}\n"
        "Ask for numbers in place of numbers, lists of lists and records of records."
    )


def _checked(layout: Layout, condition: Buffer, present: Present, failure: Failure) -> Layout:
    """Return the same items, such that using any part of them makes the check."""
    xp = layout.xp
    index = xp.check(xp.arange(layout.length), or_absent(xp, condition, present), failure)
    return layout.take(index)


def _to_regular(lists: Lists, target: RegularType, present: Present) -> Layout:
    xp, size = lists.xp, target.size
    if lists.size not in (None, size):
        raise _WRONG_SIZE.error([lists.size, size])
    fits = or_absent(xp, xp.equal(lists.counts, size), present)
    starts = xp.check(lists.segments.starts, fits, _WRONG_SIZE, lists.counts, size)
    segments = Segments(xp, xp.full(lists.length, size), starts)
    items = lists.content.take(segments.positions)
    content = enforce(items, target.content, beneath(segments, present))
    return Regular(content, size, lists.length, target.parameters)


def _to_record(record: Record, target: RecordType, present: Present) -> Layout:
    if record.is_tuple != target.is_tuple:
        raise ValueError(
            f"cannot convert {record.type} to {target}\nBuild a tuple or a record with sr.zip."
        )

    def field(name: str, type: Type) -> Layout:
        if name in record:
            return enforce(record.field(name), type, present)
        if not isinstance(type, OptionType):
            raise TypeError(f"there are no values for the new field {name!r}\nMake it an option.")
        return blank(record.xp, type, record.length)

    fields = {name: field(name, type) for name, type in target.contents.items()}
    return Record(record.xp, fields, record.length, target.parameters, target.is_tuple)


def _from_union(union: Union, target: Type, present: Present) -> Layout:
    """Convert a union to a type that is not one.

    If every variant can be converted, each is. Otherwise, all the items must be in the one variant
    that already has the target type.
    """
    xp, types = union.xp, union.type.children

    def converted(tag: int) -> Layout:
        return enforce(union.contents[tag], target, both(xp, present, union.holds(tag)))

    if all(_convertible(each, target) for each in types):
        return select_by_tag(union.tags, [converted(tag) for tag in range(len(types))], target)
    tag = _find(target, types)
    if tag is None:
        raise _impossible(union.type, target)
    return _checked(converted(tag), union.holds(tag), present, _NO_VARIANT)


def _to_union(
    tags: Buffer, contents: Sequence[Layout], target: UnionType, present: Present
) -> Layout:
    """Convert the contents of a union to another union type.

    Variants may be reordered. Beyond that, one call may add variants, drop unused ones, or convert
    a single variant to another type.
    """
    xp, length = contents[0].xp, contents[0].length
    places = [_find(content.type, target.contents) for content in contents]
    unfilled = [place for place in range(len(target.contents)) if place not in places]
    if places.count(None) == len(unfilled) == 1:
        places[places.index(None)] = unfilled.pop()
    if None in places and unfilled:
        kind = TypeError if len(contents) == len(target.contents) else NotImplementedError
        raise kind(
            f"cannot tell which variant of {target} each type should become\n"
            "Add variants, drop variants or change one variant, each in a call of its own."
        )

    new_tags = xp.full(length, TAG.type(-1))
    variants = [blank(xp, each, length) for each in target.contents]
    for tag, (content, place) in enumerate(zip(contents, places, strict=True)):
        if place is not None:
            held, type = xp.equal(tags, tag), target.contents[place]
            variant = enforce(content, type, both(xp, present, held))
            if place in places[:tag]:
                variant = select_by_tag(xp.astype(held, TAG), [variants[place], variant], type)
            variants[place], new_tags = variant, xp.where(held, TAG.type(place), new_tags)
    has_place = or_absent(xp, xp.greater_equal(new_tags, 0), present)
    return Union(
        xp.check(xp.maximum(new_tags, 0), has_place, _NO_VARIANT), variants, target.parameters
    )


def _convertible(source: Type, target: Type) -> bool:
    try:
        enforce(blank(NUMPY, source, 0), target)
    except (TypeError, ValueError, NotImplementedError):
        return False
    return True


def _find(type: Type, among: Sequence[Type]) -> int | None:
    """Return the position of an equal type, or else of one that differs only in parameters."""
    if type in among:
        return among.index(type)
    return next((k for k, other in enumerate(among) if _same_but_for_parameters(type, other)), None)


def _same_but_for_parameters(first: Type, second: Type) -> bool:
    if first.__class__ is not second.__class__ or len(first.children) != len(second.children):
        return False
    if isinstance(first, RecordType) and isinstance(second, RecordType):
        return first.is_tuple == second.is_tuple and all(
            name in second.contents and _same_but_for_parameters(each, second.contents[name])
            for name, each in first.contents.items()
        )
    same_own = all(getattr(first, x, None) == getattr(second, x, None) for x in ("dtype", "size"))
    return same_own and all(map(_same_but_for_parameters, first.children, second.children))

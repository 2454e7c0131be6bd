"""The type of a sample of JSON values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from serrate.io.files.paths import File
from serrate.io.json.text import FLATTEN_IT, TOO_DEEP, Rows, misfit
from serrate.ir.functions import BOOL, FLOAT, INDEX
from serrate.layouts.types import (
    CHAR,
    MAX_DEPTH,
    STRING,
    LeafType,
    ListType,
    OptionType,
    RecordType,
    Type,
    UnionType,
    UnknownType,
)

MAX_FIELDS = 10_000

_KINDS = {bool: "bool", str: "string", list: "list", dict: "record"}


class _RefusedError(Exception):
    """A sample has no type that could be held. Its arguments are the cause and the remedy."""


def sampled_type(file: File, rows: Rows) -> Type:
    """Return the type that Awkward would infer for some rows."""
    try:
        return _type(rows.values, 1)
    except _RefusedError as error:
        fault, remedy = error.args
    line = next((k for x, k in zip(*rows, strict=True) if _is_refused(x)), rows.lines[0])
    raise misfit(file, line, fault, remedy)


def _is_refused(value: Any) -> bool:
    try:
        _type([value], 1)
    except _RefusedError:
        return True
    return False


def _type(values: Sequence[Any], depth: int, has_gaps: bool = False) -> Type:
    if depth > MAX_DEPTH:
        raise _RefusedError(TOO_DEEP, FLATTEN_IT)
    by_kind = defaultdict(list)
    for value in values:
        if value is None:
            has_gaps = True
        else:
            by_kind[_KINDS.get(type(value), "number")].append(value)
    variants = [_of_kind(kind, members, depth) for kind, members in by_kind.items()]
    found = UnionType(tuple(variants)) if len(variants) > 1 else next(iter(variants), UnknownType())
    return OptionType(found) if has_gaps else found


def _of_kind(kind: str, values: Sequence[Any], depth: int) -> Type:
    match kind:
        case "bool":
            return LeafType(BOOL)
        case "number":
            return LeafType(INDEX if all(type(value) is int for value in values) else FLOAT)
        case "string":
            return ListType(LeafType(np.dtype(np.uint8), CHAR), STRING)
        case "list":
            return ListType(_type([item for value in values for item in value], depth + 1))
    fields = defaultdict(list)
    for value in values:
        for name, item in value.items():
            fields[name].append(item)
    if len(fields) > MAX_FIELDS:
        raise _RefusedError(
            f"the objects in one place have more than {MAX_FIELDS} different keys",
            "Store them as lists of pairs, or choose the fields to read with type=.",
        )
    return RecordType(
        {name: _type(items, depth + 1, len(items) < len(values)) for name, items in fields.items()}
    )

"""The type of a sample of JSON values."""

from __future__ import annotations

from typing import Any

from serrate.interop.python.inference import TooManyFieldsError, infer_type
from serrate.io.files.paths import File
from serrate.io.json.text import FLATTEN_IT, TOO_DEEP, Rows, misfit
from serrate.layouts.types import (
    Type,
)

MAX_FIELDS = 10_000

_TOO_MANY_KEYS = "Store them as lists of pairs, or choose the fields to read with type=."


def sampled_type(file: File, rows: Rows) -> Type:
    """Return the type that Awkward would infer for some rows."""
    try:
        return infer_type(rows.values, most_fields=MAX_FIELDS)
    except TooManyFieldsError as error:
        fault, remedy = str(error), _TOO_MANY_KEYS
    except ValueError:
        fault, remedy = TOO_DEEP, FLATTEN_IT
    line = next((k for x, k in zip(*rows, strict=True) if _is_refused(x)), rows.lines[0])
    raise misfit(file, line, fault, remedy)


def _is_refused(value: Any) -> bool:
    try:
        infer_type([value], most_fields=MAX_FIELDS)
    except ValueError:
        return True
    return False

"""Checking the parameters of a type that comes from outside."""

from __future__ import annotations

import json

import numpy as np

from serrate.layouts.time_zones import TIME_ZONE
from serrate.layouts.types import (
    LeafType,
    ListType,
    Parameters,
    RegularType,
    Type,
    is_string,
)

_CHARACTERS = {"string": "char", "bytestring": "byte"}


def checked_parameters(given: object) -> Parameters:
    """Return a private copy of some parameters, without those that are null."""
    try:
        copied = json.loads(json.dumps({} if given is None else given))
    except (TypeError, ValueError, RecursionError):
        copied = None
    if not isinstance(copied, dict):
        raise ValueError("parameters are not a JSON object\nGive names and plain JSON values.")
    parameters = {name: value for name, value in copied.items() if value is not None}
    for name in ("__array__", "__record__", TIME_ZONE):
        if not isinstance(parameters.get(name, ""), str):
            raise ValueError(f"the parameter {name} is not a string\nGive a name, or leave it out.")
    return parameters


def require_sound_text(type: Type) -> None:
    """Refuse a type that is marked as text, or as its characters, and is not made of bytes."""
    marker = type.parameters.get("__array__")
    if is_string(type.parameters):
        is_list = isinstance(type, ListType | RegularType)
        sound = is_list and type.children[0].parameters.get("__array__") == _CHARACTERS[str(marker)]
    elif marker in _CHARACTERS.values():
        sound = isinstance(type, LeafType) and type.dtype == np.uint8
    else:
        return
    if not sound:
        raise ValueError(
            f"the parameter __array__ = {marker!r} does not fit the items that carry it\n"
            'Text is a "string" list of uint8 "char", or a "bytestring" list of uint8 "byte".'
        )

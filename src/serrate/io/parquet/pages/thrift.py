"""As much of Thrift's compact protocol as a page header uses."""

from __future__ import annotations

from typing import Any, TypeAlias

Struct: TypeAlias = dict[int, Any]
"""Fields by their numbers: integers, booleans and structs."""

_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """Return an unsigned integer of seven bits a byte, and where it ends."""
    value = shift = 0
    while (byte := data[at]) > 0x7F:
        value |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | byte << shift, at + 1


def read_struct(data: memoryview, at: int = 0) -> tuple[Struct, int]:
    """Return a struct without its byte strings, and where it ends."""
    fields: Struct = {}
    number = 0
    while head := data[at]:
        at, kind = at + 1, head & 0xF
        if head > 0xF:
            number += head >> 4
        else:
            zigzag, at = read_varint(data, at)
            number = zigzag >> 1
        if _I16 <= kind <= _I64:
            # Most integers are of one byte, and a call costs more than the rest of this loop.
            zigzag, at = (data[at], at + 1) if data[at] <= 0x7F else read_varint(data, at)
            fields[number] = (zigzag >> 1) ^ -(zigzag & 1)
        elif kind == _BINARY:
            size, at = (data[at], at + 1) if data[at] <= 0x7F else read_varint(data, at)
            at += size
        elif kind == _STRUCT:
            fields[number], at = read_struct(data, at)
        elif kind in (_TRUE, _FALSE):
            fields[number] = kind == _TRUE
        else:
            raise ValueError("a page header is damaged")
    return fields, at + 1

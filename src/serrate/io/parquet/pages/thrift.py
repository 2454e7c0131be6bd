"""As much of Thrift's compact protocol as a page header uses."""

from __future__ import annotations

from typing import NoReturn

DAMAGED_HEADER = "a page header is damaged"

_TRUE, _FALSE, _I16, _I64, _BINARY, _STRUCT = 1, 2, 4, 6, 8, 12


class Struct(dict[int, int]):
    """Integers and booleans, by their field numbers. The fields that are structs lie apart."""

    def __init__(self) -> None:
        self.structs: dict[int, Struct] = {}

    def __missing__(self, number: int) -> NoReturn:
        raise ValueError(DAMAGED_HEADER)

    def inner(self, number: int) -> Struct:
        """Return a field that is a struct."""
        if number not in self.structs:
            raise ValueError(DAMAGED_HEADER)
        return self.structs[number]


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """Return an unsigned integer of seven bits a byte, and where it ends."""
    value = shift = 0
    while (byte := data[at]) > 0x7F:
        value |= (byte & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if shift > 63:
            raise ValueError("a page has an integer of more than 64 bits")
    return value | byte << shift, at + 1


def read_struct(data: memoryview, at: int = 0) -> tuple[Struct, int]:
    """Return a struct without its byte strings, and where it ends.

    Raises:
        IndexError: If it goes on beyond the data.
    """
    fields, number = Struct(), 0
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
            fields.structs[number], at = read_struct(data, at)
        elif kind in (_TRUE, _FALSE):
            fields[number] = kind == _TRUE
        else:
            raise ValueError(DAMAGED_HEADER)
    return fields, at + 1

"""How many partitions each file is cut into. That depends only on the files and on the options."""

from __future__ import annotations

import math
from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

LEAST_ROWS, MOST_ROWS = 250_000, 2_000_000
"""The range of a partition's default size. Larger ones mean fewer tasks, and longer GPU tiles."""
ENOUGH_PARTITIONS = 100
"""Default partitions grow so that a job has about this many. As many files get the largest."""


class Extent(NamedTuple):
    """How large a file is, as far as is known.

    Attributes:
        size: Its bytes, if its file system has told them.
        rows: None if the file was not looked at.
        most_parts: Into how many parts of the smallest size it can be cut.
    """

    size: int | None
    rows: float | None = None
    most_parts: float = 1


def smallest_part(rows_per_partition: int | None) -> int:
    """Return the fewest rows that a file would be cut into parts of."""
    return rows_per_partition or LEAST_ROWS


def guess_rows(extents: Sequence[Extent]) -> list[tuple[float, float]]:
    """Return each file's rows and its most parts. One that was not looked at goes by its size."""
    seen = [each for each in extents if each.rows is not None]
    sizes = [each.size for each in seen if each.size]
    mean_size = sum(sizes) / len(sizes) if sizes else None
    mean_rows = sum(each.rows or 0 for each in seen) / len(seen)
    mean_parts = sum(each.most_parts for each in seen) / len(seen)
    guesses = []
    for size, rows, most_parts in extents:
        scale = size / mean_size if size is not None and mean_size else 1
        guesses.append(
            (scale * mean_rows, scale * mean_parts) if rows is None else (rows, most_parts)
        )
    return guesses


def count_parts(
    guesses: Sequence[tuple[float, float]], rows_per_partition: int | None
) -> list[int]:
    """Return the number of partitions of each file, given what `guess_rows` has found."""
    if rows_per_partition is None:
        even_share = int(sum(rows for rows, _ in guesses)) // ENOUGH_PARTITIONS
        wanted = MOST_ROWS if len(guesses) >= ENOUGH_PARTITIONS else max(even_share, LEAST_ROWS)
        rows_per_partition = min(wanted, MOST_ROWS)
    return [
        max(1, min(math.ceil(round(rows) / rows_per_partition), round(most)))
        for rows, most in guesses
    ]


def partition_rows(rows_per_partition: int | None) -> int | None:
    """Return ``rows_per_partition`` as an int or None. Raise unless it is positive or None."""
    if rows_per_partition is None:
        return None
    is_integer = isinstance(rows_per_partition, Integral) and rows_per_partition is not True
    if not is_integer or rows_per_partition < 1:
        raise ValueError(
            f"rows_per_partition must be a positive integer, not {rows_per_partition!r}\n"
            "Give a number of rows, or None for the default."
        )
    return int(rows_per_partition)

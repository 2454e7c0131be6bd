"""Turning what a program raises into an error that names a line, a file and a row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from dask.utils import format_bytes

from serrate.backends.base import Bindings
from serrate.backends.interpreter import interpret
from serrate.execution.source import Chunk
from serrate.execution.worker.memory import ALL_ROWS, require_room
from serrate.ir.failure import CheckFailedError, DeviceFullError, TooLargeError
from serrate.ir.node import Node
from serrate.ir.program import Program


def interpret_once(program: Program, bindings: Bindings, memory_limit: int = 2**62) -> list[Any]:
    """Run a program that belongs to no partition, so that its errors name only a line."""
    try:
        return interpret(program, bindings, memory_limit, _require_room)
    except CheckFailedError as error:
        raise failed_check(error) from None
    except TooLargeError as error:
        raise too_large(error, "a step over all rows") from None


def _require_room(node: Node, size: int) -> None:
    # NumPy needs scratch space beside a result, and most of all to sort.
    require_room(size * {"argsort": 4, "concat": 1}.get(node.op, 2), ALL_ROWS, node.source)


def failed_check(error: CheckFailedError, place: str | None = None) -> Exception:
    """Return the user's error for a check that failed in the interpreter."""
    assert error.failure is not None
    return error.failure.error(error.details, error.source, place)


def too_large(error: TooLargeError, what: str, place: str | None = None) -> MemoryError:
    """Return the user's error for work that cannot be split any further."""
    limit = format_bytes(error.limit)
    cause = f"{what} needs {format_bytes(error.needed)}, but the limit is {limit}"
    remedy = "Select fewer items before this step, or raise the dask setting serrate.memory-limit."
    if isinstance(error, DeviceFullError):
        cause = f"the GPU, which has {limit}, has no room for the histograms, the tables and {what}"
        remedy = 'Use backend="numpy", or make the histograms or the tables smaller.'
    places = [f"  {where}" for where in (error.source, place) if where]
    return MemoryError("\n".join([cause, *places, remedy]))


def place_of(chunks: Sequence[Chunk], start: int, stop: int) -> str | None:
    """Return a phrase such as "in a.root, rows 5 to 9" for a range of some chunks' rows.

    ``start`` and ``stop`` count from the first row of the first chunk.
    """
    spans: list[tuple[str | None, int, int]] = []
    for chunk in chunks:
        low, high = chunk.first_row + max(start, 0), chunk.first_row + min(stop, chunk.rows)
        if low < high:
            if spans and spans[-1][0] == chunk.file and spans[-1][2] == low:
                low = spans.pop()[1]
            spans.append((chunk.file, low, high))
        start, stop = start - chunk.rows, stop - chunk.rows
    words = [
        ("" if file is None else f"{file}, ")
        + (f"row {low}" if high - low == 1 else f"rows {low} to {high - 1}")
        for file, low, high in spans
    ]
    return "in " + " and ".join(words) if words else None


def bisect(
    attempt: Callable[[int, int], None], chunks: Sequence[Chunk], start: int, stop: int
) -> Exception | None:
    """Return the error for the first row in a range that fails a check, or None if none does.

    ``attempt(start, stop)`` interprets some rows, and raises if a check fails. The ranges on which
    it succeeds are consecutive and in order, so it may carry state from one to the next. If no
    single row fails, the error names the shortest range that was seen to fail.
    """
    found = None
    # Try an empty range first: a check that fails even then is not the fault of any row.
    pending = [(start, stop), (start, start)]
    while pending:
        start, stop = pending.pop()
        try:
            attempt(start, stop)
            continue
        except CheckFailedError as error:
            found = failed_check(error, place_of(chunks, start, stop))
            pending.clear()
        except TooLargeError as error:
            if stop - start <= 1:
                return too_large(error, "one row", place_of(chunks, start, stop))
        if stop - start > 1:
            pending += halves(start, stop)
    return found


def halves(start: int, stop: int) -> list[tuple[int, int]]:
    """Return the halves of a range of rows, reversed, so that a stack pops the first half first."""
    middle = (start + stop) // 2
    return [(middle, stop), (start, middle)]

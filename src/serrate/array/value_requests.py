"""Keeping track of the lines of an analysis that ask for values.

While a batch run traces an analysis, a request cannot be met. It is noted before it raises, since
the analysis may catch the error, and the run must still learn that one trace will not do. While the
run calls the analysis for a partition, requests are met, and timed for the report.
"""

from __future__ import annotations

import contextlib
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple

from serrate.ir.source_line import SourceLine, current_line

USE_A_CALLBACK = "sr.map_items, sr.map_rows or sr.map_partitions, which call it on the workers"


class ValueRequest(NamedTuple):
    """What a line asked for, and what it could use ``instead`` so as to stay in the trace."""

    line: SourceLine | None
    what: str
    instead: str


class ValueRequests:
    """The requests of one call of an analysis, in order, with their number and their time."""

    def __init__(self) -> None:
        self.calls: Counter[ValueRequest] = Counter()
        self.seconds: defaultdict[ValueRequest, float] = defaultdict(float)
        self.is_answering = False

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        """Within this block, note the requests that this thread makes."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[ValueRequests | None] = ContextVar("serrate_value_requests", default=None)


@contextlib.contextmanager
def asking(what: str, instead: str) -> Iterator[None]:
    """Count a block as one request for values, whatever others it makes."""
    requests = _current.get()
    if requests is None or requests.is_answering:
        yield
        return
    request, began = ValueRequest(current_line(), what, instead), time.perf_counter()
    requests.calls[request] += 1
    requests.is_answering = True
    try:
        yield
    finally:
        requests.is_answering = False
        requests.seconds[request] += time.perf_counter() - began


def note_request(what: str, instead: str) -> bool:
    """Note a request that takes no time, and return whether a batch run is listening."""
    with asking(what, instead):
        return _current.get() is not None


def remedy_for(what: str, instead: str, outside_a_run: str) -> str:
    """Note a request that a lazy array cannot meet, and return the last line of its error."""
    if not note_request(what, instead):
        return outside_a_run
    return f"Pass per_partition=True to sr.run, to be called for each partition; or use {instead}."

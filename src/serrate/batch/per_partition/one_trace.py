"""Deciding whether one trace of a processor gives what a call for each chunk would.

coffea calls ``process`` for each chunk, and adds the outputs up. Tracing it once, for a whole
dataset, is faster, and has the same answer if:

- it asks for no value, and reads nothing about its chunk;
- no row's result depends on other rows, as those of ``events[:5]`` or ``pt > ak.mean(pt)`` do;
- its outputs come from the rows alone. A plain 1, or a list, grows with each call.

In any doubt, the answer is no, since a call for each chunk is never wrong.
"""

from __future__ import annotations

import contextlib
import numbers
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

import boost_histogram as bh

from serrate.adapters.hist import twin_of
from serrate.array.array import Array
from serrate.array.value_requests import ValueRequests
from serrate.backends.tracer import TYPETRACER
from serrate.batch.merge_rules import Rule
from serrate.batch.metadata import CHUNK_KEYS, Metadata
from serrate.batch.per_partition.accumulate import merges_by_key
from serrate.execution.collection import request_of
from serrate.execution.source import Source
from serrate.hist.histogram import Hist
from serrate.ir.node import Node
from serrate.ir.primitive import PRIMITIVES
from serrate.ir.program import walk


class NotOneTraceError(Exception):
    """Says why a processor must be called for each chunk, in words that follow "because"."""


@contextlib.contextmanager
def asking_for_no_value(is_coffeas: bool) -> Iterator[None]:
    """Listen for requests while tracing. With ``is_coffeas``, one or an error ends the trace."""
    requests, fault = ValueRequests(), None
    try:
        with requests.noting():
            yield
    except Exception as error:
        if not is_coffeas:
            raise
        fault = error
    if is_coffeas and requests.calls:
        line, what, _ = next(iter(requests.calls))
        raise NotOneTraceError(f"it needs values to {what}" + (f"\n  {line}" if line else ""))
    if isinstance(fault, NotOneTraceError):
        raise fault
    if isinstance(fault, KeyError) and str(fault).strip("'") in CHUNK_KEYS:
        raise NotOneTraceError(f"it reads events.metadata[{fault}]")
    if fault is not None:
        raise NotOneTraceError(f"tracing it raised {described(fault)}")


def described(error: BaseException) -> str:
    """Return an error's type and its first line."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"


def require_dataset_metadata(metadata: Metadata) -> None:
    """Refuse a trace that may have looked for the metadata that only a chunk has."""
    if metadata.all_read or not CHUNK_KEYS.isdisjoint(metadata.read):
        raise NotOneTraceError("it reads the metadata of its chunk")


def require_all_written(unreturned: int) -> None:
    """Refuse a trace with writes that it has not returned, which a chunk would make at once."""
    if unreturned:
        raise NotOneTraceError("it writes files that are not among its outputs")


def require_additive(output: Any, as_awkward: bool, where: str = "its output") -> None:
    """Refuse an output that would be different for two calls, even if one had no rows.

    With ``as_awkward``, also refuse arrays, which only a call for each chunk gives in coffea's
    types.
    """
    if isinstance(output, Mapping):
        if not (merges_by_key(output) or type(output).__module__.startswith("coffea.")):
            raise NotOneTraceError(f"{where} is a {type(output).__name__}, which has its own +")
        for key, value in output.items():
            require_additive(value, as_awkward, f"{where}[{key!r}]")
    elif as_awkward and isinstance(output, Array) and output.ndim:
        raise NotOneTraceError(f"{where} is an array")
    elif not _is_from_rows(output):
        raise NotOneTraceError(f"{where} is added up over the chunks, but is no sum of rows")


def _is_from_rows(value: Any) -> bool:
    if (pair := twin_of(value)) is not None:
        return all(map(_is_from_rows, pair))
    if isinstance(value, Hist):
        blocks = [block for block in value._blocks if block.buffers]
        return all(x.xp is TYPETRACER and x.buffers[0].op in ("accumulate", "pick") for x in blocks)
    if isinstance(value, bh.Histogram):
        return bool(value.empty(flow=True))
    if request_of(value) is not None or isinstance(value, Set):
        return True
    return not value if isinstance(value, numbers.Number) else type(value) is list and not value


def require_local(outputs: Sequence[Node], events: Source, rules: Sequence[Rule]) -> None:
    """Refuse a program in which anything but the last reductions looks across rows."""
    after_reduction: set[Node] = set()
    for node in walk(outputs):
        is_collective = PRIMITIVES[node.op].is_collective
        is_later = not after_reduction.isdisjoint(node.operands)
        gathers = node.op == "before" or (node.op == "fold" and node.params[0] is None)
        if gathers or node.domain not in (None, events) or (is_later and node.domain is not None):
            line = f"\n  {node.source}" if node.source else ""
            raise NotOneTraceError(f"it works across rows{line}")
        if is_collective or is_later:
            after_reduction.add(node)
    if any(rule.counts_calls or rule.obstacle for rule in rules):
        raise NotOneTraceError("an output is added up over the chunks, but is no sum of rows")

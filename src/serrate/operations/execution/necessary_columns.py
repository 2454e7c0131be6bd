"""`necessary_columns`."""

from __future__ import annotations

from typing import Any

from serrate.execution.collection import outputs_in
from serrate.execution.source import stored_keys


def necessary_columns(*outputs: Any) -> set[str]:
    """Return the dotted names of the columns whose values some lazy objects need.

    Nothing is read. A column that serves only for its list lengths or its missing values is left
    out; `explain` shows those.

    Args:
        *outputs: Lazy arrays and histograms, or containers of them.

    >>> import awkward as ak
    >>> rows = ak.Array([{"met": 1.5, "jets": [{"pt": 30.0, "eta": 0.1}]}])
    >>> events = sr.from_awkward(rows, npartitions=1)
    >>> sorted(sr.necessary_columns(events.met[sr.any(events.jets.pt > 20, axis=1)]))
    ['jets.pt', 'met']
    >>> sr.necessary_columns(sr.num(events.jets))
    set()
    """
    return {key.column for key in stored_keys(outputs_in(outputs)) if key.role == "data"}

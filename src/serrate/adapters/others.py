"""Libraries that only need Awkward's own arrays."""

from __future__ import annotations

from serrate.adapters.calls import by_rows, by_value
from serrate.adapters.patching import adapts

adapts("vector", "zip", "Array", "awk")(by_rows)
adapts("fastjet", "ClusterSequence.__init__")(by_value)
adapts("numba.core.registry", "CPUDispatcher.__call__")(by_value)
adapts(
    "uproot.writing.writable",
    "WritableDirectory.__setitem__",
    "WritableDirectory.mkrntuple",
    "WritableDirectory.mktree",
    "WritableDirectory.update",
    "WritableNTuple.extend",
    "WritableTree.extend",
)(by_value)

"""Libraries that only need Awkward's own arrays."""

from __future__ import annotations

from typing import Any

from serrate.adapters.calls import by_rows, by_value
from serrate.adapters.patching import Target, adapts
from serrate.array.dispatch import fall_back
from serrate.array.operands import is_awkward_array
from serrate.interop.awkward import import_awkward
from serrate.operations.conversion._fallback import mapped

adapts("vector", "zip", "Array", "awk")(by_rows)
adapts("fastjet", "ClusterSequence.__init__")(by_value)
adapts(
    "uproot.writing.writable",
    "WritableDirectory.__setitem__",
    "WritableDirectory.mkrntuple",
    "WritableDirectory.mktree",
    "WritableDirectory.update",
    "WritableNTuple.extend",
    "WritableTree.extend",
)(by_value)


@adapts("numba.core.registry", "CPUDispatcher.__call__")
def _call_kernel(target: Target, /, *args: Any, **kwargs: Any) -> Any:
    def whole(value: Any) -> Any:
        # Compiled code cannot ask for a field when it gets to it.
        return import_awkward().materialize(value) if is_awkward_array(value) else value

    def call(*args: Any, **kwargs: Any) -> Any:
        return target(*mapped(whole, args), **mapped(whole, kwargs))

    return fall_back("a Numba kernel", call, args, kwargs)

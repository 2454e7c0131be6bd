"""`explain`."""

from __future__ import annotations

from typing import Any

from serrate.execution.collection import lines_of_all, requests_in
from serrate.execution.explain import describe_plan
from serrate.execution.plan.planner import make_plan


def explain(*outputs: Any) -> str:
    """Return an account of how some lazy objects would be computed together.

    For each stage it gives the source, the columns read, the tasks, the functions that cannot be
    fused, and the kernels with the source lines behind them. No data is read, and nothing is
    compiled. The text is for people: its form may change.

    Args:
        *outputs: Lazy arrays and histograms, or containers of them.

    >>> import awkward as ak
    >>> events = sr.from_awkward(ak.Array([{"x": 1.0, "y": 2.0}] * 4), npartitions=2)
    >>> print(sr.explain(sr.sum(events.x * 2)))
    stage 1: 4 rows in memory
      columns: x
      tasks: 2 for partitions, 1 to combine them
      kernels: ...
    """
    requests = requests_in(outputs)
    nodes = [node for request in requests for node in request.outputs]
    if not nodes:
        return "nothing to compute: no output is lazy"
    lines = lines_of_all(requests)
    return "\n".join(describe_plan(*make_plan(nodes, lines, is_private=True), lines))

"""Computing whatever is still deferred in one partition's output."""

from __future__ import annotations

from typing import Any

from serrate.array.array import Array
from serrate.backends.deferred import Deferred
from serrate.batch.merge_rules import MergeRules
from serrate.batch.per_partition.accumulate import AwkwardRows, Reduction, Rows, merges_by_key
from serrate.batch.skeleton import Skeleton
from serrate.execution.collection import Request, request_of
from serrate.operations.conversion.to_awkward import to_awkward


def computed_output(returned: Any, xp: Deferred, as_awkward: bool) -> Any:
    """Return a copy of an output with values in it, and `Shares` where those merge by meaning."""
    skeleton = Skeleton(returned, _request_of)
    merging = MergeRules(skeleton.lazy, skeleton.requests, lambda node: node.op == "input")
    nodes = [node for request in skeleton.requests for node in request.outputs]
    if any(node.domain is not None for node in nodes):
        raise TypeError(
            "the output of a partition holds a lazy array from other files\n"
            "Compute that array before the run, and let the analysis hold the result."
        )
    # Sums of one partition are added to in place, and the values that are shared must not be.
    values = iter([x.copy() for x in xp.values([*nodes, *merging.states])])
    results = [x.assemble([next(values) for _ in x.outputs]) for x in skeleton.requests]
    states = list(values)
    shares: dict[int, Any] = {}
    for hole, rule in enumerate(merging.rules):
        result = results[hole]
        if as_awkward and isinstance(result, Array):
            results[hole] = to_awkward(result)
        if rule.joins:
            shares[hole] = (AwkwardRows if as_awkward else Rows)((result,))
        elif rule.recipe is not None and not (rule.adds or rule.counts_calls):
            shares[hole] = Reduction(((rule.recipe, states),))
    return _with_shares(skeleton.filled(results), skeleton.outline, shares)


def _with_shares(output: Any, outline: Any, shares: dict[int, Any]) -> Any:
    if isinstance(outline, int):
        return shares.get(outline, output)
    if outline is not None and merges_by_key(output):
        for key in outline.keys() & output.keys():
            output[key] = _with_shares(output[key], outline[key], shares)
    return output


def _request_of(value: Any) -> Request | None:
    is_deferred = isinstance(value, Array) and isinstance(value._layout.xp, Deferred)
    return value._request_of_nodes() if is_deferred else request_of(value)

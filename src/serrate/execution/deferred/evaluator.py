"""Answering a request for the values of deferred nodes.

The columns that the request needs are read, if they have not been. Any opaque calls on its way are
made. The rest runs as one program over the whole partition, and its results become inputs of later
requests.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any

from dask.utils import format_bytes

from serrate.backends.base import RunOptions
from serrate.backends.deferred import Deferred, Supplier
from serrate.backends.interpreter import interpret
from serrate.execution.deferred.templates import Template, make_template, template_for
from serrate.execution.settings import Settings
from serrate.execution.worker.errors import failed_check
from serrate.execution.worker.interruption import Interruption
from serrate.execution.worker.placement import place_deferred, using
from serrate.execution.worker.resources import deferred_memory_limit
from serrate.ir.failure import CheckFailedError, TooLargeError
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import walk

EVALUATOR: ContextVar[Evaluator | None] = ContextVar("serrate_evaluator", default=None)
"""Set while an analysis is being called for one partition."""


class Evaluator(Deferred):
    """Computes the values of one partition's arrays.

    Args:
        rows: How many the partition has, which decides whether compiling pays.
        unwatched: Gives the context for Serrate's own work, on which no checkpoint depends.
    """

    def __init__(
        self,
        settings: Settings,
        rows: int,
        unwatched: Callable[[], contextlib.AbstractContextManager[Any]] = contextlib.nullcontext,
    ) -> None:
        super().__init__()
        self.placement = place_deferred(settings)
        self._rows, self._unwatched, self._interruption = rows, unwatched, Interruption()
        limit = deferred_memory_limit(settings)
        self._options = RunOptions(settings.compile, limit, rows, limit)

    def values(self, nodes: Sequence[Node]) -> list[Any]:
        if wanted := [x for x in dict.fromkeys(nodes) if not self._has(x)]:
            with self._unwatched():
                self._compute(wanted)
        return list(map(self._value, nodes))

    def _has(self, node: Node) -> bool:
        return node in self.computed or node.op == "constant"

    def _value(self, node: Node) -> Any:
        return node.params[0].value if node.op == "constant" else self.computed[node]

    def _store(self, node: Node, value: Any) -> None:
        if not self._has(node):
            self.computed[node] = value
            if node.length is not None:
                self._store(node.length, INDEX.type(len(value)))

    def _compute(self, wanted: list[Node]) -> None:
        self._interruption.check()
        order = walk(wanted, self.computed.__contains__)
        if outside := [x for x in order if _comes_from_outside(x) and x not in self.computed]:
            # This list would make every node look as if it were still in use.
            order.clear()
            self._supply([x for x in outside if x.op == "input"])
            self._call([x for x in outside if x.op != "input"])
            wanted = [x for x in wanted if not self._has(x)]
            order = walk(wanted, self.computed.__contains__)
        if wanted:
            template = template_for(order, wanted, self.computed)
            outputs = self._run(template, order)
            for position, place in template.results.items():
                self._store(order[position], outputs[place])

    def _supply(self, inputs: Sequence[Node]) -> None:
        by_supplier: defaultdict[Supplier, dict[Hashable, Node]] = defaultdict(dict)
        for node in inputs:
            if node.domain is not None:
                raise TypeError(
                    "cannot combine a partition's arrays with a lazy array from elsewhere\n"
                    "Compute that array before the run, and let the analysis hold the result."
                )
            by_supplier[node.params[1].supplier][node.params[1].key] = node
        for supplier, nodes in by_supplier.items():
            buffers = supplier(list(nodes))
            for key, node in nodes.items():
                self._store(node, buffers[key])

    def _call(self, picks: Sequence[Node]) -> None:
        for pick in picks:
            (call,), (position,) = pick.args, pick.params
            if call not in self.computed:
                self.computed[call] = call.params[0](*self.values(call.args))
            result = self.computed[call][position]
            self._store(pick, result if pick.op == "pick" else INDEX.type(len(result)))

    def _run(self, template: Template, order: Sequence[Node]) -> list[Any]:
        backend, _, _, device = self.placement
        bindings: dict[Hashable, Any] = {k: self._value(order[k]) for k in template.parameters}
        try:
            with using(backend, device):
                return backend.start(template.program, self._options).feed(bindings, self._rows)
        except TooLargeError as error:
            raise MemoryError(
                f"one step needs {format_bytes(error.needed)} for {self._rows:,} rows, "
                f"but the limit is {format_bytes(error.limit)}\n"
                "Pass a smaller rows_per_partition= to sr.run, or chunksize= to the Runner."
            ) from None
        except CheckFailedError:
            pass
        # Compiled code does not say which check failed, and a template has another request's lines.
        own = make_template(order, list(template.results), self.computed, template.constants)
        try:
            interpret(own.program, bindings)
        except CheckFailedError as error:
            raise failed_check(error) from None
        raise AssertionError("a check failed in the backend, but holds in the interpreter")


def _comes_from_outside(node: Node) -> bool:
    return node.op == "input" or (node.op in ("pick", "pick_length") and node.args[0].op == "call")

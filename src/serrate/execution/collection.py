"""What makes lazy arrays, histograms and writes computable, by Serrate or by dask.

Each of them inherits from `Collection` and implements `_request`, which says which nodes to compute
and how to build the result from their values. From that, `Collection` provides `compute` and the
methods of dask's collection protocol. `compute_together` computes many objects with one plan.
"""

from __future__ import annotations

import abc
import copy
import functools
import hashlib
import operator
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import dask.base
import dask.local
import dask.threaded
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task
from dask.typing import Key

from serrate.execution.containers import Repack, find
from serrate.execution.dask.handed_over import is_computed_alone
from serrate.execution.dask.layer import PlanLayer, layer_name, output_keys
from serrate.execution.dask.partitioned_output import PartitionedOutput
from serrate.execution.dask.shared_plan import Optimiser, offer
from serrate.execution.dask.submit import Tasks
from serrate.execution.deferred.evaluator import EVALUATOR
from serrate.execution.report import Report
from serrate.execution.settings import Settings
from serrate.execution.source import Chunk
from serrate.execution.sources.persisted import PersistedSource
from serrate.execution.worker.memory import ALL_ROWS
from serrate.execution.worker.tiles import Nesting, join
from serrate.ir.node import Node
from serrate.ir.program import walk
from serrate.ir.source_line import Lines
from serrate.layouts.layout import Layout


class Request(NamedTuple):
    """What to compute for a lazy object.

    Attributes:
        outputs: Global nodes, or partitioned buffers, which are joined over the partitions.
        assemble: A picklable function from their host values, in order, to the result.
        lines: The user's lines that the object came from.
    """

    outputs: tuple[Node, ...]
    assemble: Callable[[list[Any]], Any]
    lines: Lines = 0


class Collection(abc.ABC):
    """A mixin that makes a lazy object a dask collection. It keeps no state."""

    __slots__ = ()

    @abc.abstractmethod
    def _request(self) -> Request | None:
        """Return what to compute for the object as it now stands, or None if it is eager."""

    def _has_request(self) -> bool:
        return self._request() is not None

    def compute(self, backend: str | None = None, **dask_options: Any) -> Any:
        """Return the eager result. To get several from one read, use `serrate.compute`.

        Args:
            backend: The backend for every partition. By default, each worker chooses.
            **dask_options: Passed to `dask.compute`, such as ``scheduler="sync"``.
        """
        if not self._has_request():
            return self
        (result,), _ = compute_together([self], Settings.capture(backend), dask_options)
        return result

    def _partitioned_rows(self) -> Layout | None:
        """Return the object's lazy rows, if dask should see a key for each of their partitions.

        Its request must then be for their number and their buffers.
        """
        return None

    def _with_rows(self, layout: Layout) -> Any:
        """Return an object like this one, which has `_partitioned_rows`, over other rows."""
        raise NotImplementedError

    def _outputs(self) -> Sequence[Node] | PartitionedOutput | None:
        if (rows := self._partitioned_rows()) is not None:
            return PartitionedOutput.of(rows)
        request = self._request()
        return None if request is None else request.outputs

    def __dask_graph__(self) -> HighLevelGraph | None:
        outputs, settings = self._outputs(), Settings.capture()
        if outputs is None:
            return None
        name = layer_name(outputs, settings)
        layer = PlanLayer(name, outputs, settings, may_meet_others=not is_computed_alone())
        offer(layer)
        return layer.as_graph()

    def __dask_keys__(self) -> list[Key]:
        outputs = self._outputs()
        if outputs is None:
            return []
        return output_keys(layer_name(outputs, Settings.capture()), outputs)

    def __dask_layers__(self) -> tuple[str, ...]:
        outputs = self._outputs()
        return () if outputs is None else (layer_name(outputs, Settings.capture()),)

    def __dask_tokenize__(self) -> tuple[str, ...]:
        request = self._request()
        rest = cloudpickle.dumps(self if request is None else request.assemble)
        return *self.__dask_layers__(), hashlib.sha256(rest).hexdigest()

    @property
    def __dask_optimize__(self) -> Optimiser:
        return Optimiser(next(iter(self.__dask_layers__()), None))

    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        request = self._request()
        assert request is not None
        finish = _assembled if self._partitioned_rows() is None else assemble_chunks
        return functools.partial(finish, request.assemble), ()

    def __dask_postpersist__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        # Copy both now: the object may be changed later, and its keys depend on the settings.
        return _persisted, (copy.copy(self), self.__dask_keys__())


def _persisted(graph: Mapping[Key, Any], original: Collection, keys: Sequence[Key]) -> Any:
    """Return an object over the results in a graph: lazy rows, or else its computed value."""
    values = [graph[key] for key in keys]
    if isinstance(values[0], Alias | Task):
        # The caller is dask.optimize, which computes nothing. Plans are optimised in any case.
        return original
    if (rows := original._partitioned_rows()) is not None:
        return original._with_rows(PersistedSource(rows.type, values).trace(like=rows))
    finish, _ = original.__dask_postcompute__()
    return finish([value.result() if hasattr(value, "result") else value for value in values])


def assemble_chunks(assemble: Callable[[list[Any]], Any], chunks: Sequence[Chunk]) -> Any:
    """Return the eager result for consecutive chunks that have all their buffers."""
    whole = join(Nesting(chunks[0].buffers), chunks, ALL_ROWS)
    return assemble([whole.rows, *whole.buffers.values()])


def _assembled(assemble: Callable[[list[Any]], Any], delivered: Sequence[Any]) -> Any:
    return assemble(list(delivered[0].values))


def request_of(candidate: object) -> Request | None:
    """Return an object's request, if it is one of Serrate's and lazy."""
    return candidate._request() if isinstance(candidate, Collection) else None


def lazy_in(objects: Sequence[Any], traverse: bool = True) -> tuple[list[Any], Repack]:
    """Return the dask collections among some objects or in containers, and how to replace them."""

    def is_lazy(candidate: object) -> bool:
        if isinstance(candidate, Collection):
            return candidate._has_request()
        return dask.base.is_dask_collection(candidate)

    return find(objects, is_lazy, traverse)


def requests_in(objects: Sequence[Any]) -> list[Request]:
    """Return the requests of the lazy objects among some objects, or in containers among them."""
    return list(filter(None, map(request_of, lazy_in(objects)[0])))


def lines_of_all(requests: Iterable[Request | None]) -> Lines:
    """Return the source lines that some requests came from."""
    return functools.reduce(operator.or_, (each.lines for each in requests if each), 0)


def outputs_in(objects: Sequence[Any]) -> list[Node]:
    """Return the nodes to compute for all the lazy objects that `requests_in` finds."""
    return [node for request in requests_in(objects) for node in request.outputs]


def compute_together(
    collections: Sequence[Any], settings: Settings, dask_options: dict[str, Any]
) -> tuple[list[Any], Report]:
    """Compute dask collections of any kind, with one plan for all of Serrate's."""
    requests = [request_of(collection) for collection in collections]
    outputs = [node for request in filter(None, requests) for node in request.outputs]
    foreign = [each for each, request in zip(collections, requests, strict=True) if request is None]
    values: Sequence[Any] = ()
    report = Report()
    evaluator = EVALUATOR.get()
    if evaluator is not None and all(x.domain is None for x in walk(outputs)):
        values = evaluator.values(outputs)
        computed = list(dask.base.compute(*foreign, **dask_options))
    elif outputs:
        settings = settings.with_scheduler(dask_options)
        name = f"serrate-{uuid.uuid4().hex}"
        lines = lines_of_all(requests)
        job = PlanLayer(name, outputs, settings, lines, may_meet_others=bool(foreign)).job
        (values, report, _), *computed = Tasks.of_jobs([job]).compute(*foreign, **dask_options)
    else:
        computed = list(dask.base.compute(*foreign, **dask_options))
    ours, theirs = iter(values), iter(computed)
    results = [
        next(theirs) if each is None else each.assemble([next(ours) for _ in each.outputs])
        for each in requests
    ]
    return results, report

"""The dask collection protocol, for any object that can say which nodes it stands for."""

from __future__ import annotations

import abc
import functools
import hashlib
import uuid
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import cloudpickle
import dask.base
import dask.threaded
from dask.highlevelgraph import HighLevelGraph

from serrate.partitions.fingerprint import fingerprint
from serrate.partitions.layer import PlanLayer
from serrate.partitions.pooling import Optimiser, offer
from serrate.partitions.report import Report
from serrate.partitions.settings import Settings
from serrate.program.node import Node


class Request(NamedTuple):
    """What to compute for a lazy object.

    Attributes:
        outputs: Global nodes, or partitioned buffers, which are joined over the partitions.
        assemble: A picklable function from their host values, in order, to the result.
    """

    outputs: tuple[Node, ...]
    assemble: Callable[[list[Any]], Any]


class Collection(abc.ABC):
    """A mixin that makes a lazy object a dask collection. It keeps no state."""

    __slots__ = ()

    @abc.abstractmethod
    def _request(self) -> Request | None:
        """Return what to compute for the object as it now stands, or None if it is eager."""

    def compute(self, backend: str | None = None, **dask_options: Any) -> Any:
        """Return the eager result. To get several from one pass, use `serrate.compute`.

        Args:
            backend: The backend for every partition. By default, each worker chooses.
            **dask_options: Passed to `dask.compute`, such as ``scheduler="sync"``.
        """
        if self._request() is None:
            return self
        (result,), _ = compute_together([self], Settings.capture(backend), dask_options)
        return result

    def __dask_graph__(self) -> HighLevelGraph | None:
        request = self._request()
        if request is None:
            return None
        layer = PlanLayer(_key(request), request.outputs, Settings.capture())
        offer(layer)
        return layer.as_graph()

    def __dask_keys__(self) -> list[str]:
        request = self._request()
        return [] if request is None else [_key(request)]

    def __dask_layers__(self) -> tuple[str, ...]:
        return tuple(self.__dask_keys__())

    def __dask_tokenize__(self) -> tuple[str, ...]:
        request = self._request()
        rest = cloudpickle.dumps(self if request is None else request.assemble)
        return "" if request is None else _key(request), hashlib.sha256(rest).hexdigest()

    @property
    def __dask_optimize__(self) -> Optimiser:
        return Optimiser(next(iter(self.__dask_keys__()), None))

    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        request = self._request()
        assert request is not None
        return functools.partial(_assembled, request.assemble), ()

    def __dask_postpersist__(self) -> NoReturn:
        raise NotImplementedError(
            f"a lazy {type(self).__name__} cannot be persisted or optimised by dask\n"
            "Call .compute() to bring it into memory."
        )


def _key(request: Request) -> str:
    return f"serrate-{fingerprint(request.outputs, Settings.capture())}"


def _assembled(assemble: Callable[[list[Any]], Any], delivered: Sequence[Any]) -> Any:
    ((values, _),) = delivered
    return assemble(list(values))


class _Batch:
    """The outputs of many requests as one collection, which computes to their values."""

    def __init__(self, outputs: Sequence[Node], settings: Settings) -> None:
        self._layer = PlanLayer(f"serrate-{uuid.uuid4().hex}", outputs, settings)
        # Now, since an error that came while the layer was pickled would be hard to read.
        _ = self._layer.job

    def __dask_graph__(self) -> HighLevelGraph:
        return self._layer.as_graph()

    def __dask_keys__(self) -> list[str]:
        return [self._layer.name]

    def __dask_tokenize__(self) -> str:
        return self._layer.name

    __dask_optimize__ = property(lambda self: Optimiser(None))
    __dask_scheduler__ = staticmethod(dask.threaded.get)

    def __dask_postcompute__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return list, ()


def request_of(candidate: object) -> Request | None:
    """Return an object's request, if it is one of Serrate's and lazy."""
    return candidate._request() if isinstance(candidate, Collection) else None


def outputs_in(objects: Sequence[Any]) -> list[Node]:
    """Return the outputs of the lazy objects among some objects, or in containers among them."""
    collections, _ = dask.base.unpack_collections(*objects)
    requests = filter(None, map(request_of, collections))
    return [node for request in requests for node in request.outputs]


def compute_together(
    collections: Sequence[Any], settings: Settings, dask_options: dict[str, Any]
) -> tuple[list[Any], Report]:
    """Compute dask collections of any kind, with one plan for all of Serrate's."""
    requests = [request_of(collection) for collection in collections]
    outputs = [node for request in filter(None, requests) for node in request.outputs]
    foreign = [each for each, request in zip(collections, requests, strict=True) if request is None]
    values: Sequence[Any] = ()
    report = Report()
    if outputs:
        batch = _Batch(outputs, settings)
        ((values, report),), *computed = dask.base.compute(batch, *foreign, **dask_options)
    else:
        computed = list(dask.base.compute(*foreign, **dask_options))
    ours, theirs = iter(values), iter(computed)
    results = [
        next(theirs) if request is None else request.assemble([next(ours) for _ in request.outputs])
        for request in requests
    ]
    return results, report

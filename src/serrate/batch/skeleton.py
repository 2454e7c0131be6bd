"""Taking the lazy values out of whatever an analysis returned, and putting results in."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cloudpickle
import dask.base

from serrate.batch.merge import outline_of
from serrate.execution.collection import Collection, Request, request_of


class Skeleton:
    """What an analysis returned, pickled with a numbered hole in place of each lazy value.

    `filled` unpickles it with results in the holes, so each dataset gets a copy of its own.

    Attributes:
        requests: What to compute for each hole.
        lazy: The value that each hole stands for.
        outline: Where the holes lie in the containers.
    """

    def __init__(
        self, returned: Any, request_for: Callable[[Any], Request | None] = request_of
    ) -> None:
        self.requests: list[Request] = []
        self.lazy: list[Collection] = []
        holes: dict[int, tuple[int, object]] = {}

        def hole(value: object) -> int | None:
            if id(value) in holes:
                return holes[id(value)][0]
            if not isinstance(value, Collection):
                if not isinstance(value, type) and dask.base.is_dask_collection(value):
                    raise TypeError(
                        f"a batch run cannot compute a {type(value).__name__}\n"
                        "Return Serrate's arrays, histograms and writes."
                    )
                return None
            if (request := request_for(value)) is None:
                return None
            holes[id(value)] = len(self.requests), value
            self.lazy.append(value)
            self.requests.append(request)
            return len(self.requests) - 1

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            persistent_id = staticmethod(hole)

        stream = io.BytesIO()
        Pickler(stream).dump(returned)
        self._encoded = stream.getvalue()
        self.outline = outline_of(returned, {key: hole for key, (hole, _) in holes.items()})

    def filled(self, results: Sequence[Any] | Mapping[int, Any]) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, hole: int) -> Any:
                return results[hole]

        return Unpickler(io.BytesIO(self._encoded)).load()

"""Outputs that are planned once, and computed for many values of their parameters."""

from __future__ import annotations

import functools
import uuid
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from serrate.execution.dask.job import bind
from serrate.execution.dask.submit import Tasks
from serrate.execution.lazy_pickle import LazyPickle
from serrate.execution.plan.planner import make_plan
from serrate.execution.settings import Settings
from serrate.ir.node import Node


class Prepared:
    """A plan. Its programs never change, so backends compile them once."""

    def __init__(self, outputs: Sequence[Node]) -> None:
        self._plan, self._sources = make_plan(outputs)
        self._wrap = functools.cache(LazyPickle)

    def compute(
        self, values: Mapping[str, NDArray[Any]], backend: str | None, **dask_options: Any
    ) -> list[Any]:
        """Return the outputs' values on the host."""
        token = uuid.uuid4().hex
        name, plan = f"serrate-{token}", self._plan
        flat: dict[Hashable, Any] = {k: x.ravel() if x.ndim else x[()] for k, x in values.items()}
        settings, outputs = Settings.capture(backend), {name: len(plan.outputs)}
        job = bind(plan, self._sources, flat, outputs, settings, token, wrap=self._wrap)
        return list(Tasks.of_jobs([job]).compute(**dask_options)[0].values)

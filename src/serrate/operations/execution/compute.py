"""`compute`."""

from __future__ import annotations

from typing import Any, Literal, overload

from serrate.array.array import Array
from serrate.execution.collection import compute_together, lazy_in
from serrate.execution.progress import with_progress
from serrate.execution.report import Report
from serrate.execution.settings import Settings


@overload
def compute(
    *outputs: Any, report: Literal[True], **options: Any
) -> tuple[tuple[Any, ...], Report]: ...
@overload
def compute(
    *outputs: Array, report: Literal[False] = False, **options: Any
) -> tuple[Array, ...]: ...
@overload
def compute(*outputs: Any, report: bool = False, **options: Any) -> tuple[Any, ...]: ...
def compute(
    *outputs: Any,
    backend: str | None = None,
    report: bool = False,
    traverse: bool = True,
    progress: bool = False,
    **dask_options: Any,
) -> tuple[Any, ...]:
    """Compute lazy objects together, sharing one read of the data, and return a tuple of results.

    Args:
        *outputs: Lazy arrays and histograms, other dask collections, or lists, tuples, dicts and
            dataclasses of them. Anything else is returned as it is.
        backend: The backend for every partition. By default, each worker chooses its own.
        report: Whether to return ``(results, report)``. Each item of ``report.partitions`` says
            where a partition ran, its rows, and the time it took to read, compile and compute.
        traverse: Whether to look inside containers.
        progress: Whether to show a progress bar, in a terminal or a notebook.
        **dask_options: Passed to `dask.compute`, such as ``scheduler="sync"``.

    >>> import awkward as ak
    >>> x = sr.from_awkward(ak.Array([[1, 2], [], [3]]), npartitions=2)
    >>> total, more = sr.compute(sr.sum(x), {"counts": sr.num(x)})
    >>> int(total), more["counts"].to_list()
    (6, [2, 0, 1])
    >>> _, report = sr.compute(x, report=True)
    >>> sum(partition.rows for partition in report.partitions)
    3
    """
    settings = Settings.capture(backend, report)
    collections, repack = lazy_in(outputs, traverse)
    with with_progress(settings, progress, dask_options.get("scheduler")) as settings:
        computed, account = compute_together(collections, settings, dask_options)
    results: tuple[Any, ...] = repack(computed)
    return (results, account) if report else results

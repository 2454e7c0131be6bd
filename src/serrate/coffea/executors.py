"""coffea's executors as dask's schedulers."""

from __future__ import annotations

import concurrent.futures
import contextlib
from collections.abc import Iterator
from typing import Any

from coffea import processor


@contextlib.contextmanager
def scheduler_for(executor: Any) -> Iterator[Any]:
    """Give the ``scheduler=`` that runs tasks where an executor would."""
    with contextlib.ExitStack() as stack:
        if isinstance(executor, processor.IterativeExecutor):
            yield "sync"
        elif isinstance(executor, processor.FuturesExecutor):
            is_running = isinstance(pool := executor.pool, concurrent.futures.Executor)
            yield pool if is_running else stack.enter_context(pool(max_workers=executor.workers))
        elif isinstance(executor, processor.DaskExecutor) and not executor.use_dataframes:
            from distributed import Client

            yield executor.client or stack.enter_context(Client(threads_per_worker=1))
        else:
            raise NotImplementedError(
                f"Serrate runs on dask, and cannot use this {type(executor).__name__}\n"
                "Use an IterativeExecutor, a FuturesExecutor, or a DaskExecutor without "
                "use_dataframes."
            )

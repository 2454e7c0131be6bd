"""dask's schedulers of threads and of processes, on pools that Ctrl-C does not have to wait for.

The standard library's pools let every running task finish before Python exits, and a task may take
minutes. Here threads are daemons, which Python leaves behind, and processes are killed.
"""

from __future__ import annotations

import atexit
import contextvars
import copy
import functools
import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import dask
import dask.local
import dask.threaded
from dask.system import CPU_COUNT

from serrate.execution.worker.interruption import INTERRUPTED

_SECONDS_TO_STOP = 0.5
"""How long interrupted tasks get to reach the end of a tile, and to close their files."""

_Inbox = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]]
_idle: list[_Inbox] = []
_running: dict[Future[Any], threading.Event] = {}
"""Each task that a thread has not finished, and the event that interrupts its computation."""


def get_with_threads(
    graph: Any, keys: Any, num_workers: int | None = None, pool: Any = None, **options: Any
) -> Any:
    """Compute some keys, as `dask.threaded.get` does."""
    interrupted = threading.Event()

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        _running[future] = interrupted
        call = functools.partial(contextvars.copy_context().run, function, *arguments)
        _free_thread().put((future, call))
        return future

    token = INTERRUPTED.set(interrupted)
    try:
        if pool or dask.config.get("pool", None):
            return dask.threaded.get(graph, keys, num_workers=num_workers, pool=pool, **options)
        count = num_workers or dask.config.get("num_workers", None) or CPU_COUNT
        options |= {"get_id": threading.get_ident, "pack_exception": dask.threaded.pack_exception}
        return dask.local.get_async(submit, count, graph, keys, **options)
    except KeyboardInterrupt:
        interrupted.set()
        wait([x for x, event in _running.copy().items() if event is interrupted], _SECONDS_TO_STOP)
        raise
    finally:
        INTERRUPTED.reset(token)


def _free_thread() -> _Inbox:
    """Return the inbox of a thread with no task. Threads are reused, as are their GPU streams."""
    try:
        return _idle.pop()
    except IndexError:
        inbox = _Inbox()
        threading.Thread(target=_serve, args=(inbox,), name="serrate-task", daemon=True).start()
        return inbox


def _serve(inbox: _Inbox) -> None:
    while True:
        _run_next(inbox)


def _run_next(inbox: _Inbox) -> None:
    future, call = inbox.get()
    try:
        finish = functools.partial(future.set_result, call())
    except BaseException as error:
        finish = functools.partial(future.set_exception, error)
    # The thread is idle before dask hears of the result, or dask's next task would start another.
    _idle.append(inbox)
    del _running[future]
    finish()


@atexit.register
def _wait_for_tasks() -> None:
    """Let the tasks beside one that failed finish, since native libraries are about to unload."""
    wait([future for future, event in _running.copy().items() if not event.is_set()])


def _forget_threads() -> None:
    _idle.clear()
    _running.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)


def get_with_processes(graph: Any, keys: Any, **options: Any) -> Any:
    """Compute some keys, as `dask.multiprocessing.get` does."""
    from concurrent.futures import ProcessPoolExecutor

    import dask.multiprocessing

    if options.get("pool") or dask.config.get("pool", None):
        return dask.multiprocessing.get(graph, keys, **options)
    usual, started = dask.multiprocessing.get_context(), []

    def process(*arguments: Any, **keywords: Any) -> Any:
        started.append(usual.Process(*arguments, **keywords))
        return started[-1]

    context = copy.copy(usual)
    context.Process = process
    count = options.pop("num_workers", None) or dask.config.get("num_workers", None) or CPU_COUNT
    own = options.pop("initializer", None) or dask.config.get("multiprocessing.initializer", None)
    # Other collections in the same call, such as bags, need all processes to hash strings alike.
    os.environ.setdefault("PYTHONHASHSEED", "1")
    with (
        ProcessPoolExecutor(
            count, context, dask.multiprocessing.initialize_worker_process, (own,)
        ) as pool,
        dask.config.set({"multiprocessing.initializer": None}),
    ):
        try:
            return dask.multiprocessing.get(graph, keys, **options | {"pool": pool})
        except KeyboardInterrupt:
            for each in started:
                if each.is_alive():
                    each.kill()
            raise

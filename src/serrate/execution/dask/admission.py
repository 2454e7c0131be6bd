"""Small tasks that refuse to bring more results together than a worker can hold.

dask loads all of a task's inputs before it calls the task, so a check inside would come too late.
Instead, a task beside each input measures it, an *admission* task adds up those sizes, and the task
that needs the inputs waits for its admission.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from dask.sizeof import sizeof
from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from dask.typing import Key

from serrate.execution.worker.memory import Purpose, expect_more_like, require_room
from serrate.execution.worker.resources import this_worker

T = TypeVar("T")


def guarded(task: Task, inputs: Sequence[Key], purpose: Purpose) -> list[Task]:
    """Return the tasks that admit some of a task's inputs, and last the task, waiting for them."""
    if len(inputs) < 2:
        return [task]
    token = tokenize(task.key, inputs)
    sizes = [Task((f"serrate-size-{token}", k), _size, TaskRef(x)) for k, x in enumerate(inputs)]
    admission = Task(f"serrate-admit-{token}", _admit, *purpose, *[TaskRef(x.key) for x in sizes])
    return [*sizes, admission, Task(task.key, _after, TaskRef(admission.key), task)]


def _size(result: object) -> int:
    size = int(sizeof(result))
    expect_more_like(size)
    return size


def _admit(what: str, remedy: str, *sizes: int) -> None:
    # Without a cluster nothing is spilled, so the results are in the client's memory already.
    if this_worker() is not None:
        # A result is copied as it is loaded from disk or from another worker.
        require_room(sum(sizes) + max(sizes), Purpose(what, remedy))


def _after(admission: None, result: T) -> T:
    return result

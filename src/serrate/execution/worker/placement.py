"""Choosing the backend for a partition, on the worker that runs it.

A backend that the user named is simply used. ``auto`` takes a GPU only for a stage that is
estimated to finish sooner there, once copies and compiling are paid for. The estimate comes from
the program and from a sample of the rows, so the choice may have to wait for the first chunk.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import dask

from serrate.backends.base import Backend, Bindings, DeviceBackend, Gain
from serrate.backends.cuda import presence
from serrate.backends.registry import BackendUnavailableError, backend_named, usable_backend
from serrate.execution.plan.plan import Stage
from serrate.execution.settings import Settings
from serrate.execution.source import Chunk
from serrate.execution.worker.resources import (
    memory_limit,
    share_of_work,
    thread_count,
    worker_name,
)
from serrate.ir.program import Program

Sample: TypeAlias = Callable[[int], tuple[Program, list[Bindings]]]
"""Given a number of rows, returns the stage's program and inputs for a few samples of that size."""

_SAMPLED_ROWS = 512
_FEW_ROWS = 10_000
"""A stage with fewer rows stays on the CPU, with no time spent on an estimate."""
_MARGIN = 1.5
"""Estimates are rough, so the GPU must save this many times what it costs."""

_warned: dict[str, object] = {}


class Placement(NamedTuple):
    """A backend, the device that it uses here, and why it was chosen, in one line.

    Attributes:
        number: The device to make current, if not the thread's own.
    """

    backend: Backend
    device: str
    reason: str
    number: int | None = None


class _Estimate(NamedTuple):
    """What a GPU would gain for a stage. Its first task in a process works this out for the rest.

    Attributes:
        gain: None if the sampled rows failed a check or exceeded the memory limit.
        share: The fraction of the stage's partitions that this process can expect to run.
    """

    program: Program
    gain: Gain | None
    share: float


_estimates: weakref.WeakKeyDictionary[Stage, _Estimate] = weakref.WeakKeyDictionary()


def resolve_backend(requested: str | None, number: int | None = None) -> Placement:
    """Return the backend that was asked for, else this worker's setting, else the best at hand.

    Raises:
        ValueError: If there is no backend of the name that was given.
        BackendUnavailableError: If it cannot run here. Nothing else is tried in its place.
    """
    named = _named(requested, number)
    return named or _gpu_if_usable("there is a usable GPU, for the stages that repay it", number)


def place_deferred(settings: Settings) -> Placement:
    """Return the backend for deferred arrays. It raises as `resolve_backend` does."""
    named = _named(settings.backend, settings.device)
    return named or _on_host("each value that is asked for would have to leave a GPU")


class Placer:
    """Chooses one task's backend, as soon as enough is known. It raises as `resolve_backend` does.

    Attributes:
        placement: The choice, once it is made.
    """

    def __init__(self, settings: Settings, stage: Stage, partitions: int) -> None:
        self._settings, self._stage, self._partitions = settings, stage, partitions
        self.placement = _named(settings.backend, settings.device)
        self._is_free, self._was_on_device = self.placement is None, False
        if self._is_free and gpu_backend() is None:
            self.placement = _on_host("there is no GPU")

    def bulk_bytes(self, rows: int) -> int:
        """Return the bytes in a tile if a partition of this many rows will run on a GPU, or 0.

        This is the `Bulk` that a reader calls. It also gives 0 while the choice is still open.
        """
        if self.placement is None and (estimate := _estimates.get(self._stage)) is not None:
            self.placement = self._weighed(estimate, rows)
        return 0 if self.placement is None else tile_bytes(self.placement.backend, self._settings)

    def place(self, first: Chunk, sample: Sample) -> Placement:
        """Return the choice, given the partition's first chunk."""
        self._was_on_device |= first.device is not None
        self.placement = self._choice(first, sample)
        return self.placement

    def _choice(self, first: Chunk, sample: Sample) -> Placement:
        if first.device is not None and self.placement is None:
            return _gpu_if_usable("the partition is on the GPU already", first.device)
        if first.device is not None and self.placement is not None:
            backend, _, reason, _ = self.placement
            return _placed(backend, reason, first.device)
        rows = first.rows + first.rows_after
        if self.placement is None and rows * self._partitions < _FEW_ROWS:
            return _on_host("too few rows to repay a GPU")
        return self.placement or self._weighed(self._estimate(first.rows, sample), rows)

    def fall_back(self) -> bool:
        """After running out of memory on a GPU that ``auto`` chose, switch to the host.

        Return whether it switched, in which case the task should start again.
        """
        if not (self._is_free and self._is_on_device):
            return False
        self.placement = _on_host("the GPU has too little memory for this stage")
        return True

    def explain_failure(self, error: Exception) -> None:
        """Add the cause and the remedy to an error, if a GPU has stopped working."""
        gpu = gpu_backend() if self._was_on_device or self._is_on_device else None
        if gpu is not None and (problem := gpu.problem()) is not None:
            error.add_note(f"On worker {worker_name()}, {problem}")

    @property
    def _is_on_device(self) -> bool:
        return self.placement is not None and isinstance(self.placement.backend, DeviceBackend)

    def _estimate(self, available: int, sample: Sample) -> _Estimate:
        if self._stage not in _estimates:
            gpu, rows = gpu_backend(), min(available, _SAMPLED_ROWS)
            assert gpu is not None
            program, samples = sample(rows)
            gain = gpu.gain(program, samples, rows, memory_limit(self._settings), self._threads())
            share = share_of_work() if gain and gain.saved > _MARGIN * gain.spent else 1
            _estimates[self._stage] = _Estimate(program, gain, share)
        return _estimates[self._stage]

    def _weighed(self, estimate: _Estimate, rows: int) -> Placement:
        """Choose the GPU if its saving outweighs its cost, for one partition and for the stage."""
        (program, gain, share), gpu = estimate, gpu_backend()
        assert gpu is not None
        if gain is None:
            return _on_host("the first rows fail a check, or pass the memory limit")
        saved, spent = gain.saved * rows, gain.spent * rows + gain.per_task
        if saved <= _MARGIN * spent:
            return _on_host(
                f"a GPU would save about {saved:.2g} s of a partition's work, "
                f"and cost {spent:.2g} s in copies and launches"
            )
        # Rows that earlier runs left on the CPU count too, so that a program that is run again
        # and again, as in a fit, is compiled for the GPU in the end.
        partitions = max(1, self._partitions * share, gpu.passed_over(program, 0) / rows)
        setup = gpu.setup_seconds(program, self._threads())
        saved, spent = saved * partitions, spent * partitions + setup
        account = f"about {saved:.2g} s of work here, and cost {spent:.2g} s"
        if saved > _MARGIN * spent:
            return _gpu_if_usable(f"the GPU should save {account}", self._settings.device)
        gpu.passed_over(program, rows)
        return _on_host(f"a GPU would save {account}, compiling included")

    def _threads(self) -> int:
        return min(thread_count(), self._partitions)


def _named(requested: str | None, number: int | None) -> Placement | None:
    """Return the backend that the call or the worker's setting names, or None for ``auto``."""
    name, reason = requested, "the backend= argument"
    if name is None:
        name, reason = dask.config.get("serrate.backend", None), "the setting serrate.backend"
    if name is None or name == "auto":
        return None
    try:
        with using(backend_named(str(name)), number):
            backend = usable_backend(str(name))
    except (BackendUnavailableError, ValueError) as error:
        cause, *rest = str(error).split("\n")
        lines = [cause, f"  on worker {worker_name()}, chosen by {reason}", *rest]
        kind = ValueError if isinstance(error, ValueError) else BackendUnavailableError
        raise kind("\n".join(lines)) from error.__cause__
    return _placed(backend, reason, number)


def _placed(backend: Backend, reason: str, number: int | None) -> Placement:
    with using(backend, number):
        return Placement(backend, backend.device(), reason, number)


def tile_bytes(backend: Backend, settings: Settings) -> int:
    """Return how much input a device takes at once, or 0 for a backend that takes any chunk."""
    if not isinstance(backend, DeviceBackend):
        return 0
    return min(backend.tile_bytes, memory_limit(settings))


def using(backend: Backend, number: int | None) -> contextlib.AbstractContextManager[Any]:
    """Return a context manager that makes a device current, if a device backend was given one."""
    if isinstance(backend, DeviceBackend) and number is not None:
        return backend.using(number)
    return contextlib.nullcontext()


def gpu_backend() -> DeviceBackend | None:
    """Return the backend that ``auto`` may choose, unless there is surely no GPU."""
    gpu = backend_named("cupy") if presence.may_be_present() else None
    return gpu if isinstance(gpu, DeviceBackend) else None


def _on_host(reason: str) -> Placement:
    return _placed(backend_named("numpy"), f"auto: {reason}", None)


def _gpu_if_usable(reason: str, number: int | None) -> Placement:
    if (gpu := gpu_backend()) is None:
        return _on_host("there is no GPU")
    with using(gpu, number):
        problem = gpu.problem()
    if problem is None:
        return _placed(gpu, f"auto: {reason}", number)
    if not gpu.hardware_present():
        return _on_host("there is no GPU")
    _warn_once(problem)
    return _on_host(f"there is a GPU, but it cannot be used: {'. '.join(problem.splitlines())}")


def _warn_once(problem: str) -> None:
    # Of several threads, the one whose token is stored warns.
    token = object()
    if _warned.setdefault(problem, token) is token:
        # On a worker, this reaches the clients too.
        from distributed import warn

        message = f"worker {worker_name()} has a GPU, but will use NumPy: {problem}"
        warn(message, RuntimeWarning)

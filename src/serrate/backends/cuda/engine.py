"""Running a section on one tile: one copy to the device, one submission, and one wait.

The wait fetches the board (see `serrate.backends.cuda.submission`), which holds the lengths. Only
then can results that are buffers be fetched, with a second wait.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Bindings
from serrate.backends.cuda import device, nvrtc
from serrate.backends.cuda.capacities import Capacities
from serrate.backends.cuda.kernels.kernel import FAILED
from serrate.backends.cuda.launch_plan import WORD, LaunchPlan
from serrate.backends.cuda.launches import extent_of
from serrate.backends.cuda.resident import making_room
from serrate.backends.cuda.submission import Submission, bits_of
from serrate.backends.driver import Engine, require_length
from serrate.backends.nplike import Buffer
from serrate.ir.failure import CheckFailedError, DeviceFullError, TooLargeError
from serrate.ir.functions import INDEX
from serrate.ir.node import Node


class DeviceEngine(Engine):
    """Runs tiles on a GPU.

    Each tile fills histograms of its own, which are added to the totals on the host only if the
    tile succeeds.
    """

    def __init__(self, plan: LaunchPlan, capacities: Capacities, memory_limit: int) -> None:
        super().__init__()
        self._plan, self._capacities, self._limit = plan, capacities, memory_limit
        self._functions: list[Any] | None = None

    def tile_rows(self, available: int) -> int:
        return self._capacities.tile_rows(available, self._limit)

    def run(self, bindings: Bindings, rows: int) -> list[Any]:
        with device.own_stream():
            try:
                values = self.run_on_current_stream(bindings, rows)
            except TooLargeError as error:
                self._capacities.refuse(rows, self._limit)
                # A new one, since the old one's traceback holds the tile's buffers.
                refusal = type(error)(error.needed, error.limit, error.source)
            else:
                return self._without_sums(values)
        raise refusal

    def _without_sums(self, values: list[Any]) -> list[Any]:
        pairs = list(zip(self._plan.section.program.outputs, values, strict=True))
        for node, sums in {x: value for x, value in pairs if x.op == "accumulate"}.items():
            self.add(node, sums)
        return [value for node, value in pairs if node.op != "accumulate"]

    def run_on_current_stream(self, bindings: Bindings, rows: int) -> list[Any]:
        """Return all the outputs of a tile."""
        tile = _Tile(self._plan, self._capacities, bindings)
        needed = tile.bytes_to_upload()
        try:
            if self._functions is None:
                began, kernels = time.perf_counter(), [x.kernel for x in self._plan.launches]
                self._functions = making_room(lambda: nvrtc.functions(kernels))
                self.compile_seconds += time.perf_counter() - began
            making_room(tile.upload, needed)
        except Exception as error:
            if not device.is_out_of_memory(error):
                raise
            raise DeviceFullError(needed, device.memory()) from None
        return tile.run(self._functions, rows, min(self._limit, device.memory()), self._limit)


class _Attempt(NamedTuple):
    """One submission of a tile, and its memory."""

    submission: Submission
    arena: Buffer
    private: dict[Node, Buffer]


class _Tile:
    """One tile's values.

    Attributes:
        inputs: The buffers that kernels read but do not compute.
    """

    def __init__(self, plan: LaunchPlan, capacities: Capacities, bindings: Bindings) -> None:
        self._plan, self._capacities, self._bindings = plan, capacities, bindings
        self._scalars = plan.scalars.evaluate(bindings)
        self._lengths = {
            x: max(int(self._scalars[x]), 0) for x in plan.lengths if x in self._scalars
        }
        is_bound = ("input", "parameter")
        self.inputs = {
            x: bindings[x.params[-1]] for x in plan.given if x.length and x.op in is_bound
        }
        self._board: NDArray[np.uint8] = np.zeros(0, np.uint8)
        self._has_uploaded = False

    def bytes_to_upload(self) -> int:
        """Return the size of what `upload` has to send."""
        buffers = [x for x in self.inputs.values() if not device.is_on_device(x)]
        if device.current() not in self._plan.tables:
            buffers += [x.params[0].value for x in self._plan.given if x.op == "constant"]
        return sum(len(x) * x.dtype.itemsize for x in buffers)

    def upload(self) -> None:
        """Put the inputs, and the first time the constants too, on the device."""
        plan, number = self._plan, device.current()
        if number not in plan.tables:
            tables = {x: x.params[0].value for x in plan.given if x.op == "constant"}
            uploaded = device.upload_to_keep(list(tables.values()))
            plan.tables[number] = dict(zip(tables, uploaded, strict=True))
        on_host = {x: value for x, value in self.inputs.items() if not device.is_on_device(value)}
        self.inputs |= {x: device.here(self.inputs[x]) for x in self.inputs.keys() - on_host}
        if on_host:
            self.inputs.update(zip(on_host, device.upload(list(on_host.values())), strict=True))
            self._has_uploaded = True
        self.inputs |= plan.tables[number]

    def run(self, functions: list[Any], rows: int, room: int, limit: int) -> list[Any]:
        """Submit the tile until its capacities hold it, and return the outputs."""
        capacities, was_refused = self._capacities, False
        while True:
            try:
                submission = capacities.submission(rows, self._lengths, room)
            except TooLargeError as error:
                if not was_refused:
                    raise
                raise DeviceFullError(error.needed, device.memory(), error.source) from None
            try:
                submit = functools.partial(self._submit, submission, functions)
                attempt = making_room(submit, submission.size)
            except Exception as error:
                if not device.is_out_of_memory(error):
                    raise
                if not submission.buffer_bytes:
                    raise DeviceFullError(submission.size, device.memory()) from None
                # Guesses may have asked for more than the tile needs.
                room, was_refused = submission.buffer_bytes // 2, True
                continue
            if self._has_succeeded(attempt):
                capacities.learn(rows, self._lengths, submission, limit)
                return self._outputs(attempt)
            del attempt

    def _submit(self, submission: Submission, functions: list[Any]) -> _Attempt:
        arena, private = device.empty(submission.size, np.uint8), {}
        for node in self._plan.private:
            scalar, extra = extent_of(node)
            room = (
                self._lengths[scalar] if scalar in self._scalars else submission.capacities[scalar]
            )
            private[node] = device.empty(room + extra, node.dtype)
        buffers = self.inputs | private
        given = [
            bits_of(self._scalars[x]) if x.length is None else buffers[x].data.ptr
            for x in self._plan.given
        ]
        submission.submit(functions, arena, given, private)
        return _Attempt(submission, arena, private)

    def _has_succeeded(self, attempt: _Attempt) -> bool:
        """Fetch the board. Return False if a length has overflowed, and raise for bad data."""
        plan, submission = self._plan, attempt.submission
        if not (plan.board or plan.has_checks or self._has_uploaded):
            return True
        (self._board,) = device.download([attempt.arena[: plan.board_bytes]])
        statuses = self._board.view(INDEX)[1 : 1 + len(submission.launches)]
        failed = bool((statuses == FAILED).any())
        # Results are valid only from the launches before the first that failed or was stopped.
        ran = submission.launches[int(statuses.nonzero()[0][0])] if statuses.any() else 2**62
        for length, buffer in plan.claims:
            if plan.made_by.get(length, -1) < ran + failed:
                require_length(buffer, self._bindings, self._scalar(length))
        if failed:
            raise CheckFailedError
        made = [length for length, maker in plan.lengths.items() if 0 <= maker < ran]
        self._lengths |= {length: max(int(self._scalar(length)), 0) for length in made}
        return all(self._lengths[length] <= submission.capacities[length] for length in made)

    def _scalar(self, node: Node) -> Any:
        if node in self._scalars:
            return self._scalars[node]
        place = self._plan.board[node]
        return self._board[place : place + WORD].view(node.dtype)[0]

    def _outputs(self, attempt: _Attempt) -> list[Any]:
        plan = self._plan
        values: dict[Node, Any] = {}
        in_arena: dict[Node, Buffer] = {}
        for node in plan.outputs:
            if node.length is None:
                values[node] = self._scalar(node)
                continue
            scalar, extra = extent_of(node)
            length = self._lengths[scalar] + extra
            size = length * node.dtype.itemsize
            if node in plan.private:
                values[node] = attempt.private[node][:length]
            elif node in plan.board:
                values[node] = self._board[plan.board[node] :][:size].view(node.dtype)
            elif node in plan.made_by:
                start = attempt.arena.data + attempt.submission.places[node]
                in_arena[node] = device.library().ndarray(length, node.dtype, start)
            else:
                values[node] = _leaf(node, self._bindings)
        if in_arena:
            values.update(zip(in_arena, device.download(list(in_arena.values())), strict=True))
        return [values[node] for node in plan.outputs]


def _leaf(node: Node, bindings: Mapping[Any, Any]) -> Any:
    return (
        node.params[0].value if node.op == "constant" else device.to_host(bindings[node.params[-1]])
    )

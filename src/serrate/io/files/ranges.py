"""Reading ranges of a file's bytes, with ranges that lie close together fetched in one request.

Each request to a server costs a round trip, and a columnar file is read in many small ranges. So a
reader names the ranges that each of its steps needs to `ByteRanges.holding`, and its reads are
then served from memory. A server's bytes for the next few steps are fetched meanwhile, if its file
system can make several requests at once.
"""

from __future__ import annotations

import os
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import TypeAlias, TypeVar, cast

import numpy as np

from serrate.backends.host_memory import pooled
from serrate.io.files.handles import handle_of
from serrate.io.files.paths import File
from serrate.io.files.storage import is_concurrent, turn_at
from serrate.io.files.versions import version_of

Span: TypeAlias = tuple[int, int]
"""The place of a first byte, and of the byte after the last."""

# A server sends about this much in the time that a further request would cost.
_WIDEST_GAP = 1 << 20
_LEAST_ALLOWANCE = 1 << 14
_MOST_STEPS_AHEAD = 4
_MOST_BYTES_AHEAD = 64 << 20

T = TypeVar("T")


def merged(spans: Iterable[Span], allowance: int) -> list[Span]:
    """Return spans that cover the given ones, joined across up to ``allowance`` bytes of gaps."""
    joined: list[Span] = []
    for start, stop in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    gaps = sorted((joined[k][0] - joined[k - 1][1], k) for k in range(1, len(joined)))
    bridged = set()
    for gap, k in gaps:
        if gap > min(allowance, _WIDEST_GAP):
            break
        allowance -= gap
        bridged.add(k)
    starts = [start for k, (start, _) in enumerate(joined) if k not in bridged]
    stops = [stop for k, (_, stop) in enumerate(joined) if k + 1 not in bridged]
    return list(zip(starts, stops, strict=True))


def _size(spans: Iterable[Span]) -> int:
    return sum(stop - start for start, stop in spans)


class _ThreadState(threading.local):
    position = 0
    held: tuple[Sequence[int], Sequence[memoryview]] = ((), ())
    """Where some parts of the file start, and their bytes."""


class ByteRanges:
    """A read-only file object that fetches only what is read, or what `holding` was told of.

    It keeps no file open, and each thread has its own position and held bytes, so tasks can share
    it.
    """

    closed = False

    def __init__(self, file: File) -> None:
        version = version_of(file.system, file.path)
        if not file.is_local:
            handle_of(file.system, file.path).move_to(version)
        self.file, self.version, self.size = file, version, cast(int, version.size)
        self._thread = _ThreadState()
        self._whole: memoryview | None = None
        if version.size is None:
            self._whole = memoryview(file.system.cat_file(file.path, start=None, end=None))
            self.size = len(self._whole)

    def __repr__(self) -> str:
        return self.file.name

    @property
    def holds_whole_file(self) -> bool:
        """Whether the server cannot send ranges, so that all its bytes are kept here."""
        return self._whole is not None

    def tell(self) -> int:
        return self._thread.position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._thread.position = int(offset) + (0, self.tell(), self.size)[whence]
        return self.tell()

    def read(self, length: int = -1) -> bytes:
        start = self.tell()
        stop = self.size if length < 0 else min(start + int(length), self.size)
        if stop <= start:
            return b""
        self.seek(stop)
        return bytes(self.view(start, stop))

    def close(self) -> None:
        pass

    def view(self, start: int, stop: int) -> memoryview:
        """Return some bytes, without a copy if they are held."""
        starts, held = self._thread.held
        k = bisect_right(starts, start) - 1
        if k >= 0 and start <= stop <= starts[k] + len(held[k]):
            return held[k][start - starts[k] : stop - starts[k]]
        return self._fetch([(start, stop)])[0]

    def holding(self, steps: Iterable[tuple[T, Sequence[Span]]]) -> Generator[T, None, None]:
        """Yield each step, and until the next, serve this thread's reads from the step's spans."""
        wanted = ((step, self._requests(spans)) for step, spans in steps)
        if is_concurrent(self.file.system):
            fetched = self._ahead(wanted)
        else:
            fetched = ((step, spans, self._fetch(spans)) for step, spans in wanted)
        for step, spans, parts in fetched:
            self._thread.held = [start for start, _ in spans], parts
            del parts  # So that their memory serves the next step.
            try:
                yield step
            finally:
                self._thread.held = (), ()

    def _requests(self, spans: Sequence[Span]) -> list[Span]:
        spans = [(start, stop) for start, stop in spans if start < stop]
        return merged(spans, 0 if self.file.is_local else max(_size(spans) // 4, _LEAST_ALLOWANCE))

    def _ahead(
        self, steps: Iterator[tuple[T, list[Span]]]
    ) -> Generator[tuple[T, list[Span], list[memoryview]], None, None]:
        """Yield each step with its bytes. A failure is raised when its own step is reached."""
        coming: deque[tuple[T, list[Span], Future[list[memoryview]]]] = deque()
        waiting, turn = next(steps, None), 0
        while coming or waiting:
            # A reader may stop at any step, so it gets further ahead only as it goes on.
            turn += 1
            while waiting and len(coming) <= min(turn, _MOST_STEPS_AHEAD):
                ahead = sum(_size(spans) for _, spans, _ in [*coming][1:]) + _size(waiting[1])
                if coming and ahead > _MOST_BYTES_AHEAD:
                    break
                coming.append((*waiting, self._begin_fetch(waiting[1])))
                waiting = next(steps, None)
            yield coming[0][0], coming[0][1], coming.popleft()[2].result()

    def _begin_fetch(self, spans: Sequence[Span]) -> Future[list[memoryview]]:
        future: Future[list[memoryview]] = Future()

        def fetch() -> None:
            try:
                future.set_result(self._fetch(spans))
            except BaseException as error:
                future.set_exception(error)

        # A daemon, so that neither Ctrl-C nor a reader that stops has to wait for the server.
        threading.Thread(target=fetch, name="serrate-fetch", daemon=True).start()
        return future

    def _fetch(self, spans: Sequence[Span]) -> list[memoryview]:
        for start, stop in spans:
            if not 0 <= start < stop <= self.size:
                raise EOFError(f"it has {self.size} bytes, but refers to those at {start}:{stop}")
        if self._whole is not None:
            return [self._whole[start:stop] for start, stop in spans]
        parts = self._from_disk(spans) if self.file.is_local else self._from_server(spans)
        for (start, stop), part in zip(spans, parts, strict=True):
            if len(part) == stop - start:
                continue
            if len(part) != self.size:
                raise OSError(f"asked for {stop - start} bytes at {start}, and got {len(part)}")
            # HTTP lets a server ignore a range, and send everything.
            self._whole = part
            return self._fetch(spans)
        return parts

    def _from_disk(self, spans: Sequence[Span]) -> list[memoryview]:
        memory, parts = pooled(_size(spans), np.uint8).data, []
        # Through fsspec, opening a local file takes longer than reading a basket from it.
        with open(self.file.path, "rb") as local:
            for start, stop in spans:
                part, memory = memory[: stop - start], memory[stop - start :]
                local.seek(start)
                parts.append(part[: local.readinto(part)])
        return parts

    def _from_server(self, spans: Sequence[Span]) -> list[memoryview]:
        system, path = self.file.system, self.file.path
        with turn_at(system), handle_of(system, path).in_use():
            if len(spans) > 1:
                # Most systems make these at once. A failure comes in place of its bytes.
                starts, stops = map(list, zip(*spans, strict=True))
                parts = system.cat_ranges([path] * len(spans), starts, stops)
            else:
                parts = [system.cat_file(path, start=start, end=stop) for start, stop in spans]
        for part in parts:
            if isinstance(part, Exception):
                raise part
        return [memoryview(part) for part in parts]

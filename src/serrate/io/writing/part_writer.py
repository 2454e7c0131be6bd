"""Writing one partition's file as its tiles come, a group of rows at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from serrate.backends.cpu.nplike import NUMPY
from serrate.io.writing.destination import Destination, Part
from serrate.io.writing.format_writer import FormatWriter
from serrate.ir.drain import Drain, TileBuffers
from serrate.ir.functions import INDEX
from serrate.layouts.flat_form import FlatForm, unpack
from serrate.layouts.layout import Layout
from serrate.layouts.types import Type

GROUP_BYTES = 32 << 20
"""Wide rows are written once so much of them has gathered, even if they are fewer than a group."""


@dataclass(frozen=True)
class PartDrain(Drain):
    """Stages each partition as a part.

    A tile's buffers are its partition's number with its count of rows, the name of its dataset's
    folder, and then the rows. Its first two results are the `Part` and that name.
    """

    format: FormatWriter
    destination: Destination
    type: Type
    form: FlatForm

    @contextlib.contextmanager
    def open(self) -> Iterator[_OpenPart]:
        with contextlib.ExitStack() as stack:
            yield _OpenPart(self, stack)

    def stands(self, result: TileBuffers) -> bool:
        return self.destination.within(bytes(result[1]).decode()).holds(Part(*result[0].tolist()))


class _OpenPart:
    def __init__(self, drain: PartDrain, stack: contextlib.ExitStack) -> None:
        self._drain, self._stack = drain, stack
        self._writer: PartWriter | None = None
        self._rest: TileBuffers = ()

    def add(self, buffers: TileBuffers) -> None:
        (number, rows), folder, *own = buffers
        drain = self._drain
        if self._writer is None:
            destination = drain.destination.within(bytes(folder).decode())
            self._writer = PartWriter(
                drain.format, destination, int(number), drain.type, self._stack
            )
            self._rest = [np.array(folder), *(np.empty(0, buffer.dtype) for buffer in own)]
        self._writer.add(drain.form.layout(NUMPY, int(rows), own))

    def result(self) -> TileBuffers:
        assert self._writer is not None
        return [np.array(self._writer.stage(), INDEX), *self._rest]


class PartWriter:
    """Gathers rows into groups, and appends each to a draft, which ``stack`` cleans up."""

    def __init__(
        self,
        format: FormatWriter,
        destination: Destination,
        number: int,
        type: Type,
        stack: contextlib.ExitStack,
    ) -> None:
        format = format.for_part(number)
        self._format, self._destination, self._number = format, destination, number
        self._waiting: list[TileBuffers] = []
        self._rows = self._bytes = 0
        with self._explained():
            self._draft = stack.enter_context(destination.draft(number))
            self._file = contextlib.ExitStack()
            stack.callback(self._abandon)
            self._append = self._file.enter_context(format.open(self._draft, type))

    def add(self, layout: Layout) -> None:
        """Take some rows, of which no memory is kept."""
        start = 0
        while start < layout.length:
            count = min(self._format.group_rows - self._rows, layout.length - start)
            self._form, buffers = unpack(layout.slice(start, count))
            self._waiting.append([np.array(buffer) for buffer in buffers])
            self._bytes += sum(buffer.nbytes for buffer in buffers)
            self._rows, start = self._rows + count, start + count
            if self._rows == self._format.group_rows or self._bytes >= GROUP_BYTES:
                self._flush()

    def stage(self) -> Part:
        """Finish the file, and make it ready to be published."""
        if self._rows:
            self._flush()
        with self._explained():
            self._file.close()
            return self._destination.stage(self._number, self._draft, self._format.signature)

    def _flush(self) -> None:
        columns = zip(*self._waiting, strict=True)
        buffers = [each[0] if len(each) == 1 else np.concatenate(each) for each in columns]
        group = self._form.layout(NUMPY, self._rows, buffers)
        self._waiting, self._rows, self._bytes = [], 0, 0
        with self._explained():
            self._append(group)

    def _abandon(self) -> None:
        # The error that stopped the work says more than any from closing its file.
        with contextlib.suppress(Exception):
            self._file.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (FileExistsError, PermissionError):
            raise
        except OSError as error:
            raise OSError(
                f"cannot write to {self._destination.name}: {error}\n"
                "Check that it has room, as must the temporary folder if it is remote, and run the "
                "write again. What it held before is unchanged."
            ) from error

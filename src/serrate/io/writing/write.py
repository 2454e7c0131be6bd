"""Writing an array in any format: at once if it is eager, or else as part of its program.

A lazy write adds two steps to the program. A drain stages each partition's file. A call then runs
once, on the list of those files, and publishes them. So a write shares its reads with whatever else
is computed with it.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import warnings
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.array.attrs import lines_of
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.nplike import Scalar
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.execution.collection import Collection, Request
from serrate.execution.source import stored_keys
from serrate.io.files.paths import PathLike
from serrate.io.writing.collisions import files_read_by, require_distinct, require_unread
from serrate.io.writing.dataset_folders import DATASET_FOLDERS, PARTITION_PARTS
from serrate.io.writing.destination import Destination, Part
from serrate.io.writing.format_writer import FormatWriter
from serrate.io.writing.part_writer import PartDrain, PartWriter
from serrate.ir.chain import Chain, links_of, npartitions_of
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.opaque import Opaque
from serrate.ir.program import walk
from serrate.ir.source_line import Lines
from serrate.layouts.buffers import to_buffers
from serrate.layouts.flat_form import unpack
from serrate.layouts.layout import Layout
from serrate.layouts.move import to_host


class Write(Collection):
    """Files that are yet to be written. It computes to their paths, in the order of their rows.

    One that is dropped without being computed gives a warning, since dask-awkward writes at once.
    """

    __slots__ = ("__weakref__", "_destination", "_folder", "_lines", "_parts", "_unused")

    def __init__(self, destination: Destination, parts: Node, folder: Node, lines: Lines) -> None:
        self._destination, self._parts, self._folder = destination, parts, folder
        self._lines, self._unused = lines, {destination.name}
        weakref.finalize(self, _warn_of_unused, self._unused)

    def _request(self) -> Request:
        self._unused.clear()
        return Request(
            (self._parts, self._folder), functools.partial(_names, self._destination), self._lines
        )

    def __repr__(self) -> str:
        return f"<Write (lazy) to {self._destination.name!r}>"


def _warn_of_unused(names: set[str]) -> None:
    for name in names:
        warnings.warn(
            f"nothing was written to {name}, since its write was never computed\n"
            "Pass compute=True, call .compute() on the write, or return it from the analysis.",
            RuntimeWarning,
            stacklevel=1,
        )


def _within(destination: Destination, folder: Any) -> Destination:
    return destination.within(bytes(folder).decode())


def _names(destination: Destination, values: Sequence[Any]) -> list[str]:
    destination = _within(destination, values[1])
    return [destination.url_of(part.number) for part in parts_in(values[0])]


def parts_in(buffer: NDArray[Any]) -> list[Part]:
    """Return the parts that a write's tasks have staged."""
    return [Part(*row) for row in buffer.reshape(-1, len(Part._fields)).tolist()]


def write(
    array: ArrayLike,
    format: FormatWriter,
    url: PathLike,
    overwrite: bool,
    storage_options: Mapping[str, Any] | None,
    compute: bool = False,
) -> Write | list[str]:
    """Write an eager array now, and a lazy one when it is computed, or now with ``compute``."""
    layout = to_layout(array)
    format.require(layout.type)
    destination = Destination.at(url, format.suffixes[0], overwrite, storage_options)
    destination = dataclasses.replace(destination, needs_whole_files=format.needs_whole_files)
    is_lazy = layout.xp is TYPETRACER
    if not is_lazy and destination.path.endswith(format.suffixes):
        destination = dataclasses.replace(destination, is_file=True)
    if not destination.is_file and (parts := PARTITION_PARTS.get()) is not None:
        destination = destination.within(parts.folder)
        parts.staged.append((destination, _staged(layout, format, destination, parts.number)))
        return [destination.url_of(parts.number)]
    # A batch run may be resuming. Staging still refuses to replace a part with other rows.
    if not (is_lazy and DATASET_FOLDERS.get()):
        destination.require_free()
    if is_lazy:
        lazy = _trace(layout, format, destination, lines_of([array]))
        return lazy.compute() if compute else lazy
    destination.publish([_staged(layout, format, destination, 0)])
    return [destination.url_of(0)]


def _staged(layout: Layout, format: FormatWriter, destination: Destination, number: int) -> Part:
    with contextlib.ExitStack() as stack:
        writer = PartWriter(format, destination, number, layout.type, stack)
        writer.add(to_host(layout))
        return writer.stage()


@dataclass(frozen=True)
class _Publish:
    """Publishes a folder's parts, given all of them, unless a batch run is to do so."""

    destination: Destination
    is_left_to_run: bool

    def __call__(self, parts: NDArray[Any]) -> list[NDArray[Any]]:
        if not self.is_left_to_run:
            self.destination.publish(parts_in(parts))
        return [parts]


def _require_no_collision(nodes: Sequence[Node]) -> None:
    """Refuse a plan whose writes go to one folder, or replace files that it reads."""
    functions = [node.params[0].function for node in nodes if node.op == "call"]
    destinations = [each.destination for each in functions if isinstance(each, _Publish)]
    require_distinct(destinations)
    require_unread(destinations, files_read_by(nodes))


def _trace(layout: Layout, format: FormatWriter, destination: Destination, lines: Lines) -> Write:
    """Add the calls that write a lazy layout to its program, and return the lazy `Write`."""
    xp, length = TYPETRACER, as_node(layout.length)
    nodes = [length, *to_buffers(layout).values()]
    require_unread([destination], files_read_by(nodes))
    _warn_of_left_out(nodes)
    folder = xp.constant(np.empty(0, np.uint8))
    if (folders := DATASET_FOLDERS.get()) is not None:
        if isinstance(length.domain, Chain):
            raise NotImplementedError(
                "a batch run cannot write rows that were concatenated along axis 0\n"
                "Write each of the arrays to a folder of its own."
            )
        folder = folders.folder
    form, rows = unpack(layout, with_unseen=True)
    options = destination.system.storage_options
    identity = (format, destination.name, options, destination.overwrite, form)
    token = hashlib.sha256(repr(identity).encode()).hexdigest()
    head = xp.concat([xp.full(1, _partition(length, 0)), xp.full(1, length)])
    buffers = [head, folder, *rows]
    drain, dtypes = (
        PartDrain(format, destination, layout.type, form),
        tuple(x.dtype for x in buffers),
    )
    parts, *_ = xp.drain(Opaque(format.name, drain, dtypes, "rows", token), buffers)
    publish = Opaque(
        f"the end of {format.name}",
        _Publish(destination, folders is not None),
        (INDEX,),
        "rows",
        token,
        precondition=_require_no_collision,
    )
    (parts,) = xp.call(publish, parts)
    if folders is not None:
        folders.writes.append((destination, parts))
    return Write(destination, parts, folder, lines)


def _partition(node: Node, first: int) -> Scalar:
    """Return the lazy number of a node's partition, counting from ``first``.

    Rows that were concatenated from several sources are numbered on through each source in turn.
    """
    if node.domain is None:
        return first
    if not isinstance(node.domain, Chain):
        return TYPETRACER.add(TYPETRACER.partition(node), first)
    joint = next(x for x in walk([node]) if x.op == "input" and x.domain == node.domain)
    numbers = []
    for link in joint.args:
        numbers.append(_partition(link, first))
        first += npartitions_of(link.domain)
    return TYPETRACER.chain(numbers)


def _warn_of_left_out(nodes: Sequence[Node]) -> None:
    """Say so if all of a source's columns are written, but it had others that it could not read."""
    for source in filter(None, links_of(nodes[0].domain)):
        if source.left_out and {key.path[0] for key in stored_keys(nodes) if key.path} >= {
            *source.type.fields
        }:
            (name, reason), *others = source.left_out.items()
            more = f", and so are {len(others)} more, which `serrate inspect` lists" * bool(others)
            warnings.warn(
                f"the column {name!r} is not written, since it cannot be read ({reason}){more}\n"
                "To write the others with no warning, name them in the reader's columns=.",
                RuntimeWarning,
                stacklevel=2,
            )

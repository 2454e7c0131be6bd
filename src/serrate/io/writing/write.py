"""Writing an array in any format: at once if it is eager, or else as part of its program.

A lazy write adds two opaque calls to the program. The first runs on each partition, writes its file
and returns the file's number. The second runs once, on all the numbers, and tidies the folder. So a
write shares its reads with whatever else is computed with it.
"""

from __future__ import annotations

import abc
import dataclasses
import functools
import hashlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, ClassVar

import numpy as np

from serrate.algorithms.host_call import HostFunction, OnBuffers, call_on_host
from serrate.array.attrs import lines_of
from serrate.array.operands import ArrayLike, to_layout
from serrate.backends.nplike import Buffer, Scalar
from serrate.backends.tracer import TYPETRACER, as_node
from serrate.execution.collection import Collection, Request
from serrate.execution.source import Source, stored_keys
from serrate.io.files.paths import PathLike, real_name
from serrate.io.reading.source import FileSource
from serrate.io.writing.dataset_folders import DATASET_FOLDERS
from serrate.io.writing.destination import Destination
from serrate.ir.chain import Chain, links_of, npartitions_of
from serrate.ir.functions import INDEX
from serrate.ir.node import Node
from serrate.ir.program import Program, walk
from serrate.ir.source_line import Lines
from serrate.layouts.buffers import to_buffers
from serrate.layouts.layout import Layout, Leaf
from serrate.layouts.move import to_host
from serrate.layouts.types import LeafType, Type


class FormatWriter(abc.ABC):
    """A file format and its options, all of which show in its ``repr``.

    Attributes:
        suffixes: The endings of this format's file names. Files in a folder get the first.
    """

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]]

    @abc.abstractmethod
    def require(self, type: Type) -> None:
        """Refuse rows of a type that the format cannot hold."""

    @abc.abstractmethod
    def write(self, layout: Layout, path: str) -> None:
        """Write a NumPy layout to a local file."""

    def signature(self, file: IO[bytes]) -> object:
        """Return what is the same in any two files that were written from the same rows."""
        return hashlib.file_digest(file, "blake2b").digest()  # type: ignore[call-overload]


class Write(Collection):
    """Files that are yet to be written. It computes to their paths, in the order of their rows."""

    __slots__ = ("__weakref__", "_destination", "_folder", "_lines", "_numbers")

    def __init__(self, destination: Destination, numbers: Node, folder: Node, lines: Lines) -> None:
        self._destination, self._numbers, self._folder = destination, numbers, folder
        self._lines = lines

    def _request(self) -> Request:
        return Request(
            (self._numbers, self._folder), functools.partial(_names, self._destination), self._lines
        )

    def __repr__(self) -> str:
        return f"<Write (lazy) to {self._destination.name_of(self._destination.path)!r}>"


def written_by(program: Program) -> list[Destination]:
    """Return the folders in which a program writes a file for its partition."""
    calls = [node.params[0].function for node in program.select("call")]
    functions = [call.function for call in calls if isinstance(call, OnBuffers)]
    return [function.destination for function in functions if isinstance(function, _WritePart)]


def _within(destination: Destination, folder: Any) -> Destination:
    return destination.within(bytes(folder).decode())


def _names(destination: Destination, values: Sequence[Any]) -> list[str]:
    destination = _within(destination, values[1])
    return [destination.name_of(destination.path_of(int(number))) for number in values[0]]


def write(
    array: ArrayLike,
    format: FormatWriter,
    url: PathLike,
    overwrite: bool,
    storage_options: Mapping[str, Any] | None,
) -> Write | list[str]:
    """Write an eager array now, or return the lazy writing of a lazy one."""
    layout = to_layout(array)
    format.require(layout.type)
    destination = Destination.at(url, format.suffixes[0], overwrite, storage_options)
    is_lazy = layout.xp is TYPETRACER
    if not is_lazy and destination.path.endswith(format.suffixes):
        destination = dataclasses.replace(destination, is_file=True)
    # A batch run may be resuming. `put` still refuses to replace a part that has other rows.
    if not (is_lazy and DATASET_FOLDERS.get()):
        destination.require_free()
    if is_lazy:
        return _trace(layout, format, destination, lines_of([array]))
    destination.put(0, functools.partial(format.write, to_host(layout)), format.signature)
    destination.tidy([0])
    return _names(destination, [[0], b""])


@dataclass(frozen=True)
class _WritePart:
    """Writes one partition, given its dataset's folder, its number and its rows."""

    format: FormatWriter
    destination: Destination

    def __call__(self, folder: Leaf, number: Leaf, rows: Layout) -> Leaf:
        write = functools.partial(self.format.write, rows)
        _within(self.destination, folder.data).put(
            int(number.data[0]), write, self.format.signature
        )
        return number


def _tidy(destination: Destination, folder: Leaf, numbers: Leaf) -> Leaf:
    _within(destination, folder.data).tidy(set(numbers.data.tolist()))
    return numbers


def _trace(layout: Layout, format: FormatWriter, destination: Destination, lines: Lines) -> Write:
    """Add the calls that write a lazy layout to its program, and return the lazy `Write`."""
    xp, length = TYPETRACER, as_node(layout.length)
    nodes = [length, *to_buffers(layout).values()]
    _require_unread(destination, nodes)
    _warn_of_left_out(nodes)
    folder = xp.constant(np.empty(0, np.uint8))
    if (folders := DATASET_FOLDERS.get()) is not None:
        if isinstance(length.domain, Chain):
            raise NotImplementedError(
                "a batch run cannot write rows that were concatenated along axis 0\n"
                "Write each of the arrays to a folder of its own."
            )
        folder = folders.folder
        folders.destinations.append(destination)
    options = destination.system.storage_options
    identity = (format, destination.name_of(destination.path), options, destination.overwrite)

    def call(name: str, function: HostFunction, *arguments: Layout) -> Buffer:
        """Return the numbers of the files that a function has dealt with."""
        layouts, result = [Leaf(xp, folder), *arguments], LeafType(INDEX)
        numbers = call_on_host(
            name, function, layouts, result, extent="partition", identity=identity
        )
        assert isinstance(numbers, Leaf)
        return numbers.data

    number = Leaf(xp, xp.full(1, _partition(length, 0)))
    written = xp.gather(call(format.name, _WritePart(format, destination), number, layout))
    tidy = functools.partial(_tidy, destination)
    return Write(
        destination, call(f"the end of {format.name}", tidy, Leaf(xp, written)), folder, lines
    )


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


def _require_unread(destination: Destination, nodes: Sequence[Node]) -> None:
    """Refuse to replace files that the rows come from."""
    parts = {real_name(destination.name_of(path)) for path in destination.parts()}
    seen: set[Any] = set()
    while parts and nodes:
        inputs = [node for node in walk(nodes) if node.op == "input" and node not in seen]
        seen.update(inputs)
        sources = {node.domain for node in inputs if isinstance(node.domain, Source)}
        for source in sources:
            for file in source.files if isinstance(source, FileSource) else ():
                if real_name(file.name) in parts:
                    raise ValueError(
                        f"cannot overwrite {file.name}, since the array is read from it\n"
                        "Write to another folder."
                    )
        read = [node for node in inputs if node.length is not None and not node.args]
        nodes = [
            node
            for source in sources
            for node in source.upstream([x.params[-1] for x in read if x.domain == source])
        ]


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

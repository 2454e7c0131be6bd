"""Refusing, before any work, writes that would spoil each other or what is being read."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from serrate.execution.source import Source
from serrate.io.files.paths import File, real_name
from serrate.io.reading.source import FileSource
from serrate.io.writing.destination import Destination
from serrate.ir.node import Node
from serrate.ir.program import walk


def require_distinct(destinations: Iterable[Destination]) -> None:
    """Refuse two writes of one format to one folder."""
    seen = set()
    for each in destinations:
        if (place := (each.real_name, each.suffix)) in seen:
            raise ValueError(
                f"two writes go to {each.name}, and one would replace the other\n"
                "Give each a folder of its own."
            )
        seen.add(place)


def require_apart(written: Sequence[tuple[str, Destination]]) -> None:
    """Given the folders of each dataset, refuse one that is, or lies within, another dataset's."""
    owners = {PurePosixPath(each.real_name): dataset for dataset, each in written}
    for dataset, each in written:
        folder = PurePosixPath(each.real_name)
        for other in {owners.get(x, dataset) for x in (folder, *folder.parents)} - {dataset}:
            raise ValueError(
                f"the files of the dataset {dataset!r} would go to {each.name}, within the folder "
                f"of the dataset {other!r}\nWrite to a folder that is not named like a dataset."
            )


def require_unread(destinations: Iterable[Destination], files: Iterable[File]) -> None:
    """Refuse to replace any of some files that are being read."""
    by_place = {(each.real_name, each.suffix): each for each in destinations}
    for file in files if by_place else ():
        folder, name = posixpath.split(real_name(file.name))
        destination = by_place.get((folder, posixpath.splitext(name)[1]))
        if destination is not None and destination.is_part(name):
            raise ValueError(
                f"cannot overwrite {file.name}, since it is read in the same computation\n"
                "Write to another folder."
            )


def files_read_by(nodes: Sequence[Node]) -> Iterator[File]:
    """Yield the files that some nodes read."""
    return (file for source in sources_read_by(nodes) for file in source.files)


def sources_read_by(nodes: Sequence[Node]) -> Iterator[FileSource]:
    """Yield the sources of files that some nodes read, looking through derived sources."""
    seen: set[Any] = set()
    while nodes:
        inputs = [node for node in walk(nodes) if node.op == "input" and node not in seen]
        seen.update(inputs)
        sources = {node.domain: None for node in inputs if isinstance(node.domain, Source)}
        yield from (source for source in sources if isinstance(source, FileSource))
        read = [node for node in inputs if node.length is not None and not node.args]
        nodes = [
            node
            for source in sources
            for node in source.upstream([x.params[-1] for x in read if x.domain == source])
        ]

"""What writers need to know while one program is being traced for several datasets."""

from __future__ import annotations

from contextvars import ContextVar
from typing import NamedTuple

from serrate.io.writing.destination import Destination
from serrate.ir.node import Node


class DatasetFolders(NamedTuple):
    """The bytes of the name of each dataset's own folder, and where writers have been aimed."""

    folder: Node
    destinations: list[Destination]


DATASET_FOLDERS: ContextVar[DatasetFolders | None] = ContextVar("scope", default=None)

"""How writers learn that they are being traced by a batch run, which gives each dataset a folder.

One trace serves many datasets, so the folder's name is a parameter of the program. A batch run sets
`DATASET_FOLDERS` while it calls the analysis. At all other times it is None. When the analysis is
called for each partition instead, `PARTITION_PARTS` is set.
"""

from __future__ import annotations

from contextvars import ContextVar
from typing import NamedTuple

from serrate.io.writing.destination import Destination, Part
from serrate.ir.node import Node


class DatasetFolders(NamedTuple):
    """What a batch run shares with the writers that its analysis calls.

    Attributes:
        folder: A parameter that will hold the bytes of the name of a dataset's folder.
        writes: Each writer adds its destination, and the node that will hold its staged parts.
            The run publishes them itself, once it knows that they are final.
    """

    folder: Node
    writes: list[tuple[Destination, Node]]


DATASET_FOLDERS: ContextVar[DatasetFolders | None] = ContextVar("dataset_folders", default=None)


class PartitionParts(NamedTuple):
    """The folder of a partition's dataset, its number there, and the parts that it has staged."""

    folder: str
    number: int
    staged: list[tuple[Destination, Part]]


PARTITION_PARTS: ContextVar[PartitionParts | None] = ContextVar("partition_parts", default=None)

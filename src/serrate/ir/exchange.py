"""The keys of the ``input`` nodes that no source reads: the planner supplies their values."""

from __future__ import annotations

import enum


class Exchange(enum.Enum):
    """What such an input stands for."""

    PARTITION = "the position of the partition in its source"
    CHAINED = "in each link of a chain, that link's upstream value"
    BORROWED = "an upstream buffer, over the whole of the partition at the same position"
    BORROWED_LENGTH = "the length of that buffer"

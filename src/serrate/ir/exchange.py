"""Keys for the ``input`` nodes whose values come from the planner, and not from a source."""

from __future__ import annotations

import enum


class Exchange(enum.Enum):
    """What such an input stands for. Its *upstream* values are the node's arguments."""

    PARTITION = "the position of the partition in its source"
    CHAINED = "in each link of a chain, that link's upstream value"
    BORROWED = "an upstream buffer, over the whole of the partition at the same position"
    BORROWED_LENGTH = "the length of that buffer"

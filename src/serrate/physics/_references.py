"""Properties that lead from one collection to another."""

from __future__ import annotations

from typing import Any

import serrate.namespace as sr


def collection(events: Any, name: str) -> Any:
    """Return the collection that a cross-reference leads to."""
    try:
        return events[name]
    except KeyError:
        raise ValueError(
            f"the events have no {name}, which this cross-reference leads to\n"
            f"Read {name} too; or, if only simulation has it, test hasattr(events, {name!r})."
        ) from None


def reference(target: str, *indexes: str) -> property:
    """Return a property that gives the object at an index, or a list of those at several."""

    def follow(self: Any) -> Any:
        index = indexes[0] if len(indexes) == 1 else indexes
        try:
            return sr.follow(self, lambda events: collection(events, target), index)
        except KeyError:
            raise ValueError(
                f"these records lack {' or '.join(indexes)}, by which to find their {target}\n"
                "Read that column too, if the file has it."
            ) from None

    return property(follow, doc=f"The {target} at {' and at '.join(indexes)}, or None.")

"""Regular lists whose size is not known until they are computed.

Transposing a lazy matrix gives lists as long as its number of rows, which is unknown while tracing.
Such lists have the type ``var``, and are marked `Segments.same_size` until `settle` is called.
"""

from __future__ import annotations

from serrate.algorithms.broadcast.descend import map_children
from serrate.layouts.layout import Layout, List, Regular
from serrate.layouts.segments import Segments


def settle(layout: Layout) -> Layout:
    """Return a NumPy layout with its same-size lists made regular."""
    if isinstance(layout, List) and layout.segments.same_size:
        size = int(layout.counts.max(initial=0))
        places = Segments.repeated(layout.xp, layout.length, size, layout.segments.starts)
        content = layout.content.take(places.positions)
        layout = Regular(content, size, layout.length, layout.parameters)
    return map_children(layout, settle)

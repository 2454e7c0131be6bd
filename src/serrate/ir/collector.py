"""Keeping Python's cycle collector out of work that makes many nodes.

Nodes form no cycles, and reference counts free them. But the collector walks every object again
each time that their number grows by a quarter, which can take as long as making them.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """Collect no cycles within this block, or in a function that it decorates."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()

"""How much memory this process may use."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_LIMITS = (
    "memory.max",
    "memory.high",
    "memory.low",
    "memory/memory.limit_in_bytes",
    "memory/memory.soft_limit_in_bytes",
)


@functools.cache
def system_memory() -> int:
    """Return the least of the machine's memory, its container's, and the limit on resident size.

    That is `distributed.system.MEMORY_LIMIT`, whose import takes longer than a small query.
    """
    if sys.platform == "win32":
        from distributed.system import MEMORY_LIMIT

        return int(MEMORY_LIMIT)
    import resource

    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [physical, resource.getrlimit(resource.RLIMIT_RSS)[1]]
    for name in _CGROUP_LIMITS:
        # A file that holds "max" sets no limit.
        with contextlib.suppress(OSError, ValueError):
            limits.append(int((_CGROUP / name).read_text()))
    return min(limit for limit in limits if limit > 0)

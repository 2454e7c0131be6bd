"""What can be run as an analysis."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any


def entry_point(analysis: Any) -> Callable[[Any], Any]:
    """Return the function to call with the events."""
    function = getattr(analysis, "process", analysis)
    if isinstance(analysis, type) or not callable(function):
        raise TypeError(
            f"cannot run {analysis!r} as an analysis\n"
            "Pass a function of the events, or an instance of a class with a process method."
        )
    return function  # type: ignore[no-any-return]


def is_processor(analysis: Any) -> bool:
    """Return whether an analysis is one of coffea's ``ProcessorABC``, without importing coffea."""
    return isinstance(analysis, getattr(sys.modules.get("coffea.processor"), "ProcessorABC", ()))

"""What every operation has in common."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from serrate.array import dispatch
from serrate.array.attrs import inherit
from serrate.ir.source_line import at_one_line

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def operation(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Register a function under Awkward's name for it, and accept Awkward's common keywords.

    Results take ``attrs``, or else inherit their arguments'. ``behavior`` is ignored, since a
    behaviour follows its record name everywhere.
    """

    @at_one_line
    @functools.wraps(function)
    def wrapper(
        *args: Any, highlevel: bool = True, behavior: Any = None, attrs: Any = None, **kwargs: Any
    ) -> Result:
        if not highlevel:
            raise ValueError("Serrate's layouts are not public\nLeave out highlevel=False.")
        return inherit(function(*args, **kwargs), (*args, *kwargs.values()), attrs)

    namespace = "str." if function.__module__.startswith(f"{__package__}.strings.") else ""
    dispatch.AWKWARD[namespace + function.__name__] = wrapper
    return cast("Callable[Arguments, Result]", wrapper)

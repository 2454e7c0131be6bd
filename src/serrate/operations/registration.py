"""What every operation has in common."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, Protocol, TypeVar, cast, overload

from serrate.array import dispatch, foreign
from serrate.array.attrs import inherit
from serrate.ir.source_line import at_one_line

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", covariant=True)

_PREFIXES = {f"{__package__}.strings": "str.", f"{__package__}.dates": "dt."}


class Operation(Protocol[Arguments, Result]):
    """To a type checker, a function that also takes Awkward's common keywords.

    Python's types cannot add keywords to a signature, so in a call with one of these, the other
    arguments go unchecked.
    """

    __name__: str

    @overload
    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result: ...
    @overload
    def __call__(self, *args: Any, attrs: Mapping[str, Any] | None, **kwargs: Any) -> Result: ...
    @overload
    def __call__(self, *args: Any, behavior: object, **kwargs: Any) -> Result: ...
    @overload
    def __call__(self, *args: Any, highlevel: bool, **kwargs: Any) -> Result: ...


def operation(function: Callable[Arguments, Result]) -> Operation[Arguments, Result]:
    """Register a function under Awkward's name for it, and accept Awkward's common keywords.

    Results take ``attrs``, or else inherit their arguments'. They carry any ``behavior``,
    for what Serrate's own behaviours lack.
    """

    @at_one_line
    @functools.wraps(function)
    def wrapper(
        *args: Any, highlevel: bool = True, behavior: Any = None, attrs: Any = None, **kwargs: Any
    ) -> Result:
        if not highlevel:
            raise ValueError("Serrate's layouts are not public\nLeave out highlevel=False.")
        result = inherit(function(*args, **kwargs), (*args, *kwargs.values()), attrs)
        return result if behavior is None else foreign.carry(result, behavior)

    prefix = _PREFIXES.get(function.__module__.rpartition(".")[0], "")
    dispatch.AWKWARD[prefix + function.__name__] = wrapper
    return cast("Operation[Arguments, Result]", wrapper)

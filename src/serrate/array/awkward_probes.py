"""Answering Awkward where it inspects a Serrate array instead of handing the call over.

``ak.*`` functions reach Serrate through ``__awkward_function__``. But ``awkward_array * x``,
``awkward_array[x]`` and ``ak.concatenate(x)`` use no protocol: they look at the attributes of
``x``, or iterate over it. Other libraries ask the same questions and need other answers, so these
depend on who is asking.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from types import FrameType, MethodType
from typing import Any, TypeVar, cast

from serrate.algorithms.reduce.along_axis import value_type
from serrate.backends.tracer import TYPETRACER
from serrate.layouts.layout import Leaf, Regular
from serrate.layouts.types import LeafType

Method = TypeVar("Method", bound=Callable[..., Any])


def asking_module() -> str | None:
    """Return the name of Awkward's module that is using an array directly, if one is."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    name = "" if frame is None else str(frame.f_globals.get("__name__"))
    return name if name.startswith("awkward.") else None


def rows_for_awkward(array: Any) -> Iterator[Any] | None:
    """Return what Awkward should iterate over in place of an array's rows, if anything."""
    module = asking_module()
    if module == "awkward.operations.ak_concatenate":
        return iter([array])  # It only looks among the rows for an array to hand the call to.
    if module == "awkward.operations.ak_from_iter":
        # This is how it reads a ragged index, and an array for each row would be slow.
        values = value_type(array._layout.type)
        if isinstance(values, LeafType) and values.dtype.kind in "biu" and not values.parameters:
            rows: list[Any] = array.to_list()
            return iter(rows)
    return None


class _Probed:
    """A method, unless ``answer(array, bound_method)`` gives Awkward something else."""

    def __init__(self, method: Callable[..., Any], answer: Callable[[Any, Any], Any]) -> None:
        self._method, self._answer = method, answer

    def __get__(self, array: Any, owner: type | None = None) -> Any:
        if array is None:
            return self._method
        bound = MethodType(self._method, array)
        return bound if asking_module() is None else self._answer(array, bound)


def taking_over_operators(array_ufunc: Method) -> Method:
    """Make ``awkward_array * lazy`` call the lazy array's reflected operator.

    Awkward's operators give way to an operand whose ``__array_ufunc__`` is None. They look at the
    instance, whereas NumPy looks at the class.
    """

    def answer(array: Any, bound: Any) -> Any:
        return None if array._layout.xp is TYPETRACER else bound

    return cast(Method, _Probed(array_ufunc, answer))


def hidden_unless_regular(dlpack_device: Method) -> Method:
    """Make Awkward read an index as lists, unless it is a NumPy array in all but name.

    Awkward takes any index that has DLPack's methods by them. That fails for ragged lists, and
    gives ``var`` lists that happen to have one length the meaning of NumPy's advanced indexing.
    """

    def answer(array: Any, bound: Any) -> Any:
        rows = items = array._layout
        while isinstance(items, Regular):
            items = items.content
        if not isinstance(items, Leaf) or (items is rows and rows.xp is TYPETRACER):
            raise AttributeError("__dlpack_device__")
        return bound

    return cast(Method, _Probed(dlpack_device, answer))

"""`sr.from_iter`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, overload

from serrate.array.array import Array, Record, wrap
from serrate.array.operands import is_data_frame
from serrate.interop.python.from_python import from_python
from serrate.operations.registration import operation


@overload
def from_iter(iterable: Mapping[str, Any], **options: Any) -> Record: ...
@overload
def from_iter(iterable: Iterable[Any], *, allow_record: bool = True, **common: Any) -> Array: ...
@operation
def from_iter(iterable: Iterable[Any], *, allow_record: bool = True) -> Any:
    """Return an eager array of Python objects, or a record of a dict, inferring the type.

    >>> print(sr.from_iter([[1, 2.5], None]).type)
    2 * option[var * float64]
    """
    if isinstance(iterable, Mapping):
        if not allow_record:
            raise ValueError("a dict gives one record, not an array\nPut it in a list.")
        return wrap(from_python([iterable]), is_item=True)
    return Array(iterable if is_data_frame(iterable) else from_python(list(iterable)))

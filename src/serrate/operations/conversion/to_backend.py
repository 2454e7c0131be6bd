"""`sr.to_backend`."""

from __future__ import annotations

from serrate.array.array import Array, wrap
from serrate.array.operands import ArrayLike, as_operand
from serrate.array.placement import on_backend
from serrate.backends.tracer import TYPETRACER
from serrate.operations.registration import operation


@operation
def to_backend(array: ArrayLike, backend: str) -> Array:
    """Return an eager array, or a record, on a backend. If it is there already, nothing is copied.

    A lazy array has no data to move: choose where it runs with ``compute(backend=...)``.

    Args:
        array: Any kind of array.
        backend: ``"numpy"``, ``"cupy"``, ``"jax"``, or Awkward's ``"cpu"`` or ``"cuda"``. With
            ``"typetracer"``, an eager array keeps only its type, as in `typetracer`, and a lazy one
            stays as it is.

    >>> sr.to_backend(sr.Array([[1, 2], [3]]), "typetracer").type.content
    <type var * int64>
    """
    layout, is_item = as_operand(array)
    if is_item and backend == TYPETRACER.name and layout.xp is not TYPETRACER:
        row: Array = Array(on_backend(layout, backend))[0]
        return row
    return wrap(on_backend(layout, backend), is_item)

"""`sr.from_buffers`."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from typing import Any

from serrate.array.array import Array
from serrate.backends.registry import backend_for_data
from serrate.interop.forms.naming import require_byteorder
from serrate.interop.forms.reader import FormReader, parse_form
from serrate.interop.forms.storage import Storage
from serrate.operations.registration import operation


@operation
def from_buffers(
    form: Any,
    length: int,
    container: Any,
    buffer_key: str | Callable[..., str] = "{form_key}-{attribute}",
    *,
    backend: str = "numpy",
    byteorder: str = "<",
    allow_noncanonical_form: bool = False,
    enable_virtualarray_caching: bool | Callable[..., bool] = True,
) -> Array:
    """Return the eager array that `to_buffers`, or ``ak.to_buffers``, took apart.

    Every offset, index, tag and buffer size is checked now. Numbers are shared with the container
    where they are already on the backend, and lie in order.

    Args:
        form: A dict, its JSON text, or Awkward's form object.
        length: The number of rows.
        container: Buffers by name: bytes, arrays of any backend, or functions that return those.
        buffer_key: A buffer's name: a format string, or a function of ``form_key``, ``attribute``
            and ``form`` (the node's dict).
        backend: Where the array is to live.
        byteorder: That of the buffers, ``"<"`` or ``">"``.
        allow_noncanonical_form: Whether to simplify an option of an option and the like, which
            are otherwise an error.
        enable_virtualarray_caching: Ignored: a function in the container is called at once.

    >>> form = {"class": "RegularArray", "size": 2, "content": "uint8"}
    >>> sr.from_buffers(form, 2, {"data": b"abcd"}, buffer_key="{attribute}")
    <Array [[97, 98], [99, 100]] type='2 * 2 * uint8'>
    """
    require_byteorder(byteorder)
    if not isinstance(length, numbers.Integral) or length < 0:
        raise TypeError(f"length cannot be {length!r}\nPass the number of rows.")
    storage = Storage(container, buffer_key, byteorder, backend_for_data(backend))
    return Array(FormReader(storage, allow_noncanonical_form).read(parse_form(form), int(length)))

"""`sr.to_buffers`."""

from __future__ import annotations

import operator
from collections.abc import Callable, MutableMapping
from typing import Any

from serrate.array.operands import ArrayLike
from serrate.backends.cpu.nplike import NUMPY
from serrate.backends.registry import backend_for_data, backend_named
from serrate.interop.forms.naming import NATIVE_ORDER, require_byteorder
from serrate.interop.forms.writer import Form, FormWriter
from serrate.layouts.move import move
from serrate.operations.conversion._shared import eager_layout
from serrate.operations.registration import operation


@operation
def to_buffers(
    array: ArrayLike,
    container: MutableMapping[str, Any] | None = None,
    buffer_key: str | Callable[..., str] = "{form_key}-{attribute}",
    form_key: str | Callable[..., str] = "node{id}",
    *,
    id_start: int = 0,
    backend: str | None = None,
    byteorder: str = "<",
) -> tuple[Form, int, MutableMapping[str, Any]]:
    """Return an eager array as ``(form, length, container)``, in Awkward's storage format.

    `from_buffers` and ``ak.from_buffers`` both read it back. The form is a dict of JSON values,
    which also has ``to_dict()`` and ``to_json()``. The buffers hold only the items that the array
    shows, and share its numbers where those lie in order.

    Args:
        array: An eager array.
        container: Where to put the buffers, by name. By default, a new dict.
        buffer_key: A buffer's name: a format string, or a function of ``form_key``, ``attribute``,
            ``form`` (the node's dict) and ``layout`` (always None).
        form_key: A node's name: a format string, or a function of ``id`` and ``layout``.
        id_start: The first node's id.
        backend: The library of the buffers. By default, the array's.
        byteorder: ``"<"`` or ``">"``. Only NumPy buffers can differ from the machine's.

    >>> form, length, container = sr.to_buffers(sr.Array([[1, 2], [], [3]]))
    >>> form["class"], length, container
    ('ListOffsetArray', 3, {'node0-offsets': array([0, 2, 2, 3]), 'node1-data': array([1, 2, 3])})
    """
    require_byteorder(byteorder)
    layout = eager_layout(array, "to_buffers")
    target = backend_named(layout.xp.name) if backend is None else backend_for_data(backend)
    is_swapped = byteorder != NATIVE_ORDER
    if is_swapped and target.nplike is not NUMPY:
        raise ValueError(
            f'{target.name} buffers cannot have the byte order {byteorder!r}\nPass backend="numpy".'
        )
    writer = FormWriter(buffer_key, form_key, operator.index(id_start))
    form = Form(writer.write(move(layout, target.nplike)))
    container = {} if container is None else container
    for name, buffer in writer.buffers.items():
        container[name] = buffer.byteswap() if is_swapped else buffer
    return form, int(layout.length), container

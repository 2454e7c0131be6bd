"""Eager arrays as JAX's pytrees.

The leaves are the floating-point buffers. Counts, masks and integers are part of the structure, so
lengths and indexes stay known under ``jax.jit``, and ``jax.grad`` is offered only what it can take.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from serrate.array.array import Array, Record
from serrate.array.attrs import inherit
from serrate.array.standard_array import StandardArray
from serrate.backends.jax.nplike import JAX
from serrate.backends.jax.support import library, on_first_use
from serrate.ir.node import Constant
from serrate.layouts.flat_form import FlatForm, unpack
from serrate.layouts.move import move


@dataclass(frozen=True)
class _Structure:
    """An array without its leaves, whose places among the ``buffers`` hold None."""

    form: FlatForm = field(hash=False)
    length: int
    buffers: tuple[Constant | None, ...]
    attrs: dict[str, Any] | None = field(compare=False)


def _flatten(array: Array | Record) -> tuple[list[Any], _Structure]:
    layout = move(array._eager("give a lazy array to JAX", "sr.value_and_grad instead"), JAX)
    form, buffers = unpack(layout)
    tracer = library().core.Tracer
    fixed = [
        None if x.dtype.kind in "fc" or isinstance(x, tracer) else Constant(x) for x in buffers
    ]
    leaves = [buffer for buffer, held in zip(buffers, fixed, strict=True) if held is None]
    return leaves, _Structure(form, int(layout.length), tuple(fixed), array._attrs)


def _unflatten(cls: type[Array | Record], structure: _Structure, leaves: Sequence[Any]) -> Any:
    given = iter(leaves)
    buffers = [next(given) if x is None else JAX.constant(x.value) for x in structure.buffers]
    layout = structure.form.layout(JAX, structure.length, buffers)
    return inherit(cls._of(layout, cls is Record), (), structure.attrs)


@on_first_use
def _register(jax: Any) -> None:
    for cls in (Array, StandardArray, Record):
        jax.tree_util.register_pytree_node(cls, _flatten, functools.partial(_unflatten, cls))

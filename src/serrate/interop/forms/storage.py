"""Typed buffers of known lengths, out of whatever a container holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from serrate.backends.base import Backend
from serrate.backends.lookup import backend_of
from serrate.backends.nplike import Buffer
from serrate.interop.forms.naming import NATIVE_ORDER, Namer, name_with
from serrate.ir.functions import BOOL, DType


class Storage:
    """A container of bytes, arrays of any backend, or functions that return those."""

    def __init__(self, container: Any, buffer_key: Namer, byteorder: str, backend: Backend) -> None:
        self._container, self._buffer_key = container, buffer_key
        self._byteorder, self.backend = byteorder, backend

    def name(self, node: Mapping[str, Any], attribute: str) -> str:
        """Return the name of one of a node's buffers."""
        key = node.get("form_key")
        return name_with(
            self._buffer_key, "buffer_key", form_key=key, attribute=attribute, form=node
        )

    def on_host(self, name: str, dtype: DType, count: int) -> NDArray[Any]:
        """Return the first items of a buffer, in host memory."""
        return self._decoded(name, self._stored(name), dtype, count)

    def on_backend(self, name: str, dtype: DType, count: int) -> Buffer:
        """Return the first items of a buffer, on the backend: in place, if they are there."""
        stored, xp = self._stored(name), self.backend.nplike
        if self._is_foreign(stored) and backend_of(stored) is self.backend:
            buffer = self.backend.from_array(stored)
            is_ready = buffer.dtype == dtype and self._byteorder == NATIVE_ORDER
            if is_ready and xp.length(buffer) >= count:
                return buffer if xp.length(buffer) == count else xp.slice(buffer, 0, count)
        return self.backend.from_host(self._decoded(name, stored, dtype, count))

    def _stored(self, name: str) -> Any:
        try:
            stored = self._container[name]
        except KeyError:
            raise KeyError(
                f"the container has no buffer {name!r}; pass the buffer_key that it was made with"
            ) from None
        return stored() if callable(stored) else stored

    @staticmethod
    def _is_foreign(stored: Any) -> bool:
        return not isinstance(stored, np.ndarray | np.generic) and backend_of(stored) is not None

    def _decoded(self, name: str, stored: Any, dtype: DType, count: int) -> NDArray[Any]:
        raw = self._bytes(name, stored)
        if len(raw) < count * dtype.itemsize:
            raise ValueError(
                f"the buffer {name!r} has {len(raw):,} bytes, too few for {count:,} of {dtype}\n"
                "Check that the form, the length and the buffers belong together."
            )
        raw = raw[: count * dtype.itemsize]
        if dtype == BOOL and raw.max(initial=0) > 1:
            return raw.astype(BOOL)
        stored_dtype = dtype if self._byteorder == NATIVE_ORDER else dtype.newbyteorder()
        return np.require(raw.view(stored_dtype), dtype, ["A"])

    def _bytes(self, name: str, stored: Any) -> NDArray[np.uint8]:
        if (owner := backend_of(stored)) is not None and self._is_foreign(stored):
            stored = owner.to_host(owner.from_array(stored))
        try:
            if isinstance(stored, np.ndarray):
                return np.ascontiguousarray(stored).reshape(-1).view(np.uint8)
            return np.frombuffer(stored, np.uint8)
        except (TypeError, BufferError):
            raise TypeError(
                f"the buffer {name!r} is a {type(stored).__name__} that holds no plain bytes\n"
                "Store bytes, or an array of numbers."
            ) from None

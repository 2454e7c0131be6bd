"""Persisted buffers that stay on a GPU for as long as there is room."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

from numpy.typing import NDArray

from serrate.backends.base import Kept
from serrate.backends.cuda import device
from serrate.backends.nplike import Buffer
from serrate.compiler.inlining import NATIVE_DTYPES

T = TypeVar("T")

_MOST_KEPT = 3 / 4
"""The share of a device's memory that persisted buffers may take. Tiles may take it back."""

_residents: weakref.WeakValueDictionary[int, Resident] = weakref.WeakValueDictionary()
_serials = itertools.count()


class Resident(Kept):
    """One partition's buffers. Those that no kernel can read stay on the host from the start."""

    def __init__(self, arrays: Mapping[Any, NDArray[Any]]) -> None:
        self._buffers: dict[Hashable, Buffer] = dict(arrays)
        self.device: int | None = None
        native = {key: x for key, x in arrays.items() if x.dtype in NATIVE_DTYPES}
        self.size = sum(array.nbytes for array in native.values())
        if sum(each.size for each in _here()) + self.size > _MOST_KEPT * device.memory():
            return
        try:
            uploaded = device.upload_to_keep(list(native.values()))
        except MemoryError:
            return
        self._buffers.update(zip(native, uploaded, strict=True))
        self.device = device.current()
        _residents[next(_serials)] = self

    def buffers(self, keys: Iterable[Any]) -> dict[Any, Buffer]:
        held = self._buffers
        return {key: held[key] for key in keys if key in held}

    def on_host(self, keys: Iterable[Any]) -> dict[Any, NDArray[Any]]:
        return {key: device.to_host(buffer) for key, buffer in self.buffers(keys).items()}

    def evict(self) -> None:
        """Move to the host. A task that is reading the buffers keeps them until it ends."""
        self._buffers, self.device = self.on_host(self._buffers), None


def _here() -> list[Resident]:
    number, alive = device.current(), (each() for each in _residents.valuerefs())
    return [each for each in alive if each is not None and each.device == number]


def making_room(function: Callable[[], T], needed: int = 0) -> T:
    """Call a function, and move partitions to the host for as long as it runs out of memory.

    None is moved if the ``needed`` bytes would not fit even without them all.
    """
    is_last_try, pool = False, device.library().get_default_memory_pool()
    while True:
        try:
            return function()
        except Exception as error:
            if is_last_try or not device.is_out_of_memory(error):
                raise
        # Evict the newest. Stages read partitions in order, so any fixed choice is as good.
        residents = _here()
        if needed > device.memory() - pool.used_bytes() + sum(each.size for each in residents):
            residents = []
        is_last_try = len(residents) <= 1
        for resident in residents[-1:]:
            resident.evict()
        # The driver cannot use, for a kernel's code, what CuPy's pool is holding on to.
        pool.free_all_blocks()

"""Which luminosity blocks some events came from."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from dask.base import is_dask_collection

import serrate.namespace as sr
from serrate.physics._lumi_keys import LIMIT, keys_of
from serrate.physics._values import is_array

_PAIR = "{run: int64, luminosityBlock: int64}"


@dataclasses.dataclass(init=False, repr=False, eq=False)
class LumiList:
    """The distinct pairs of a run and a luminosity block. Lists are joined by ``+``.

    Give it both arrays, or events with the fields ``run`` and ``luminosityBlock``. It is lazy if
    they are: pass it to `sr.compute`, or return it from the analysis of `sr.run`, where it merges
    across datasets. Missing values are skipped. ``delayed`` is coffea's option, and has no effect.

    >>> seen = sr.physics.LumiList([7, 7, 5], [2, 2, 9]) + sr.physics.LumiList([7], [1])
    >>> seen.array.tolist()
    [[5, 9], [7, 1], [7, 2]]
    """

    # Each partition's distinct pairs, end to end. As rows in a dataclass, they are computed and
    # merged like any other output, and no task needs the pairs of all the events.
    _pairs: sr.Array

    def __init__(self, runs: Any = None, lumis: Any = None, delayed: bool = True) -> None:
        if lumis is None and {"run", "luminosityBlock"} <= set(getattr(runs, "fields", ())):
            runs, lumis = runs["run"], runs["luminosityBlock"]
        if (runs is None) != (lumis is None):
            raise ValueError("a LumiList needs both runs and blocks\nPass both, or neither.")
        self.clear()
        if runs is None:
            return
        keys, in_range = keys_of(runs, lumis)
        if not is_array(keys):
            keys, in_range = sr.Array([keys]), sr.Array([in_range])
        keys = sr.require(
            keys,
            in_range,
            f"a run or a luminosity block is not between 0 and {LIMIT - 1}",
            remedy="Pass events.run and events.luminosityBlock.",
        )
        self._pairs = sr.map_partitions(_distinct, sr.flatten(keys, axis=None), type=_PAIR)

    @property
    def array(self) -> Any:
        """A row of a run and a block for each pair, in order. Unless lazy, it is a NumPy array."""
        keys = np.unique(self._keys())[:, None]
        pairs = sr.values_astype(sr.concatenate([keys // LIMIT, keys % LIMIT], axis=1), np.uint32)
        return pairs if is_dask_collection(pairs) else sr.to_numpy(pairs)

    def clear(self) -> None:
        """Forget all the pairs."""
        self._pairs = _distinct(np.zeros(0, np.int64))

    def __add__(self, other: LumiList) -> LumiList:
        if not isinstance(other, LumiList):
            return NotImplemented
        total = LumiList()
        total._pairs = sr.concatenate([self._pairs, other._pairs])
        if not is_dask_collection(total._pairs):
            total._pairs = _distinct(total._keys())
        return total

    def __repr__(self) -> str:
        is_lazy = is_dask_collection(self._pairs)
        return "<LumiList (lazy)>" if is_lazy else f"<LumiList of {len(self.array)} blocks>"

    def _keys(self) -> Any:
        return keys_of(self._pairs["run"], self._pairs["luminosityBlock"])[0]


def _distinct(keys: Any) -> sr.Array:
    runs, blocks = np.divmod(np.unique(sr.to_numpy(keys)), LIMIT)
    return sr.zip({"run": runs, "luminosityBlock": blocks})

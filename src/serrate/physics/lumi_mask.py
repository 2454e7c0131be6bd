"""Which luminosity blocks are certified as good."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from typing import Any

import fsspec
import numpy as np

from serrate.physics._lumi_keys import LIMIT, keys_of
from serrate.physics._search import rank
from serrate.physics._values import Value


class LumiMask:
    """The good luminosity blocks in a "golden JSON" file, at a path or URL.

    The file maps each run to its ranges of blocks, ends included: ``{"297050": [[12, 137]]}``.
    """

    def __init__(self, jsonfile: str | os.PathLike[str]) -> None:
        path = os.fspath(jsonfile)
        with fsspec.open(path, "rb", compression="infer") as file:
            text = file.read()
        try:
            ranges = sorted(_ranges(json.loads(text, object_pairs_hook=tuple)))
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"{path} is not a luminosity mask: {error}\n"
                'It should be JSON like {"297050": [[12, 137], [193, 776]]}.'
            ) from None
        edges: list[int] = []
        for start, stop in ranges:
            if edges and start <= edges[-1]:
                edges[-1] = max(edges[-1], stop)
            else:
                edges += start, stop
        self._edges = np.array(edges, np.int64)

    def __call__(self, runs: Any, lumis: Any) -> Value:
        """Return whether each pair of a run and a luminosity block is good."""
        keys, in_range = keys_of(runs, lumis)
        return in_range & (rank(self._edges, keys) & 1 == 1)


def _ranges(document: Any) -> Iterator[tuple[int, int]]:
    """Yield half-open ranges of keys. Objects come as tuples of pairs, so a run may repeat."""
    if not isinstance(document, tuple):
        raise ValueError("its top level is not an object")
    for run, ranges in document:
        if not (run.isdecimal() and int(run) < LIMIT):
            raise ValueError(f"the key {run[:40]!r} is not a run number")
        if not isinstance(ranges, list):
            raise ValueError(f"run {run} does not have a list of ranges")
        for position, pair in enumerate(ranges):
            is_pair = isinstance(pair, list) and [type(end) for end in pair] == [int, int]
            if not (is_pair and 0 <= pair[0] <= pair[1] < LIMIT):
                raise ValueError(f"range {position} of run {run} is {str(pair)[:40]}")
            yield int(run) * LIMIT + pair[0], int(run) * LIMIT + pair[1] + 1

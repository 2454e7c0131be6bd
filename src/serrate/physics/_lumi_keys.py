"""A run and a luminosity block as one integer, which sorts as the pair does."""

from __future__ import annotations

from typing import Any

import numpy as np

from serrate.physics._values import Value, as_value, converted, kind_of

LIMIT = 2**31
"""Runs and blocks are below this, so that a pair of them makes one int64."""


def keys_of(runs: Any, lumis: Any) -> tuple[Value, Value]:
    """Return the key of each pair, and whether the pair is in the range that keys can hold."""
    run, block = _integers(runs, "runs"), _integers(lumis, "luminosity blocks")
    return run * LIMIT + block, (run >= 0) & (run < LIMIT) & (block >= 0) & (block < LIMIT)


def _integers(given: Any, what: str) -> Value:
    value = as_value(given)
    if kind_of(value) != "int":
        raise TypeError(
            f"{what} must be integers, not {kind_of(value)}\n"
            "Pass events.run and events.luminosityBlock."
        )
    return converted(value, np.int64)

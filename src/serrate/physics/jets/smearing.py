"""Widening simulated jets' resolution in energy to that of data."""

from __future__ import annotations

from typing import Any

import numpy as np

import serrate.namespace as sr

_MIN_ENERGY = 0.01
_MATCH_RESOLUTIONS = 3


def smearing(pt: Any, eta: Any, generated: Any, resolution: Any, gauss: Any, ratio: Any) -> Any:
    """Return each jet's factor: scale the distance to a close generated jet, or else add noise.

    ``generated`` is that jet's pt, or 0; with None, all smearing is random. ``ratio`` is the
    resolution in data over that in simulation.
    """
    factor = 1 + np.sqrt(np.maximum(ratio**2 - 1, 0)) * (resolution * gauss)
    if generated is not None:
        distance = (pt - generated) / pt
        matched = (generated > 0) & (np.abs(distance) < _MATCH_RESOLUTIONS * resolution)
        factor = sr.where(matched, 1 + (ratio - 1) * distance, factor)
    least_pt = _MIN_ENERGY / np.cosh(eta)
    return sr.where(factor * pt < least_pt, least_pt / pt, factor)

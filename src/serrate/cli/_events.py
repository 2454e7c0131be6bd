"""Generated collisions, some of which hold a Z boson that decays to two muons."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

_Z_MASS, _Z_WIDTH, _MUON_MASS = 91.19, 2.5, 0.1057
_Z_FRACTION, _RESOLUTION = 0.3, 0.02


def write_events(folder: Path, events: int, files: int) -> None:
    """Write the same events every time, shared among some Parquet files."""
    rng = np.random.default_rng(0)
    for index in range(files):
        rows = len(range(index, events, files))
        table = pa.table({"Muon": _muons(rng, rows), "Jet": _jets(rng, rows)})
        pq.write_table(table, folder / f"events{index}.parquet", use_dictionary=False)


def _muons(rng: np.random.Generator, rows: int) -> Any:
    has_z = rng.random(rows) < _Z_FRACTION
    counts = rng.poisson(1.2, rows) + 2 * has_z
    total = int(counts.sum())
    pt, eta, phi = _momenta(rng, total)
    charge = rng.choice(np.array([-1, 1], np.int8), total)

    # Make the first two muons a Z's: for light particles, m^2 = 2 pt1 pt2 (cosh deta - cos dphi).
    first = (np.cumsum(counts) - counts)[has_z]
    second, decays = first + 1, len(first)
    mass = np.abs(_Z_MASS + _Z_WIDTH / 2 * rng.standard_cauchy(decays))
    opening = rng.normal(np.pi, 0.3, decays)
    phi[second] = (phi[first] + opening + np.pi) % (2 * np.pi) - np.pi
    balanced = mass / np.sqrt(2 * (np.cosh(eta[first] - eta[second]) - np.cos(opening)))
    pt[first], pt[second] = balanced * rng.normal(1, _RESOLUTION, (2, decays))
    charge[second] = -charge[first]

    masses = np.full(total, _MUON_MASS, np.float32)
    return _lists(counts, {"pt": pt, "eta": eta, "phi": phi, "mass": masses, "charge": charge})


def _jets(rng: np.random.Generator, rows: int) -> Any:
    counts = rng.poisson(3, rows)
    pt, eta, phi = _momenta(rng, int(counts.sum()))
    return _lists(counts, {"pt": pt, "eta": eta, "phi": phi, "mass": pt / 8})


def _momenta(rng: np.random.Generator, size: int) -> NDArray[np.float32]:
    pt, eta = 5 + rng.exponential(20, size), rng.normal(0, 1.2, size)
    return np.array([pt, eta, rng.uniform(-np.pi, np.pi, size)], np.float32)


def _lists(counts: NDArray[Any], fields: Mapping[str, NDArray[Any]]) -> Any:
    records = pa.StructArray.from_arrays(list(fields.values()), list(fields))
    return pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(counts)]), records)

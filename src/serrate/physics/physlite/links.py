"""Element links: ATLAS's pointers from one object to another.

A link has a position, ``m_persIndex``, and a hash of the container that it is in, ``m_persKey``.
Links of one variable may lead to several containers, of which the file need not have all.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics._references import collection

# ATLAS's numbers for the classes of containers.
CLUSTERS, TRACKS, TRUTH = 1219821989, 1287425431, 1237340765

_TRUTH_CONTAINERS = [
    f"Truth{kind}"
    for kind in "Boson Bottom BSM Electrons Muons Neutrinos Photons Taus Top".split()  # noqa: SIM905
]
_POLYNOMIAL, _KEY_BITS = 0x95AC9329AC4BC9B5, 30


@functools.cache
def container_key(name: str, class_id: int) -> int:
    """Return the ``m_persKey`` of links into a container: part of a CRC of its name and class."""
    crc = 2**64 - 1
    for byte in name.encode() + class_id.to_bytes(4, "little"):
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (_POLYNOMIAL if crc & 1 else 0)
    return crc & (1 << _KEY_BITS) - 1


def _links(records: Any, variable: str) -> Any:
    if variable not in records.fields:
        raise ValueError(
            f"these records lack {variable}, which holds this cross-reference\n"
            "Read that column too, if the file has it."
        )
    return records[variable]


def _positions(variable: str, key: int, records: Any) -> Any:
    """Return where links point in one container; -1 for those that point elsewhere or nowhere."""
    links = _links(records, variable)
    return sr.where(links["m_persKey"] == key, sr.values_astype(links["m_persIndex"], np.int64), -1)


def element_link(variable: str, target: str, class_id: int, first: bool = False) -> property:
    """Return a property that gives the objects at a variable's links, or just at the ``first``."""

    def positions(records: Any) -> Any:
        found = _positions(variable, container_key(target, class_id), records)
        return sr.firsts(found, axis=1) if first else found

    def follow(self: Any) -> Any:
        return sr.follow(self, lambda events: collection(events, target), positions)

    return property(follow, doc=f"The {target} at {'the first of ' * first}{variable}, or None.")


def truth_links(variable: str) -> property:
    """Return a property that gives the particles at links into any of the truth containers."""

    def follow(self: Any) -> Any:
        keys, found = _links(self, variable)["m_persKey"], {}
        for name in _TRUTH_CONTAINERS:
            key = container_key(name, TRUTH)
            try:
                found[key] = sr.follow(self, name, functools.partial(_positions, variable, key))
            except KeyError:
                keys = sr.require(
                    keys,
                    keys != key,
                    f"the events have no {name}, which this cross-reference leads to",
                    remedy=f"Read {name} too.",
                )
        if not found:
            raise ValueError(
                "the events have no truth containers, which this cross-reference leads to\n"
                f"Read those of {', '.join(_TRUTH_CONTAINERS)} that the file has."
            )
        return _by_key(keys, found)

    return property(follow, doc=f"The particles at {variable}, or None for those not in the file.")


def _by_key(keys: Any, found: Mapping[int, Any]) -> Any:
    """Return the particles from the container that each key names, with the fields of them all."""
    first, *others = (particles.fields for particles in found.values())
    shared = [field for field in first if all(field in fields for fields in others)]
    chosen = None
    for key, particles in found.items():
        alike = sr.with_name(particles[shared], "TruthParticle")
        chosen = alike if chosen is None else sr.where(keys == key, alike, chosen)
    return chosen

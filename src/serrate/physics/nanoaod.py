"""The ``"nanoaod"`` schema: CMS NanoAOD's flat columns as collections."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping

from serrate.io.schemas import Group, register_schema
from serrate.layouts.types import Type

# The first name whose fields a group has is the one that it gets.
_VECTORS = {"Momentum4D": {"pt", "eta", "phi", "mass"}, "Momentum2D": {"pt", "phi"}}


def arrange(columns: Mapping[str, Type]) -> dict[str, str | Group]:
    """Group columns by their prefix: ``Jet_pt`` is ``Jet.pt``, and ``nJet`` counts ``Jet``."""
    lists = {column for column, type in columns.items() if type.depths[0] > 1}
    stems = lists.union(*map(_prefixes, lists))
    counters = {f"n{stem}" for stem in stems}.intersection(columns) - lists
    members: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        # An RNTuple keeps what lies behind its projected fields under names like _collection0.
        if column in counters or column.startswith("_collection"):
            continue
        prefixes = _prefixes(column)
        # A counter may mark a longer prefix, as nProton_multiRP does.
        counted = [prefix for prefix in prefixes if f"n{prefix}" in counters]
        prefix = counted[-1] if counted else next(iter(prefixes), column)
        if prefix in columns or (counted and column not in lists):
            prefix = column
        members[prefix][column[len(prefix) + 1 :]] = column
    return {
        prefix: prefix
        if prefix in columns
        else Group(group, f"n{prefix}" if f"n{prefix}" in counters else None, _record_name(group))
        for prefix, group in members.items()
    }


def _prefixes(column: str) -> list[str]:
    """Return what comes before each underscore inside a name, shortest first."""
    return [column[:at] for at in range(1, len(column) - 1) if column[at] == "_"]


def _record_name(fields: Collection[str]) -> str | None:
    if "eta" in fields and "mass" not in fields:
        return None
    return next((name for name, needed in _VECTORS.items() if needed <= set(fields)), None)


register_schema("nanoaod", arrange)

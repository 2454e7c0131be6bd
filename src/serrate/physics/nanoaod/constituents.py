"""PFNano's tables that say which candidates and secondary vertices are in which jet."""

from __future__ import annotations

from typing import Any

import serrate.namespace as sr
from serrate.physics._references import collection, reference
from serrate.physics.vectors import Candidate

sr.register_behavior("PFCand")(Candidate)

# For each table, the jets and the objects that its rows pair up.
_TABLES = {
    "JetPFCands": ("Jet", "PFCands"),
    "FatJetPFCands": ("FatJet", "PFCands"),
    "GenJetCands": ("GenJet", "GenCands"),
    "GenFatJetCands": ("GenJetAK8", "GenCands"),
    "JetSVs": ("Jet", "SV"),
    "FatJetSVs": ("FatJet", "SV"),
    "GenJetSVs": ("GenJet", "SV"),
    "GenFatJetSVs": ("GenJetAK8", "SV"),
}
# The same field leads to other jets in each table, so each has a record name of its own.
RECORD_NAMES = {table: table.removesuffix("s") for table in _TABLES}


def _register(table: str, jets: str, members: str) -> None:
    name, index = ("sv", "sVIdx") if members == "SV" else ("pf", "pFCandsIdx")
    references = {"jet": reference(jets, "jetIdx"), name: reference(members, index)}
    sr.register_behavior(RECORD_NAMES[table])(type(RECORD_NAMES[table], (), references))


for _table, _targets in _TABLES.items():
    _register(_table, *_targets)


def constituents(jets: str, table: str) -> property:
    """Return a property that gives the rows of a table that belong to each jet."""

    def find(self: Any) -> Any:
        # This refuses jets from another collection, whose places mean nothing to the table.
        sr.follow(self, lambda events: collection(events, jets))
        return sr.follow(self, lambda events: collection(events, table), back="jetIdx")

    return property(find, doc=f"The jet's rows of {table}. The ``pf`` of each is its candidate.")

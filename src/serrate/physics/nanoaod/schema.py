"""CMS NanoAOD's flat columns as collections."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.io import Group
from serrate.physics._schemas import with_fields

# As "energy", these would hide the energy that agrees with pt, eta and mass.
_RENAMED = {"Electron_energy": "regrEnergy", "Photon_energy": "regrEnergy"}


@dataclass(frozen=True)
class Flavour:
    """One kind of NanoAOD. Each attribute is by the name of a collection.

    Attributes:
        record_names: The behaviours, where the fields do not tell.
        zeros: What the files leave out of some vectors, because it is zero or unknown.
        aliases: Coordinates that are stored under another name.
        rounding_errors: Fields whose true value is zero.
    """

    record_names: Mapping[str, str]
    zeros: Mapping[str, Collection[str]]
    aliases: Mapping[str, Mapping[str, str]]
    rounding_errors: Mapping[str, Collection[str]]

    def arrange(self, columns: Mapping[str, Any]) -> dict[str, str | Group]:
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
            # A counter may mark a longer prefix, as nProton_multiRP does. But nElectron_mvaIso
            # counts the column Electron_mvaIso, and makes no collection for Electron_mvaIso_WP80 to
            # be in.
            counted = [x for x in prefixes if f"n{x}" in counters and x not in columns]
            prefix = counted[-1] if counted else next(iter(prefixes), column)
            # A column of records, as in a skim, is grouped already.
            if prefix in columns or columns[column].fields or (counted and column not in lists):
                prefix = column
            members[prefix][_RENAMED.get(column, column[len(prefix) + 1 :])] = column
        return {
            prefix: prefix
            if prefix in columns
            else Group(
                group,
                f"n{prefix}" if f"n{prefix}" in counters else None,
                self._record_name(prefix, group),
            )
            for prefix, group in members.items()
        }

    def _record_name(self, prefix: str, stored: Collection[str]) -> str | None:
        if prefix in self.record_names:
            return self.record_names[prefix]
        fields = {*stored, *self._aliases(prefix, stored)}
        if prefix in self.zeros or {"pt", "eta", "phi", "mass"} <= fields:
            return "PtEtaPhiMCollection"
        return "MissingET" if {"pt", "phi"} <= fields and "eta" not in fields else None

    def _aliases(self, name: str, fields: Collection[str]) -> dict[str, str]:
        aliases = self.aliases.get(name, {}).items()
        return {new: old for new, old in aliases if old in fields and new not in fields}

    def finish(self, events: Any) -> Any:
        """Complete the vectors, and name the events so that their collections are linked."""
        for name in {**self.zeros, **self.aliases, **self.rounding_errors}:
            if name not in events.fields:
                continue
            objects = events[name]
            fields = set(objects.fields)
            zeros = [x for x in self.rounding_errors.get(name, ()) if x in fields]
            if {"eta", "phi"} <= fields:
                zeros += [x for x in self.zeros.get(name, ()) if x not in fields]
            added: dict[str, Any] = dict.fromkeys(zeros, np.float32(0))
            added |= {new: objects[old] for new, old in self._aliases(name, fields).items()}
            events = sr.with_field(events, with_fields(objects, added), name) if added else events
        return sr.with_name(events, "NanoEvents")


def _prefixes(column: str) -> list[str]:
    """Return what comes before each underscore inside a name, shortest first."""
    return [column[:at] for at in range(1, len(column) - 1) if column[at] == "_"]

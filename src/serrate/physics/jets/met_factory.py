"""`sr.physics.CorrectedMETFactory`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics.jets._records import mapped, variation, with_fields
from serrate.physics.vectors.precision import dtype_of

_UNCLUSTERED = "MET_UnclusteredEnergy"
_SHIFTS = "UnClusteredEnergyDeltaX", "UnClusteredEnergyDeltaY"


class CorrectedMETFactory:
    """Carries the change in the jets' momenta over to the missing transverse momentum.

    Args:
        name_map: MET's field for ``METpt``, ``METphi``, ``UnClusteredEnergyDeltaX`` and
            ``UnClusteredEnergyDeltaY``, and the jets' for ``JetPt`` and ``JetPhi``.
    """

    def __init__(self, name_map: Mapping[str, str | None]) -> None:
        self._fields = mapped(name_map, ["METpt", "METphi", "JetPt", "JetPhi", *_SHIFTS])
        if "RawMETpt" in self._fields:
            raise NotImplementedError(
                "Serrate does not rebuild MET from raw MET and muon-subtracted jets\n"
                "Leave RawMETpt out of the name map, to update the stored type-1 MET instead."
            )

    def uncertainties(self) -> list[str]:
        """Return the variations that `build` adds to those of the jets."""
        return [_UNCLUSTERED]

    def build(self, met: Any, corrected_jets: Any) -> sr.Array:
        """Return MET less what the jets have gained, with a field for each variation.

        Args:
            met: Type-1 MET that agrees with the jets as they were before correction. Its values
                stay, as ``pt_orig`` and ``phi_orig``.
            corrected_jets: From a `CorrectedJetsFactory`; select those that should count.
        """
        pt, phi = self._fields["METpt"], self._fields["METphi"]
        met = with_fields(met, {f"{pt}_orig": met[pt], f"{phi}_orig": met[phi]})
        x, y = self._components(met, corrected_jets)
        dx, dy = (met[self._fields[name]] for name in _SHIFTS)
        shifted = self._moved(met, x + dx, y + dy), self._moved(met, x - dx, y - dy)
        added = {_UNCLUSTERED: variation(*shifted)}
        for name in corrected_jets.fields:
            if name == "JER" or name.startswith("JES_"):
                both = corrected_jets[name]["up"], corrected_jets[name]["down"]
                added[name] = variation(
                    *[self._moved(met, *self._components(met, j)) for j in both]
                )
        return with_fields(self._moved(met, x, y), added)

    def _components(self, met: Any, jets: Any) -> list[Any]:
        fields = self._fields
        gain = jets[fields["JetPt"]] - jets[f"{fields['JetPt']}_orig"]
        return [
            met[fields["METpt"]] * along(met[fields["METphi"]])
            - sr.sum(gain * along(jets[fields["JetPhi"]]), axis=1)
            for along in (np.cos, np.sin)
        ]

    def _moved(self, met: Any, x: Any, y: Any) -> sr.Array:
        pt, phi = self._fields["METpt"], self._fields["METphi"]
        return with_fields(met, {pt: _length(x, y), phi: np.arctan2(y, x)})


def _length(x: Any, y: Any) -> Any:
    # In float64, no momentum needs the care against overflow that makes hypot ten times as slow.
    return np.sqrt(x * x + y * y) if dtype_of(x) == np.float64 else np.hypot(x, y)

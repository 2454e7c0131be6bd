"""`sr.physics.CorrectedJetsFactory`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate.physics import random
from serrate.physics.jets._records import mapped, variation, with_fields
from serrate.physics.jets.stack import CorrectionLibJECStack, input_names

_MIN_ENERGY = 0.01
_MATCH_RESOLUTIONS = 3


class CorrectedJetsFactory:
    """Corrects and smears jets, and adds their variations.

    Args:
        name_map: The jets' field for ``JetPt``, ``JetMass``, ``ptRaw`` and ``massRaw``, and for
            each input of the corrections, such as ``JetEta``, ``JetA`` and ``Rho``. ``ptGenJet``
            is the pt of the matched generated jet, 0 or None where there is none; without it, all
            smearing is random.
        jec_stack: The corrections.
    """

    def __init__(
        self, name_map: Mapping[str, str | None], jec_stack: CorrectionLibJECStack
    ) -> None:
        needed = ["JetPt", "JetMass", "ptRaw", "massRaw", *input_names(jec_stack)]
        self._fields = mapped(name_map, [*needed, "JetEta"] if jec_stack.jer else needed)
        self._stack = jec_stack

    def uncertainties(self) -> list[str]:
        """Return the fields that `build` adds, each with jets shifted ``up`` and ``down``."""
        sources = [f"JES_{source}" for source in self._stack.junc]
        return ["JER", *sources] if self._stack.jer else sources

    def build(self, jets: Any, keys: Sequence[Any] = (), seed: int = 0) -> sr.Array:
        """Return the jets with their pt and mass corrected, and a field for each uncertainty.

        Earlier values stay, as ``pt_orig``, ``pt_jec`` and ``pt_jer``, and likewise for the mass.
        Only what the analysis goes on to use is computed.

        Args:
            jets: A list of jets for each event.
            keys: What identifies each event, such as ``(events.run, events.event)``. Smearing
                needs them. It adds each jet's index in its list, so select jets afterwards.
            seed: Gives other random numbers for the same keys.
        """
        stack, fields = self._stack, self._fields
        pt, mass = fields["JetPt"], fields["JetMass"]
        jets = with_fields(jets, {f"{pt}_orig": jets[pt], f"{mass}_orig": jets[mass]})
        raw = with_fields(jets, {pt: jets[fields["ptRaw"]], mass: jets[fields["massRaw"]]})
        factor = self._evaluate(stack.jec, raw) if stack.jec else sr.ones_like(raw[pt])
        nominal = self._scaled(raw, factor)
        added = {"jet_energy_correction": factor}
        added |= {f"{pt}_jec": nominal[pt], f"{mass}_jec": nominal[mass]}
        if stack.jer:
            gauss = _gaussians(jets, keys, seed)
            resolution = self._evaluate(stack.jer, nominal)
            factor, up, down = (
                self._smearing(nominal, resolution, gauss, shift) for shift in ("nom", "up", "down")
            )
            added["JER"] = variation(self._scaled(nominal, up), self._scaled(nominal, down))
            nominal = self._scaled(nominal, factor)
            added |= {
                "jet_energy_resolution": resolution,
                "jet_resolution_rand_gauss": gauss,
                "jet_energy_resolution_correction": factor,
                f"{pt}_jer": nominal[pt],
                f"{mass}_jer": nominal[mass],
            }
        for source, correction in stack.junc.items():
            shift = self._evaluate(correction, nominal)
            up, down = self._scaled(nominal, 1 + shift), self._scaled(nominal, 1 - shift)
            added[f"JES_{source}"] = variation(up, down)
        return with_fields(nominal, added)

    def _evaluate(self, correction: Any, jets: Any, systematic: str = "nom") -> Any:
        names = [variable.name for variable in correction.inputs]
        return correction.evaluate(
            *[systematic if name == "systematic" else jets[self._fields[name]] for name in names]
        )

    def _scaled(self, jets: Any, factor: Any) -> Any:
        fields = self._fields["JetPt"], self._fields["JetMass"]
        return with_fields(jets, {field: jets[field] * factor for field in fields})

    def _smearing(self, jets: Any, resolution: Any, gauss: Any, systematic: str) -> Any:
        """The hybrid method: scale the distance to a close generated jet, or else add noise."""
        pt, eta = jets[self._fields["JetPt"]], jets[self._fields["JetEta"]]
        ratio = self._evaluate(self._stack.jersf, jets, systematic)
        factor = 1 + np.sqrt(np.maximum(ratio**2 - 1, 0)) * (resolution * gauss)
        if "ptGenJet" in self._fields:
            generated = sr.fill_none(jets[self._fields["ptGenJet"]], 0)
            distance = (pt - generated) / pt
            matched = (generated > 0) & (np.abs(distance) < _MATCH_RESOLUTIONS * resolution)
            factor = sr.where(matched, 1 + (ratio - 1) * distance, factor)
        least_pt = _MIN_ENERGY / np.cosh(eta)
        return sr.where(factor * pt < least_pt, least_pt / pt, factor)


def _gaussians(jets: Any, keys: Sequence[Any], seed: int) -> Any:
    if not isinstance(keys, Sequence) or not keys or jets.ndim < 2:
        raise TypeError(
            "smearing needs a list of jets for each event, and keys for its random numbers\n"
            "Call build(events.Jet, keys=(events.run, events.luminosityBlock, events.event))."
        )
    # Lists of a fixed size would line up with the keys by their last axis.
    return random.normal(*keys, sr.from_regular(sr.local_index(jets)), seed=seed)

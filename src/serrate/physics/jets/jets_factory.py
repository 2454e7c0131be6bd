"""`sr.physics.CorrectedJetsFactory`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import serrate.namespace as sr
from serrate.physics import random
from serrate.physics.jets._records import mapped, variation, with_fields
from serrate.physics.jets.smearing import smearing
from serrate.physics.jets.stack import CorrectionLibJECStack, input_names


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
        fields = self._fields
        generated = sr.fill_none(jets[fields["ptGenJet"]], 0) if "ptGenJet" in fields else None
        ratio = self._evaluate(self._stack.jersf, jets, systematic)
        pt, eta = jets[fields["JetPt"]], jets[fields["JetEta"]]
        return smearing(pt, eta, generated, resolution, gauss, ratio)


def _gaussians(jets: Any, keys: Sequence[Any], seed: int) -> Any:
    if not isinstance(keys, Sequence) or not keys or jets.ndim < 2:
        raise TypeError(
            "smearing needs a list of jets for each event, and keys for its random numbers\n"
            "Call build(events.Jet, keys=(events.run, events.luminosityBlock, events.event))."
        )
    # Lists of a fixed size would line up with the keys by their last axis.
    return random.normal(*keys, sr.from_regular(sr.local_index(jets)), seed=seed)

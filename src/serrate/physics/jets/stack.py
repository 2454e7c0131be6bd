"""`sr.physics.CorrectionLibJECStack`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any

from serrate.physics.corrections.correction_set import CorrectionSet

_JET_NAMES = ("JetPt", "JetMass", "JetEta", "JetPhi", "ptRaw", "massRaw")
_MET_NAMES = ("METpt", "METphi", "UnClusteredEnergyDeltaX", "UnClusteredEnergyDeltaY")


class CorrectionLibJECStack:
    """The corrections that a `CorrectedJetsFactory` applies. Each may be left out.

    Args:
        jec: The factor from raw to corrected energy, usually a compound correction.
        junc: The relative uncertainty of that energy, by the name of each source.
        jer: The relative resolution in pt.
        jersf: The ratio of the resolution in data to that in simulation. Its input
            ``systematic`` takes ``"nom"``, ``"up"`` and ``"down"``.
    """

    jec: Any
    junc: dict[str, Any]
    jer: Any
    jersf: Any

    def __init__(
        self,
        jec: Any = None,
        junc: Mapping[str, Any] | None = None,
        jer: Any = None,
        jersf: Any = None,
    ) -> None:
        if (jer is None) != (jersf is None):
            raise ValueError("smearing needs both jer and jersf\nPass both, or neither.")
        if jersf is not None and "systematic" not in [x.name for x in jersf.inputs]:
            raise ValueError(
                f"the correction {jersf.name!r} has no input named systematic\n"
                "Pass a scale factor that takes 'nom', 'up' and 'down' there."
            )
        self.jec, self.junc, self.jer, self.jersf = jec, dict(junc or {}), jer, jersf

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        jec_tag: str,
        data_type: str,
        jet_type: str,
        jec_level: str = "L1L2L3Res",
        unc_sources: Iterable[str] | None = None,
        jer_tag: str | None = None,
    ) -> CorrectionLibJECStack:
        """Read corrections that are named as CMS names them: ``tag_datatype_level_jettype``.

        Args:
            path: A file in correctionlib's schema.
            jec_tag: Such as ``"Summer22_22Sep2023_V3"``.
            data_type: ``"MC"`` or ``"DATA"``.
            jet_type: Such as ``"AK4PFPuppi"``.
            jec_level: The compound correction to apply.
            unc_sources: The sources of uncertainty, such as ``["Total"]``.
            jer_tag: Such as ``"Summer22_22Sep2023_JRV1"``; without one, jets are not smeared.
        """
        corrections = CorrectionSet.from_file(path)

        def name(tag: str, level: str) -> str:
            return f"{tag}_{data_type}_{level}_{jet_type}"

        return cls(
            corrections.compound[name(jec_tag, jec_level)],
            {source: corrections[name(jec_tag, source)] for source in unc_sources or ()},
            corrections[name(jer_tag, "PtResolution")] if jer_tag else None,
            corrections[name(jer_tag, "ScaleFactor")] if jer_tag else None,
        )

    @property
    def blank_name_map(self) -> dict[str, str | None]:
        """The names that the factories may need a field for, to be filled in."""
        return dict.fromkeys([*_JET_NAMES, *_MET_NAMES, *input_names(self)])


def input_names(stack: CorrectionLibJECStack) -> list[str]:
    """Return the inputs of a stack's corrections that come from fields of the jets."""
    corrections = filter(None, [stack.jec, *stack.junc.values(), stack.jer, stack.jersf])
    return [x.name for each in corrections for x in each.inputs if x.name != "systematic"]

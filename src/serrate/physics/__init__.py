"""Particle physics, on top of the public API."""

import importlib
from typing import TYPE_CHECKING

__all__ = [
    "CompoundCorrection",
    "CorrectedJetsFactory",
    "CorrectedMETFactory",
    "Correction",
    "CorrectionLibJECStack",
    "CorrectionSet",
    "LumiList",
    "LumiMask",
    "Model",
    "PackedSelection",
    "Weights",
    "dense_lookup",
    "random",
]

# Where each name lives. It is imported on first use, so that `import serrate` stays quick.
_MODULES = {
    "CompoundCorrection": "corrections.correction",
    "CorrectedJetsFactory": "jets.jets_factory",
    "CorrectedMETFactory": "jets.met_factory",
    "Correction": "corrections.correction",
    "CorrectionLibJECStack": "jets.stack",
    "CorrectionSet": "corrections.correction_set",
    "LumiList": "lumi_list",
    "LumiMask": "lumi_mask",
    "Model": "models",
    "PackedSelection": "selection",
    "Weights": "weights",
    "dense_lookup": "corrections.dense_lookup",
    "random": "random",
}

if TYPE_CHECKING:
    from serrate.physics import random
    from serrate.physics.corrections.correction import CompoundCorrection, Correction
    from serrate.physics.corrections.correction_set import CorrectionSet
    from serrate.physics.corrections.dense_lookup import dense_lookup
    from serrate.physics.jets.jets_factory import CorrectedJetsFactory
    from serrate.physics.jets.met_factory import CorrectedMETFactory
    from serrate.physics.jets.stack import CorrectionLibJECStack
    from serrate.physics.lumi_list import LumiList
    from serrate.physics.lumi_mask import LumiMask
    from serrate.physics.models import Model
    from serrate.physics.selection import PackedSelection
    from serrate.physics.weights import Weights
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(f"{__name__}.{_MODULES[name]}")
        return module if _MODULES[name] == name else getattr(module, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

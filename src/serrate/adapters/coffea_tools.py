"""coffea's selections, weights, masks and lookups."""

from __future__ import annotations

import functools
from typing import Any

from serrate import physics
from serrate.adapters.calls import are_lazy, by_numpy, by_rows, by_value
from serrate.adapters.patching import Target, adapts

_ROCHESTER = ("kScaleDT", "kScaleMC", "kSpreadMC", "kSmearMC")

adapts("coffea.lumi_tools.lumi_tools", "LumiMask.__call__")(by_rows)
adapts("coffea.lookup_tools.lookup_base", "lookup_base.__call__")(by_rows)
adapts("coffea.btag_tools.btagscalefactor", "BTagScaleFactor.eval")(by_rows)
adapts(
    "coffea.lookup_tools.rochester_lookup",
    *(f"rochester_lookup.{name}{suffix}" for name in _ROCHESTER for suffix in ("", "error")),
)(by_rows)
adapts(
    "coffea.jetmet_tools",
    "FactorizedJetCorrector.getCorrection",
    "FactorizedJetCorrector.getSubCorrections",
    "JetCorrectionUncertainty.getUncertainty",
    "JetResolution.getResolution",
    "JetResolutionScaleFactor.getScaleFactor",
)(by_rows)
adapts("coffea.lumi_tools.lumi_tools", "LumiList.__init__")(by_value)
adapts("coffea.ml_tools.helper", "numpy_call_wrapper.__call__")(by_value)
adapts("coffea.processor.accumulator", "column_accumulator.__init__")(by_value)
adapts("coffea.analysis_tools", "PackedSelection.cutflow", "PackedSelection.nminusone")(by_value)


@adapts("coffea.analysis_tools", "PackedSelection.add")
def _add_cut(target: Target, selection: Any, *args: Any, **kwargs: Any) -> Any:
    if are_lazy(args, kwargs) and not selection.names:
        return _become(selection, physics.PackedSelection).add(*args, **kwargs)
    return by_numpy(target, "sr.physics.PackedSelection", selection, *args, **kwargs)


@adapts("coffea.analysis_tools", "Weights.add", "Weights.add_multivariation")
def _add_weight(target: Target, weights: Any, *args: Any, **kwargs: Any) -> Any:
    # Weights(None) is how coffea's lazy mode spells it.
    if weights.weight() is None:
        method = getattr(_become(weights, physics.Weights), target.name.partition(".")[2])
        return method(*args, **kwargs)
    return by_numpy(target, "Weights(None)", weights, *args, **kwargs)


def _become(empty: Any, twin: type) -> Any:
    """Make one of coffea's objects, to which nothing has been added, act as its twin from now."""
    empty.__class__ = _acting_as(twin, empty.__class__)
    twin.__init__(empty)  # type: ignore[misc]
    return empty


@functools.cache
def _acting_as(twin: type, theirs: type) -> type:
    return type(theirs.__name__, (twin, theirs), {})

"""coffea's factories of jets and MET, fused, with coffea's own seeds, formulas and fields."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

import serrate.namespace as sr
from serrate import physics
from serrate.adapters.calls import are_traced, by_rows, by_value
from serrate.adapters.patching import Target, adapts
from serrate.algorithms.host_call import call_on_host
from serrate.array.attrs import inherit
from serrate.array.operands import to_layout
from serrate.interop.awkward import layout_from_awkward, layout_to_awkward
from serrate.layouts.layout import Layout, List, Record
from serrate.layouts.move import move
from serrate.layouts.types import LeafType
from serrate.physics.jets.smearing import smearing

_FIRST_RELEASE = (2026, 9)
"""Earlier releases of coffea have other formulas, so their own code is run."""


def _has_these_formulas() -> bool:
    year, month, *_ = sys.modules["coffea"].__version__.split(".")
    return (int(year), int(month)) >= _FIRST_RELEASE


@adapts("coffea.jetmet_tools", "CorrectedMETFactory.build")
def _build_met(target: Target, factory: Any, *args: Any, **kwargs: Any) -> Any:
    if not (_has_these_formulas() and are_traced(args)) or factory.type1_mode or kwargs:
        return by_rows(target, factory, *args, **kwargs)
    names = {name: field for name, field in factory.name_map.items() if name != "RawMETpt"}
    return physics.CorrectedMETFactory(names).build(*args[:2])


@adapts("coffea.jetmet_tools", "CorrectedJetsFactory.build")
def _build_jets(target: Target, factory: Any, injets: Any, **options: Any) -> Any:
    lists = to_layout(injets)
    is_plain = isinstance(lists, List) and isinstance(lists.content, Record) and not options
    if not (is_plain and _has_these_formulas() and are_traced(injets)):
        return by_value(target, factory, injets, **options)
    assert isinstance(lists, List)
    lists = lists.packed()
    assert isinstance(lists.content, Record)
    jets = _Jets(factory, lists.content).corrected()
    return inherit(sr.Array(lists.with_content(jets)), (injets,))


class _Jets:
    """Corrects the jets of all events, as flat records."""

    def __init__(self, factory: Any, given: Record) -> None:
        self._factory, self._stack, self._names = factory, factory.jec_stack, factory.name_map
        self._pt, self._mass = self._names["JetPt"], self._names["JetMass"]
        self._original = self._jets = self._keeping(given, "orig")

    def corrected(self) -> Record:
        stack, raw = self._stack, (self._names["ptRaw"], self._names["massRaw"])
        if self._factory.treat_pt_as_raw:
            self._add({raw[0]: self._field(self._pt)})
        if self._factory.treat_mass_as_raw:
            self._add({raw[1]: self._field(self._mass)})
        self._add({self._pt: self._field(raw[0]), self._mass: self._field(raw[1])})
        if stack.jec is None:
            factor = sr.ones_like(self._field(f"{self._pt}_orig"))
        else:
            factor = stack.jec.getCorrection(**self._inputs(stack.jec))
        self._add({"jet_energy_correction": factor, **self._scaled(factor)})
        self._jets = self._keeping(self._jets, "jec")
        if stack.jer is not None and stack.jersf is not None:
            self._smear()
        sources = (
            () if stack.junc is None else stack.junc.getUncertainty(**self._inputs(stack.junc))
        )
        for name, factors in sources:
            both = self._variation(*(self._scaled(sr.Array(factors)[:, k]) for k in (0, 1)))
            self._add({f"jet_energy_uncertainty_{name}": factors, f"JES_{name}": both})
        return self._jets.with_parameters({**self._jets.parameters, "corrected": True})

    def _smear(self) -> None:
        stack, pt = self._stack, self._field(self._pt)
        resolution = stack.jer.getResolution(**self._inputs(stack.jer))
        ratios = stack.jersf.getScaleFactor(**self._inputs(stack.jersf))
        seeds = self._jets.field(f"{self._pt}_orig")
        noise = call_on_host(
            "coffea's random numbers",
            _gaussians,
            [seeds],
            LeafType(np.dtype(np.float32)),
            seeds.length,
            extent="partition",
            identity="rand_gauss",
        )
        generated = None if self._factory.forceStochastic else self._field(self._names["ptGenJet"])
        given = pt, self._field(self._names["JetEta"]), generated, resolution, sr.Array(noise)
        nominal, up, down = (
            {"jet_energy_resolution_correction": factor, **self._scaled(factor)}
            for factor in (smearing(*given, ratios[:, k]) for k in range(3))
        )
        self._add(
            {
                "jet_energy_resolution": resolution,
                "jet_energy_resolution_scale_factor": ratios,
                "jet_resolution_rand_gauss": noise,
                **nominal,
            }
        )
        self._jets = self._keeping(self._jets, "jer")
        self._add({"JER": self._variation(up, down)})

    def _field(self, name: str) -> sr.Array:
        return sr.Array(self._jets)[name]

    def _inputs(self, correction: Any) -> dict[str, sr.Array]:
        return {name: self._field(self._names[name]) for name in correction.signature}

    def _scaled(self, factor: Any) -> dict[str, Any]:
        return {name: factor * self._field(name) for name in (self._pt, self._mass)}

    def _keeping(self, jets: Record, suffix: str) -> Record:
        return _with(jets, {f"{x}_{suffix}": jets.field(x) for x in (self._pt, self._mass)})

    def _add(self, fields: Mapping[str, Any]) -> None:
        self._jets = _with(self._jets, fields)

    def _variation(self, up: Mapping[str, Any], down: Mapping[str, Any]) -> Layout:
        both = {"up": _with(self._original, up), "down": _with(self._original, down)}
        return Record(self._jets.xp, both, self._jets.length, {"__record__": "JetSystematic"})


def _with(jets: Record, fields: Mapping[str, Any]) -> Record:
    for name, values in fields.items():
        jets = jets.with_field(name, move(to_layout(values), jets.xp))
    return jets


def _gaussians(pt: Layout) -> Layout:
    """coffea seeds its generator from the first and the last jet of a chunk."""
    module = importlib.import_module("coffea.jetmet_tools.CorrectedJetsFactory")
    return layout_from_awkward(module.rand_gauss(layout_to_awkward(pt)))

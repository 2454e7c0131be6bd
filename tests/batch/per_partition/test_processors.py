"""Processors that were written for coffea give what its Runner does, at the fastest level."""

import collections
import json

import awkward as ak
import hist
import numba
import numpy as np
import pytest
import uproot
from coffea import processor
from coffea.nanoevents import BaseSchema, NanoAODSchema
from coffea.nanoevents.methods import candidate

from tests.processors import (
    Processor,
    assert_unchanged,
    in_coffea,
    in_serrate,
    spectrum,
)

BEHAVIOR = {}


@ak.mixin_class(BEHAVIOR)
class Track:
    @property
    def bend(self):
        return 1 / self.pt

    def harder_than(self, other):
        return self.pt > other

    @ak.mixin_class_method(np.bitwise_and, {"Track"})
    def both(self, other):
        return self.pt * other.pt


class Scaled(hist.Hist, family=hist):
    def doubled(self):
        return 2 * self.sum()


@numba.njit
def count_hard(jets):
    return sum([1 for own in jets for jet in own if jet.pt > 50])


def sums_and_histograms(events):
    totals = collections.defaultdict(float)
    totals["weight"] += ak.sum(events.genWeight)
    unfilled = hist.Hist.new.Reg(2, 0, 1).Double()
    subclass = Scaled(hist.axis.Regular(5, 0, 100)).fill(events.MET.pt)
    jets = spectrum(ak.flatten(events.Jet.pt))
    return {
        events.metadata["dataset"]: totals,
        "jets": jets,
        "unfilled": unfilled,
        "subclass": subclass,
        "tags": {"tag"},
    }


def own_candidates(events):
    fields = {name: events.Jet[name] for name in ("pt", "eta", "phi", "mass", "charge")}
    jets = ak.zip(fields, with_name="PtEtaPhiMCandidate", behavior=candidate.behavior)
    again = ak.with_name(jets, "PtEtaPhiMCandidate", behavior=events.behavior)
    a, b = ak.unzip(ak.combinations(again, 2))
    return {"pt": spectrum(ak.flatten((a + b).pt))}


def lengths_and_tests(events):
    hard = events[events.MET.pt > 150]
    output = {
        "events": len(events),
        "hard": len(hard),
        "failing": len(events) - ak.sum(events.HLT.IsoMu27),
    }
    if ak.any(hard.Jet.pt > 200):
        output["text"] = [
            f"{ak.sum(hard.MET.pt):.0f}",
            int(ak.max(hard.MET.pt)),
            round(ak.mean(hard.MET.pt)),
        ]
    output["none"] = [ak.max(hard.MET.pt[hard.MET.pt < 0]) is None]
    return output


def numpy_in_between(events):
    np.random.seed(events.metadata["entrystart"])
    pt = ak.to_numpy(ak.flatten(events.Jet.pt)) * np.random.normal(1, 0.1, ak.count(events.Jet.pt))
    scaled = np.ones(len(events)) * ak.sum(events.genWeight)
    scaled *= ak.mean(events.MET.pt)
    jets = ak.unflatten(pt, ak.num(events.Jet)) * np.cosh(events.Jet.eta)
    written = events.MET.pt * 1
    np.asarray(written)[::2] = 0
    return {
        "p": spectrum(ak.flatten(jets)),
        "written": spectrum(written + 1),
        "median": [np.median(events.MET.pt), scaled.sum(), scaled[events.MET.pt > 50].size],
        "table": np.histogram2d(events.MET.pt, events.MET.phi, [[0, 50, 500], [-4, 0, 4]])[0],
    }


def accumulators(events):
    output = processor.dict_accumulator(
        met=processor.column_accumulator(events.MET.pt.to_numpy()),
        jets=processor.column_accumulator(ak.materialize(events.Jet.pt)),
        weight=processor.value_accumulator(float, ak.sum(events.genWeight)),
        cuts=processor.defaultdict_accumulator(int),
    )
    output["cuts"]["muon"] += ak.sum(ak.num(events.Muon) > 0)
    nested = collections.defaultdict(lambda: collections.defaultdict(int))
    nested[ak.min(events.run)]["calls"] += 1
    return {"all": output, "runs": set(events.run.to_list()), "nested": nested}


def metadata(events):
    return {"each": [json.dumps({**events.metadata, "version": None}, sort_keys=True)]}


def loops(events):
    hard = sum(1 for event in events[:3] for jet in event.Jet if jet.pt > 40)
    first = events[0]
    return {"hard": hard, "met": list(events.MET.pt[:2]), "first": [first.MET.pt, len(first.Jet)]}


def a_numba_kernel(events):
    return {"hard": count_hard(ak.materialize(events.Jet[["pt", "eta", "phi", "mass", "charge"]]))}


def own_mixins(events):
    fields = {name: events.Jet[name] for name in ("pt", "eta", "phi", "mass")}
    tracks = ak.zip(fields, with_name="Track", behavior=BEHAVIOR)
    tracks = tracks[tracks.harder_than(events.MET.pt)]
    return {
        "bend": ak.sum(tracks.bend),
        "both": ak.sum(tracks & tracks),
        "x": ak.sum(tracks.mass),
    }


def awkwards_own(events):
    def halved(layout, **_):
        return ak.contents.NumpyArray(layout.data / 2) if layout.is_numpy else None

    theirs = ak.Array(events.Jet.pt.to_list())
    return {
        "transformed": ak.sum(ak.transform(halved, events.Jet).pt[events.Jet.pt > 30]),
        "left": ak.sum(theirs[events.Jet.pt > 30])
        + ak.sum(ak.Array(events.MET.pt) * events.genWeight),
        "layout": [
            events.Jet.layout.content.parameter("__record__"),
            len(ak.to_layout(events.run)),
        ],
    }


def a_caught_request(events):
    try:
        count = len(events.Jet)
    except Exception:
        count = 0
    return {"count": count}


def first_rows(events):
    return {"met": spectrum(events[:5].MET.pt)}


def above_the_mean(events):
    return {"above": ak.sum(events.MET.pt > ak.mean(events.MET.pt))}


def a_constant(events):
    return {"chunks": 1, "met": ak.sum(events.MET.pt)}


def a_sum_and_a_constant(events):
    return {"more": 1 + ak.sum(events.genWeight)}


def a_fill_for_each_chunk(events):
    return {"met": spectrum([10.0]).fill(events.MET.pt)}


def a_fill_of_a_sum(events):
    return {"sums": spectrum(ak.sum(events.genWeight))}


def a_list_of_sums(events):
    return {"sums": [ak.sum(events.genWeight)]}


def a_histogram_that_is_read(events):
    filled = spectrum(events.MET.pt)
    return {"met": filled * (1 / filled.sum().value)}


def optional_metadata(events):
    return {events.metadata.get("treename", "none"): ak.sum(events.genWeight)}


def a_caught_index_error(events):
    try:
        second = events.Muon.pt[:, 1]
    except IndexError:
        second = events.MET.pt
    return {"second": spectrum(second), "events": len(events)}


def an_unused_result_in_a_try_block(events):
    try:
        with np.errstate(all="ignore"):
            events.Jet.pt + events.Muon.pt
        scale = 1
    except (KeyError, ValueError):
        scale = 2
    return {"met": spectrum(scale * events.MET.pt)}


def blocks_that_catch_nothing(events):
    try:
        with np.errstate(all="ignore"):
            first = events.Jet[ak.num(events.Jet) > 0][:, 0]
    finally:
        scale = 2
    return {"first": spectrum(scale * first.pt)}


def checks_of_class(events):
    values = events.MET.pt, ak.sum(events.MET.pt), 1.0
    return {"are_arrays": {tuple(isinstance(x, ak.Array) for x in values)}}


def writes_after_use(events):
    met = events.MET.pt * 1
    values, before = ak.to_numpy(met), met * 2
    values[::2] = 0
    between = met + 10
    np.asarray(met)[1::4] = 100
    return {"before": spectrum(before), "between": spectrum(between), "after": spectrum(met)}


def references_from_a_selection(events):
    events["GenJet", "pt"] = events.GenJet.pt + 20
    chosen = events[events.MET.pt > 30]
    chosen["GenJet", "pt"] = chosen.GenJet.pt * 2
    chosen["Jet"] = chosen.Jet[chosen.Jet.pt > 40]
    return {"generated": spectrum(ak.drop_none(ak.flatten(chosen.Jet.matched_gen.pt)))}


def references_in_each_chunk(events):
    return {**references_from_a_selection(events), "events": len(events)}


def a_field_behind_a_property(events):
    jets = ak.with_field(events.Jet, 7.0, "mt")
    return {"property": ak.sum(jets.mt), "field": ak.sum(jets["mt"])}


class Largest(dict):
    def __add__(self, other):
        return Largest({key: max(self[key], other[key]) for key in self})


def a_mapping_with_its_own_sum(events):
    return {"most": Largest(hard=ak.sum(events.MET.pt > 50))}


def the_key_of_a_chunk(events):
    return {"keys": [events.attrs["@events_factory"]._partition_key]}


def systematics(events):
    muons = events.Muon
    muons.add_systematic(
        "scale", "UpDownSystematic", "pt", lambda pt: pt[:, None] * np.float32([1.1, 0.9])
    )
    return {"up": spectrum(ak.flatten(muons.systematics.scale.up.pt))}


@pytest.mark.parametrize(
    ("function", "level"),
    [
        (sums_and_histograms, "trace"),
        (own_candidates, "trace"),
        (lengths_and_tests, "deferred"),
        (numpy_in_between, "deferred"),
        (accumulators, "deferred"),
        (metadata, "deferred"),
        (loops, "deferred"),
        (a_numba_kernel, "deferred"),
        (own_mixins, "deferred"),
        (awkwards_own, "deferred"),
        (a_caught_request, "deferred"),
        (first_rows, "deferred"),
        (above_the_mean, "deferred"),
        (a_constant, "deferred"),
        (a_sum_and_a_constant, "deferred"),
        (a_fill_for_each_chunk, "deferred"),
        (a_fill_of_a_sum, "deferred"),
        (a_list_of_sums, "deferred"),
        (a_histogram_that_is_read, "deferred"),
        (optional_metadata, "deferred"),
        (a_caught_index_error, "deferred"),
        (an_unused_result_in_a_try_block, "deferred"),
        (blocks_that_catch_nothing, "trace"),
        (checks_of_class, "trace"),
        (writes_after_use, "deferred"),
        (references_from_a_selection, "trace"),
        (references_in_each_chunk, "deferred"),
        (a_field_behind_a_property, "trace"),
        (a_mapping_with_its_own_sum, "deferred"),
        (the_key_of_a_chunk, "deferred"),
        (systematics, "awkward"),
    ],
)
def test_a_processor_runs_unchanged(simulated, function, level):
    assert_unchanged(function, simulated, level)


@pytest.mark.parametrize("scheduler", ["threads", "cluster"])
def test_every_scheduler_gives_coffeas_order_and_random_numbers(simulated, scheduler, request):
    scheduler = request.getfixturevalue("cluster_client") if scheduler == "cluster" else scheduler
    for function in (numpy_in_between, accumulators):
        assert_unchanged(function, simulated, "deferred", scheduler=scheduler)


def test_a_schema_with_no_twin_has_coffeas_own_events(simulated):
    class Own(NanoAODSchema):
        warn_missing_crossrefs = False

    def own(events):
        return {"class": {type(events).__name__}, "jets": spectrum(ak.flatten(events.Jet.pt))}

    assert "Own has no twin" in assert_unchanged(own, simulated, "awkward", schema=Own).reason
    with pytest.raises(ValueError, match="per_partition=True"):
        in_serrate(own, simulated, Own)
    assert in_serrate(own, simulated, Own, per_partition=True).merged()["class"] == {
        "NanoEventsArray"
    }


def test_the_base_schema_is_flat_branches(simulated):
    assert_unchanged(
        lambda events: {"n": ak.sum(events.nJet)}, simulated, "trace", schema=BaseSchema
    )


def test_each_file_has_its_own_columns(tmp_path):
    for name, columns in {"a": "x", "b": "xy"}.items():
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("Events", dict.fromkeys(columns, "int64")).extend(
                dict.fromkeys(columns, np.arange(4))
            )
    fileset = {"both": [str(tmp_path / "a.root"), str(tmp_path / "b.root")]}

    def optional(events):
        return {"sum": ak.sum(10 * events.y if "y" in events.fields else events.x)}

    assert "only some" in assert_unchanged(optional, fileset, "deferred", schema=BaseSchema).reason


def test_no_call_sees_what_another_left(simulated):
    class Keeping(Processor):
        def process(self, events):
            self.function.fill(events.MET.pt.to_numpy())
            return {"met": self.function}

    assert_unchanged(Keeping(spectrum([])), simulated, "deferred")


def test_a_mistake_is_raised_as_in_coffea_with_its_place(simulated):
    with pytest.raises(AttributeError, match="no field named 'Jets'") as caught:
        in_serrate(Processor(lambda events: events.Jets), simulated)
    assert ".root, rows" in caught.value.__notes__[-1]


def test_an_empty_file_is_one_chunk(data_folder):
    fileset = {"dy": [str(data_folder / "root" / f"nano_dy{x}.root") for x in ("_empty", "")]}
    assert_unchanged(
        lambda x: {"n": [len(x)], "pt": spectrum(ak.flatten(x.Jet.pt))}, fileset, "deferred"
    )


def test_the_process_method_alone_keeps_whole_datasets(simulated):
    whole = in_serrate(Processor(first_rows).process, simulated)
    assert whole.merged()["met"].sum(flow=True).value == 5
    assert in_coffea(Processor(first_rows), simulated)["met"].sum(flow=True).value == 30

"""The real libraries take Serrate's arrays, whether those are lazy or deferred."""

import subprocess
import sys

import awkward as ak
import correctionlib
import hist
import numpy as np
import pytest
import uproot
import vector
from coffea import lookup_tools
from coffea.analysis_tools import PackedSelection, Weights
from coffea.jetmet_tools import (
    CorrectedJetsFactory,
    CorrectedMETFactory,
    CorrectionLibJECStack,
    JECStack,
)
from coffea.lookup_tools.dense_lookup import dense_lookup
from coffea.lumi_tools import LumiMask

from benchmarks.ttbar_coffea import Ttbar
from examples.ttbar import NAMES
from serrate.adapters.patching import adapted_libraries
from tests.processors import (
    Processor,
    assert_equal,
    assert_unchanged,
    in_coffea,
    in_serrate,
    spectrum,
)


def assert_unchanged_both_ways(function, fileset):
    expected = in_coffea(Processor(function), fileset)
    for per_partition, level in ((False, "trace"), (True, "deferred")):
        result = in_serrate(Processor(function), fileset, per_partition=per_partition)
        assert result.report.level == level, result.report.advice()
        assert_equal(result.merged(), expected)


def sums(records, name=""):
    """The sum of the squares of each leaf of some records, by name."""
    if not records.fields:
        return {name: ak.sum(ak.values_astype(records, np.float64) ** 2)}
    return {
        k: x for f in sorted(records.fields) for k, x in sums(records[f], f"{name}.{f}").items()
    }


def with_inputs(events):
    jets = events.Jet
    jets["pt_gen"] = ak.values_astype(ak.fill_none(jets.matched_gen.pt, 0), np.float32)
    jets["pt_raw"], jets["mass_raw"] = ((1 - jets.rawFactor) * x for x in (jets.pt, jets.mass))
    jets["event_rho"] = events.fixedGridRhoFastjetAll
    return jets[["pt", "eta", "phi", "mass", "area", "pt_gen", "pt_raw", "mass_raw", "event_rho"]]


def test_selections_masks_lookups_and_corrections(simulated, tmp_path):
    (tmp_path / "golden.json").write_text('{"1": [[1, 30]]}')
    golden = LumiMask(str(tmp_path / "golden.json"))
    table = dense_lookup(
        np.arange(4.0).reshape(2, 2), [np.array([0, 40, 90.0]), np.array([-3, 0, 3.0])]
    )
    factors = correctionlib.CorrectionSet.from_file(simulated["top"]["metadata"]["scale_factors"])

    def analysis(events):
        cuts, jets = PackedSelection(), events.Jet
        cuts.add_multiple({"golden": golden(events.run, events.luminosityBlock)})
        cuts.add("muon", ak.firsts(events.Muon.pt) > 30)
        assert isinstance(cuts, PackedSelection)
        tags = factors["btag"].evaluate(jets.hadronFlavour, jets.pt, "up") * table(
            jets.pt, jets.eta
        )
        passed, flow = (
            cuts.require(golden=True, muon=False),
            cuts.cutflow("golden", "muon").result(),
        )
        ragged = (
            hist.Hist.new.Reg(9, 0, 90, name="pt").Double().fill_flattened(pt=jets.pt, weight=tags)
        )
        met = spectrum(events.MET.pt[passed], weight=ak.prod(tags, axis=1)[passed])
        return {
            "met": met,
            "ragged": ragged,
            **dict(zip(flow.labels, flow.nevcutflow, strict=True)),
        }

    assert_unchanged_both_ways(analysis, simulated)


def test_weights_of_no_size_are_as_those_of_the_events_length(simulated):
    def analysis(events, size=len):
        weights = Weights(size(events))
        weights.add("met", 1 + events.MET.pt / 100, weightUp=1 + events.MET.pt / 50)
        return {x: spectrum(events.MET.pt, weight=weights.weight(x)) for x in (None, "metDown")}

    assert_unchanged(analysis, simulated, "deferred")
    lazy = in_serrate(Processor(lambda events: analysis(events, lambda _: None)), simulated)
    assert lazy.report.level == "trace"
    assert_equal(lazy.merged(), in_coffea(Processor(analysis), simulated))


@pytest.mark.filterwarnings("ignore:There is no name mapping")
@pytest.mark.parametrize("left_out", [(), ("ptRaw", "massRaw")])
def test_jets_and_met_have_coffeas_fields_and_random_numbers(simulated, left_out):
    stack = CorrectionLibJECStack.from_file(**simulated["top"]["metadata"]["jets"])
    names = {name: field for name, field in NAMES.items() if name not in left_out}
    factory, met_factory = CorrectedJetsFactory(names, stack), CorrectedMETFactory(NAMES)

    def analysis(events):
        jets = factory.build(with_inputs(events))
        met = met_factory.build(events.MET, jets)
        shifts = {
            x: met[x].down[["pt", "phi"]] for x in ("JER", "JES_Total", "MET_UnclusteredEnergy")
        }
        return sums(jets) | sums(ak.zip(shifts | {"met": met[["pt", "phi", "pt_orig"]]}))

    assert_unchanged_both_ways(analysis, simulated)


def test_the_ttbar_benchmark_needs_no_edit(simulated):
    assert_unchanged(Ttbar(simulated["top"]["metadata"]), simulated, "deferred")


def test_text_corrections(simulated, tmp_path):
    (tmp_path / "Toy_V1_MC_L2Relative_AK4.jec.txt").write_text(
        "{1 JetEta 1 JetPt [0]+[1]/x Correction L2Relative}\n"
        "-6 0 4 1 5000 1.1 0.5\n0 6 4 1 5000 1.2 0.7\n"
    )
    (tmp_path / "Toy_V1_MC_Uncertainty_AK4.junc.txt").write_text(
        '{1 JetEta 1 JetPt "" Correction Uncertainty}\n'
        "-6 0 6 1 0.1 0.1 5000 0.01 0.01\n0 6 6 1 0.2 0.2 5000 0.02 0.02\n"
    )
    extractor = lookup_tools.extractor()
    extractor.add_weight_sets([f"* * {path}" for path in tmp_path.iterdir()])
    extractor.finalize()
    evaluator = extractor.make_evaluator()
    stack = JECStack({name: evaluator[name] for name in evaluator.keys()})  # noqa: SIM118
    factory = CorrectedJetsFactory(NAMES, stack)
    assert_unchanged_both_ways(lambda events: sums(factory.build(with_inputs(events))), simulated)


def test_rochester_corrections(simulated, data_folder):
    from coffea.lookup_tools import rochester_lookup, txt_converters

    path = str(data_folder / "corrections" / "RoccoR2018.txt.gz")
    lookup = rochester_lookup.rochester_lookup(
        txt_converters.convert_rochester_file(path, loaduncs=False)
    )

    def analysis(events):
        muons = events.Muon.charge, events.Muon.pt, events.Muon.eta, events.Muon.phi
        layers, uniform = ak.full_like(muons[0], 12), abs(muons[3]) / 3.2
        smeared = lookup.kSmearMC(*muons, layers, uniform)
        return {"data": ak.sum(lookup.kScaleDT(*muons) * muons[1]), "smeared": ak.sum(smeared)}

    assert_unchanged_both_ways(analysis, simulated)


def test_vector(simulated):
    def analysis(events):
        jets = vector.zip({name: events.Jet[name] for name in ("pt", "eta", "phi", "mass")})
        a, b = ak.unzip(ak.combinations(jets, 2))
        return {"pt": ak.sum((a + b).pt), "distance": ak.sum(a.deltaR(b))}

    assert_unchanged_both_ways(analysis, simulated)


def test_long_numpy_columns_get_correctionlibs_values_and_errors(simulated):
    factors = correctionlib.CorrectionSet.from_file(simulated["top"]["metadata"]["scale_factors"])

    def analysis(events):
        pt = np.linspace(10, 300, 30_000)
        with pytest.raises(IndexError, match="Category"):
            factors["btag"].evaluate(np.full(len(pt), 9), pt, "nom")
        return [factors["btag"].evaluate(np.full(len(pt), 5), pt, "nom")]

    assert "on NumPy arrays" in assert_unchanged(analysis, simulated, "deferred").advice()


def test_fastjet_and_xgboost(simulated):
    fastjet, _ = pytest.importorskip("fastjet"), pytest.importorskip("xgboost")
    from benchmarks.workloads.processors import Classified, trained_model

    def clustered(events):
        jets = events.Jet[ak.num(events.Jet) > 0]
        parts = ak.zip({"px": jets.px, "py": jets.py, "pz": jets.pz, "E": jets.energy})
        wide = fastjet.ClusterSequence(parts, fastjet.JetDefinition(fastjet.antikt_algorithm, 1.5))
        return {"merged": ak.sum(ak.num(jets) - ak.num(wide.inclusive_jets()))}

    assert_unchanged(clustered, simulated, "deferred")
    assert_unchanged(Classified(trained_model()), simulated, "deferred")


def test_uproot_writes_a_skim(simulated, tmp_path):
    def analysis(events):
        with uproot.recreate(path := tmp_path / "skim.root") as file:
            file["Events"] = {"met": events.MET.pt, "Jet": events.Jet[["pt", "eta"]]}
        with uproot.open(path) as file:
            return [file["Events"].arrays()]

    assert_unchanged(analysis, simulated, "deferred")


def test_the_libraries_are_left_as_they_were():
    def entry_points():
        return (
            PackedSelection.add,
            hist.Hist.fill,
            np.random.normal,
            type(ak.Array),
            [*sys.meta_path],
        )

    before = entry_points()
    with adapted_libraries():
        assert entry_points() != before
    assert entry_points() == before


def test_a_library_that_the_analysis_imports_is_adapted():
    script = """
import sys, serrate as sr
from serrate.adapters.patching import adapted_libraries
with adapted_libraries():
    assert not {"vector", "coffea", "awkward"} & sys.modules.keys()
    import vector
    lazy = sr.Array([3.0]).repartition(1)
    assert vector.zip({"x": lazy, "y": lazy + 1}).rho.compute().to_list() == [5]
assert not hasattr(vector.zip, "__wrapped__")
"""
    subprocess.run([sys.executable, "-c", script], check=True)

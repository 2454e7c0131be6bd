"""The ADL queries and the Z peak, against loops over events that follow their definitions."""

import itertools
import math
from collections import defaultdict

import hist
import pytest
import uproot
import vector
from click.testing import CliRunner

import serrate as sr
from examples import adl, z_peak

DIMUONS = "Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0.root"


def read(path, *branches):
    with uproot.open(path) as file:
        return file["Events"].arrays(filter_name=list(branches)).to_list()


def columns(name, *extra):
    return [f"{name}_{field}" for field in ("pt", "eta", "phi", "mass", *extra)]


def objects(event, name, extra):
    """Return each object's vector, with the value of one more field."""
    rows = zip(*[event[column] for column in columns(name, extra)], strict=True)
    return [(vector.obj(pt=pt, eta=eta, phi=phi, mass=m), x) for pt, eta, phi, m, x in rows]


def dimuon_masses(event):
    pairs = itertools.combinations(objects(event, "Muon", "charge"), 2)
    return [(a + b).mass for (a, p), (b, q) in pairs if p != q]


def entries(event):
    """Yield each query's number with each value that an event gives it."""
    met, jets = event["MET_pt"], objects(event, "Jet", "btagDeepFlavB")
    leptons = [(p4, 11 * charge) for p4, charge in objects(event, "Electron", "charge")]
    leptons += [(p4, 13 * charge) for p4, charge in objects(event, "Muon", "charge")]
    yield "1", met
    yield from (("2", jet.pt) for jet, _ in jets)
    yield from (("3", jet.pt) for jet, _ in jets if abs(jet.eta) < 1)
    if sum(jet.pt > 40 for jet, _ in jets) >= 2:
        yield "4", met
    if any(60 < mass < 120 for mass in dimuon_masses(event)):
        yield "5", met
    triples = itertools.combinations(jets, 3)
    if trijets := [(a + b + c, max(x, y, z)) for (a, x), (b, y), (c, z) in triples]:
        trijet, btag = min(trijets, key=lambda each: abs(each[0].mass - 172.5))
        yield from [("6a", trijet.pt), ("6b", btag)]
    hard = [p4 for p4, _ in leptons if p4.pt > 10]
    yield "7", sum(j.pt for j, _ in jets if j.pt > 30 and all(j.deltaR(x) >= 0.4 for x in hard))
    pairs = [(a, b) for (a, p), (b, q) in itertools.combinations(leptons, 2) if p == -q]
    if pairs and len(leptons) >= 3:
        a, b = min(pairs, key=lambda pair: abs((pair[0] + pair[1]).mass - 91.2))
        third = max((x for x, _ in leptons if x is not a and x is not b), key=lambda x: x.pt)
        yield "8", math.sqrt(2 * third.pt * met * (1 - math.cos(event["MET_phi"] - third.phi)))


def assert_holds(histogram, values):
    expected = hist.Hist(*histogram.axes).fill(values)
    assert histogram.values(flow=True).tolist() == expected.values(flow=True).tolist()


def events_of(path):
    return sr.from_root(path, tree="Events", schema="nanoaod")


def locate(request, name):
    if name == "synthetic":
        return str(request.getfixturevalue("toy_folder") / "Z_jets.root")
    return str(request.getfixturevalue("data_folder") / "root" / name)


@pytest.mark.parametrize("name", ["synthetic", "nanoAOD_2015_CMS_Open_Data_ttbar.root"])
def test_the_adl_queries_follow_their_definitions(name, request):
    path, expected = locate(request, name), defaultdict(list)
    leptons = [*columns("Muon", "charge"), *columns("Electron", "charge")]
    for event in read(path, "MET_pt", "MET_phi", *columns("Jet", "btagDeepFlavB"), *leptons):
        for query, value in entries(event):
            expected[query].append(value)
    (actual,) = sr.compute(adl.queries(events_of(path)))
    # The few real events have no pair of muons for query 5.
    assert len(actual) == 9 == len(expected) + (name != "synthetic")
    for query, histogram in actual.items():
        assert_holds(histogram, expected[query])


@pytest.mark.parametrize("name", ["synthetic", DIMUONS])
def test_muon_pairs_peak_at_the_z(name, request):
    path = locate(request, name)
    masses = z_peak.spectrum(events_of(path)).compute()
    events = read(path, *columns("Muon", "charge"))
    assert_holds(masses, [mass for event in events for mass in dimuon_masses(event)])
    assert masses.axes[0].centers[masses.values().argmax()] == pytest.approx(91.2, abs=2.5)


@pytest.mark.parametrize(("script", "words"), [(adl, "Query 1: 1,000"), (z_peak, "90 to 92 GeV")])
def test_the_scripts_draw_their_plots(script, words, toy_folder, tmp_path):
    arguments = [str(toy_folder / "Z_jets.root"), "--out", str(tmp_path / "plot.png")]
    assert words in CliRunner().invoke(script.main, arguments, catch_exceptions=False).output
    assert (tmp_path / "plot.png").exists()

"""Candidates, matching, boosts and rotations, against coffea and the vector package."""

import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
import vector

import serrate as sr
from serrate.physics.vectors.hyperbolic import sinh
from tests.io.sources import public
from tests.oracle import computed, partitioned
from tests.physics.test_references import DY, TTBAR, ours, theirs
from tests.physics.test_vectors import CARTESIAN, POLAR, vectors


def assert_close(actual, expected, tolerance=1e-9):
    actual = sr.to_awkward(computed(actual, "never"))
    assert ak.is_none(actual, axis=-1).to_list() == ak.is_none(expected, axis=-1).to_list()
    actual, expected = (ak.to_numpy(ak.flatten(x, axis=None)) for x in (actual, expected))
    assert actual.size
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def lepton_pairs(events):
    leptons = ak.concatenate([events.Electron, events.Muon], axis=1)
    first, second = ak.unzip(ak.combinations(ak.with_name(leptons, "PtEtaPhiMCandidate"), 2))
    return first + second


def test_mixed_leptons_give_pair_masses_from_their_momenta_alone():
    pairs, expected = lepton_pairs(ours()), lepton_pairs(theirs())
    assert_close(pairs.mass, expected.mass, 1e-3)
    assert_close(pairs.charge, expected.charge)
    momenta = {f"{x}.{y}" for x in ("Electron", "Muon") for y in ("pt", "eta", "phi", "mass")}
    assert sr.necessary_columns(pairs.mass) == momenta
    assert not re.search(r"^stage 2|^  opaque", sr.explain(pairs.mass), re.MULTILINE)


@pytest.mark.parametrize(
    "function",
    [
        lambda e: e.Electron.sum().charge,
        lambda e: e.Jet.sum().energy,
        lambda e: ak.sum(e.Jet * 2, axis=1).pt,
        lambda e: (e.Jet * 1.5).mass,
        lambda e: (-e.Muon).pvec.z,
        lambda e: e.Muon.boostvec.x,
        lambda e: e.Jet.delta_phi(e.MET),
        lambda e: e.Jet.metric_table(e.Muon),
        lambda e: e.Jet.nearest(e.GenJet, threshold=0.1).pt,
        lambda e: e.Jet.nearest(e.Muon, return_metric=True, threshold=0.4)[1],
        lambda e: e.Jet.nearest(e.GenJet, metric=lambda a, b: abs(a.pt - b.pt)).eta,
    ],
)
def test_methods_match_coffea(function):
    assert_close(function(ours(TTBAR)), function(theirs(TTBAR)), 1e-4)


def test_only_two_candidates_make_a_candidate():
    events = ours(DY)
    muon, jet = sr.firsts(events.Muon), sr.firsts(events.GenJet)
    assert (muon + muon).type.content.record_name == "Candidate"
    assert {(muon + jet).type.content.record_name, (muon - muon).type.content.record_name} == {
        "LorentzVector"
    }


@pytest.mark.parametrize("form", [POLAR, CARTESIAN, "Vector4D x y z t"])
@pytest.mark.parametrize(
    "function",
    [
        lambda v, w: v.rotateX(0.3),
        lambda v, w: v.rotateY(w.phi),
        lambda v, w: v.rotateZ(2.5),
        lambda v, w: v.rotate_axis(w.to_Vector3D(), -1.1),
        lambda v, w: v.boost(w),
        lambda v, w: v.boost_beta3(w.to_beta3()),
        lambda v, w: v.boostCM_of(w),
        lambda v, w: v.boostX(beta=0.4),
        lambda v, w: v.boostY(gamma=-3.0),
        lambda v, w: v.boostZ(beta=w.beta),
        lambda v, w: v.unit(),
    ],
)
def test_rotations_and_boosts_match_the_vector_package(form, function):
    pair = vectors(form), vectors(POLAR, seed=1)
    actual, expected = function(*map(sr.from_awkward, pair)), function(*pair)
    for coordinate in "xyzt":
        assert_close(getattr(actual, coordinate), getattr(expected, coordinate))


def test_a_sum_over_everything_is_one_vector():
    given = vectors(POLAR)
    expected = ak.sum(ak.flatten(given), axis=0).mass
    for array in (sr.from_awkward(given), partitioned(given, 2)):
        assert computed(sr.sum(array).mass) == pytest.approx(expected)


@pytest.mark.parametrize("form", [POLAR, CARTESIAN, "Momentum4D x y z t"])
def test_assigning_pt_changes_what_is_derived(form):
    given = vectors(form)
    expected = vector.zip({"pt": 2 * given.pt, "eta": given.eta, "phi": given.phi, "M": given.mass})
    direct = partitioned(given, 2)
    nested = sr.zip({"Z": direct}, depth_limit=1)
    copied = sr.with_field(direct, 2 * direct.pt, "pt")
    nested["Z", "pt"] = 2 * direct.pt
    direct["pt"] = 2 * direct.pt
    for result in (direct, nested.Z, copied):
        for name in ("x", "py", "z", "t", "pt", "mass"):
            assert_close(getattr(result, name), getattr(expected, name))


def test_assigning_px_to_polar_vectors_changes_pt_but_rho_is_just_a_field():
    given = vectors(POLAR)
    jets = sr.from_awkward(given)
    jets["rho"] = 7.0
    assert_close(jets.pt, given.pt)
    jets["px"] = 0.0
    assert_close(jets.pt, abs(given.py))
    assert sr.all(jets.rho == 7)


@pytest.mark.parametrize("compile", ["never", "always"])
def test_sinh_in_float32_is_within_a_few_last_places(compile):
    sizes = np.concatenate([np.linspace(0, 89.41, 200_000), np.geomspace(1e-38, 3, 200_000)])
    x = np.concatenate([sizes, -sizes]).astype(np.float32)
    actual, exact = (
        np.asarray(computed(sinh(partitioned(ak.Array(x))), compile)),
        np.sinh(x, dtype=float),
    )
    assert actual.dtype == np.float32
    worst = np.max(abs(actual - exact) / np.spacing(abs(exact).astype(np.float32)))
    assert worst < 3.5
    ends = np.array([np.inf, -np.inf, np.nan, 89.5, -1e30, -0.0], np.float32)
    with np.errstate(over="ignore"):
        expected = np.sinh(ends)
    assert repr(np.asarray(computed(sinh(partitioned(ak.Array(ends))), compile))) == repr(expected)


def test_the_manual_s_schema_reads_the_hzz_file():
    page = (Path(__file__).parents[2] / "docs" / "physics.md").read_text()
    exec(re.search(r"```python\n(def arrange.*?)```", page, re.DOTALL)[1], {"sr": sr})
    path = public("root/uproot-HZZ.root")
    events, columns = sr.from_root(path, schema="hzz"), uproot.open(path)["events"].arrays()
    total = {x: ak.sum(columns[f"Muon_{x}"], axis=1) for x in ("Px", "Py", "Charge")}
    assert_close(events.Muon.sum().pt, np.hypot(total["Px"], total["Py"]), 1e-4)
    assert_close(events.Muon.sum().charge, total["Charge"])
    assert_close(events.Jet.energy, columns.Jet_E)
    assert_close(events.MET.pt, np.hypot(columns.MET_px, columns.MET_py), 1e-6)

"""float32 vectors against their definitions in higher precision, where naive formulas cancel."""

import functools
import itertools

import awkward as ak
import numpy as np
import pytest
from coffea.nanoevents.methods import vector as coffea

import serrate as sr
from tests.oracle import computed, partitioned

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FORMS = list(itertools.product(["pt phi", "px py"], ["eta", "pz", "theta"], ["mass", "energy"]))
FORMS = [" ".join(form) for form in FORMS]
KINDS = {  # The ranges of pt, of the size of eta, and of the mass.
    "central": ((5, 500), (1e-4, 2.5), (0.1, 100)),
    "forward": ((1, 100), (4, 7), (0.1, 10)),
    "massless": ((1, 1000), (1e-4, 7), None),
    "slow": ((1e-4, 1e-2), (1e-4, 2), (1, 200)),
}
TOLERANCE = 1e-6


class Exact:
    """The textbook formulas, in the longest floats, for the very numbers that are stored."""

    def __init__(self, fields):
        f = {name: np.asarray(values, np.longdouble) for name, values in fields.items()}
        if "pt" in f:
            f["px"], f["py"] = f["pt"] * np.cos(f["phi"]), f["pt"] * np.sin(f["phi"])
        x, y = f["px"], f["py"]
        pt = np.hypot(x, y)
        if "pz" not in f:
            f["pz"] = pt * np.sinh(f["eta"]) if "eta" in f else pt / np.tan(f["theta"])
        z = f["pz"]
        p = np.hypot(pt, z)
        t = f["energy"] if "energy" in f else np.hypot(p, f["mass"])
        mass2 = f["mass"] ** 2 if "mass" in f else t**2 - p**2
        mass, mt2 = np.copysign(np.sqrt(abs(mass2)), mass2), mass2 + pt**2
        self.parts = np.array([x, y, z, t])
        self.properties = {
            "px": x,
            "py": y,
            "pz": z,
            "energy": t,
            "pt": pt,
            "p": p,
            "mass": mass,
            "pt2": pt**2,
            "p2": p**2,
            "energy2": t**2,
            "mass2": mass2,
            "mt2": mt2,
            "phi": np.arctan2(y, x),
            "eta": np.arcsinh(z / pt),
            "theta": np.arctan2(pt, z),
            "costheta": z / p,
            "cottheta": z / pt,
            "beta": p / t,
            "gamma": t / mass,
            "Et": t * pt / p,
            "Et2": (t * pt / p) ** 2,
            "mt": np.sqrt(mt2),
            "rapidity": np.arctanh(z / t),
        }


@functools.cache
def sample(form, seed=0, count=200):
    """Return the float32 fields of vectors of every kind. Seed 1 is close beside seed 0."""
    rng, parts = np.random.default_rng(0), []

    def spread(limits):
        return np.exp(rng.uniform(*np.log(limits), count)) if limits else np.zeros(count)

    for pt, eta, mass in KINDS.values():
        eta = spread(eta) * rng.choice([-1, 1], count)
        parts.append([spread(pt), eta, rng.uniform(-np.pi, np.pi, count), spread(mass)])
    pt, eta, phi, mass = np.concatenate(parts, axis=1)
    if seed:
        near = np.tile(spread((1e-2, 1)), len(KINDS))
        pt, eta, phi = 0.7 * pt, eta + near, (phi + near + np.pi) % (2 * np.pi) - np.pi
    exact = Exact({"pt": pt, "eta": eta, "phi": phi, "mass": mass}).properties
    return {name: exact[name].astype(np.float32) for name in form.split()}


def ours(fields):
    return sr.zip(fields, with_name="LorentzVector")


def theirs(fields):
    last = "M" if "mass" in fields else "E"
    name = f"PtEtaPhi{last}LorentzVector" if {"pt", "eta"} <= set(fields) else "LorentzVector"
    return ak.zip(fields, with_name=name, behavior=coffea.behavior)


def error(actual, exact, scale=None):
    """Return the worst error, relative to a scale or to the value. NaN is infinitely wrong."""
    scale = abs(exact) if scale is None else scale
    is_defined = np.isfinite(exact) & (scale != 0)
    errors = (abs(np.asarray(actual) - exact) / scale)[is_defined]
    return float(np.max(np.where(np.isnan(errors), np.inf, errors)))


@functools.cache
def property_errors(form, make):
    fields = sample(form)
    vectors, exact = make(fields), Exact(fields).properties
    return {name: error(getattr(vectors, name), values) for name, values in exact.items()}


def boost(parts, booster):
    mass = np.sqrt(booster[3] ** 2 - np.sum(booster[:3] ** 2, axis=0))
    time = (parts[3] * booster[3] + np.sum(parts[:3] * booster[:3], axis=0)) / mass
    return np.array([*(parts[:3] + booster[:3] * (parts[3] + time) / (booster[3] + mass)), time])


@functools.cache
def operation_errors(form, make):
    """A vector's error is relative to its momentum, and a difference's to what it is taken of."""
    fields = sample(form), sample(form, 1)
    (v, w), (first, second) = map(make, fields), map(Exact, fields)
    (a, b), near = (first.parts, second.parts), first.properties
    normal, inner = np.cross(a[:3], b[:3], axis=0), np.sum(a[:3] * b[:3], axis=0)
    sine = np.sqrt(np.sum(normal**2, axis=0))
    apart = {x: near[x] - second.properties[x] for x in ("phi", "eta", "rapidity")}
    apart["phi"] = np.arctan2(np.sin(apart["phi"]), np.cos(apart["phi"]))
    reach = 1 + abs(near["eta"])
    frame = {"pt": near["pt"], "eta": second.properties["eta"], "phi": second.properties["phi"]}
    frame = {x: y.astype(np.float32) for x, y in (frame | {"mass": near["pt"] / 3}).items()}
    cos, sin = np.cos(np.longdouble(0.3)), np.sin(np.longdouble(0.3))

    def of_vectors(actual, exact, size=None):
        size = np.sqrt(np.sum(exact[:3] ** 2, axis=0)) if size is None else size
        scales = [size] * 3 + [np.maximum(size, abs(exact[-1]))]
        return max(map(error, [getattr(actual, x) for x in "xyzt"[: len(exact)]], exact, scales))

    return {
        "sum": of_vectors(v + w, a + b),
        "difference": of_vectors(v - w, a - b, abs(a[3]) + abs(b[3])),
        "opposite": of_vectors(-v, -a),
        "multiple": of_vectors(v * -2.5, -2.5 * a),
        "dot": error(v.dot(w), a[3] * b[3] - inner),
        "cross": of_vectors(v.to_3D().cross(w.to_3D()), normal),
        "deltaangle": error(v.deltaangle(w), np.arctan2(sine, inner)),
        "deltaphi": error(v.deltaphi(w), apart["phi"], None if "phi" in form else 1),
        "deltaR": error(v.deltaR(w), np.hypot(apart["phi"], apart["eta"]), reach),
        "deltaRapidityPhi": error(
            v.deltaRapidityPhi(w), np.hypot(apart["phi"], apart["rapidity"]), reach
        ),
        "to_beta3": of_vectors(v.to_beta3(), a[:3] / a[3]),
        "rotateX": of_vectors(
            v.rotateX(0.3), np.array([a[0], cos * a[1] - sin * a[2], sin * a[1] + cos * a[2], a[3]])
        ),
        "boostCM_of": of_vectors(
            v.boostCM_of(make(frame)), boost(a, Exact(frame).parts * [[-1], [-1], [-1], [1]])
        ),
    }


def pair_mass_errors(form, make):
    """Return the errors of the squared mass of each sum, relative to its squared energy."""
    fields = sample(form), sample(form, 1)
    total = Exact(fields[0]).parts + Exact(fields[1]).parts
    exact = total[3] ** 2 - np.sum(total[:3] ** 2, axis=0)
    return abs(np.asarray((make(fields[0]) + make(fields[1])).mass2) - exact) / total[3] ** 2


@pytest.mark.parametrize("form", FORMS)
def test_properties_and_operations_are_within_a_few_last_places(form):
    errors = property_errors(form, ours) | operation_errors(form, ours)
    allowed = dict.fromkeys(errors, TOLERANCE)
    if "energy" in form:  # What rounding leaves of a mass of zero is at the limit of float64.
        allowed |= dict.fromkeys(["mass", "mass2", "gamma"], 1e-3)
    if "theta" in form:  # Near pi, float32 cannot hold an angle more closely.
        allowed |= dict.fromkeys(["opposite", "multiple"], 1e-4)
    assert {name: found for name, found in errors.items() if found > allowed[name]} == {}


@pytest.mark.parametrize("form", ["pt phi eta mass", "pt phi eta energy", "px py pz energy"])
def test_nothing_is_further_from_the_truth_than_in_coffea(form):
    mine, other = (property_errors(form, x) | operation_errors(form, x) for x in (ours, theirs))
    assert [x for x in mine if mine[x] > max(other[x], TOLERANCE / 2)] == []
    assert pair_mass_errors(form, ours).mean() < pair_mass_errors(form, theirs).mean()
    assert pair_mass_errors(form, ours).max() < TOLERANCE / 2


@pytest.mark.parametrize("form", ["pt phi eta mass", "px py pz energy"])
def test_fused_results_are_the_eager_ones_and_stay_float32(form):
    def measure(v):
        w = v.rotateX(0.3) * -v.eta
        return [v.mass, v.rapidity, v.Et, v.dot(w), v.deltaangle(w), v.boostZ(beta=0.5).pz]

    lazy = partitioned(ak.zip(sample(form), with_name="LorentzVector"))
    fused = computed(measure(lazy), "always")
    for actual, eager in zip(fused, measure(ours(sample(form))), strict=True):
        assert np.asarray(actual).dtype == np.float32
        np.testing.assert_array_equal(np.asarray(actual), np.asarray(eager))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_null_and_resting_vectors(form, dtype):
    fields = {name: np.zeros(2, dtype) for name in form.split()}
    fields[form.split()[-1]] = np.array([0, 3], dtype)
    v = ours(fields)
    for name in ["px", "py", "pz", "pt", "p", "beta", "rapidity"]:
        assert getattr(v, name).to_list() == [0, 0], name
    for name in ["energy", "mass", "mt"]:
        assert getattr(v, name).to_list() == [0, 3], name
    # Only a stored angle tells that a vector at rest points across the beam.
    assert v.Et.to_list() == [0, 3 if " eta" in form else 0]
    assert v.dot(v).to_list() == [0, 9]
    assert v.deltaangle(-v).to_list() == v.to_beta3().mag.to_list() == [0, 0]
    assert (-v).energy.to_list() == [0, -3]


@pytest.mark.parametrize(("dtype", "eta"), [(np.float32, 12.0), (np.float64, 25.0)])
@pytest.mark.parametrize("form", ["to_ptphietamass", "to_ptphietaenergy", "to_pxpypzenergy"])
def test_a_massless_particle_s_rapidity_is_its_eta_however_far_forward(dtype, eta, form):
    fields = {"pt": [2.0, 2.0], "eta": [eta, -eta], "phi": [1.0, 1.0], "mass": [0.0, 0.0]}
    v = ours({name: np.array(values, dtype) for name, values in fields.items()})
    if form != "to_ptphietaenergy":  # There, what is left of the rounding counts as a mass.
        assert getattr(v, form)().rapidity.to_list() == pytest.approx([eta, -eta])
    assert np.isfinite(np.asarray(getattr(v, form)().rapidity)).all()


def test_the_product_of_light_particles_that_fly_together_in_float64():
    v = ours({"pt": [1e3], "eta": [9.0], "phi": [1.0], "mass": [5e-4]})
    assert v.dot(v).to_list() == pytest.approx([25e-8], rel=1e-12)
    w = v.rotateZ(1e-6)
    expected = 25e-8 + 2 * (1e3 * np.sin(0.5e-6)) ** 2
    assert v.dot(w).to_list() == pytest.approx([expected], rel=1e-8)


def test_momenta_in_whole_mev_do_not_overflow():
    fields = {"px": [300_000], "py": [400_000], "pz": [0], "energy": [1_300_000]}
    v = ours({name: np.array(values, np.int32) for name, values in fields.items()})
    assert [v.pt[0], v.mass[0], v.dot(v)[0]] == [500_000, 1_200_000, 1_200_000**2]
    fields["mass"] = fields.pop("energy")
    v = ours({name: np.array(values, np.int32) for name, values in fields.items()})
    assert [v.mass2[0], v.energy2[0]] == [1_300_000**2, 1_300_000**2 + 500_000**2]

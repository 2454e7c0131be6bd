"""Conversions, multiples, assignments, comparisons and matching, and the names that exist."""

import itertools
import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import vector
from coffea.nanoevents.methods import candidate
from coffea.nanoevents.methods import vector as coffea

import serrate as sr
from tests.oracle import assert_same, computed, partitioned
from tests.physics.test_coffea_vectors import assert_close
from tests.physics.test_references import DY, ours, theirs
from tests.physics.test_vectors import CARTESIAN, POLAR, assert_same_coordinates, vectors

SOME_FORMS = [POLAR, "Vector4D rho phi theta t", "Momentum3D px py pz", "Vector2D x y"]
MATRIX = {a + b: 0.1 * k - 0.7 for k, (a, b) in enumerate(itertools.product("xyzt", repeat=2))}
ORDERS = [x for x in map("".join, itertools.product("xyz", repeat=3)) if x[0] != x[1] != x[2]]


def test_every_name_of_vector_and_coffea_is_present_or_declared_absent():
    manual = (Path(__file__).parents[2] / "docs" / "physics.md").read_text()
    declared = set(
        re.findall(r"`(\w+)`", re.search(r"are absent: (.*?)\n\n", manual, re.DOTALL)[1])
    )
    names = [f"{kind}{size}D" for kind in ("Vector", "Momentum") for size in (2, 3, 4)]
    classes = {name: vector.backends.awkward.behavior["*", name] for name in names}
    classes |= {x: getattr(module, x) for module in (coffea, candidate) for x in module.__all__}
    missing = set()
    for name, cls in classes.items():
        public = {x for x in dir(cls) if x[0] != "_"} - set(dir(ak.Array))
        missing |= public - set(dir(sr.zip({"other": [1.0]}, with_name=name)))
    assert missing == declared


@pytest.mark.parametrize("form", [POLAR, "Vector2D x y"])
def test_every_conversion_matches_the_vector_package(form):
    given = vectors(form)
    mine = sr.from_awkward(given)
    for name in [x for x in dir(vector.Vector2D) if re.fullmatch(r"to_[a-z]+", x)]:
        # A polar angle of 0, the default, would put the vectors infinitely far along the beam.
        added = {"theta": 1.0} if "theta" in name else {}
        actual = getattr(mine, name)(**added)
        assert_same_coordinates(actual, getattr(given, name)(**added), 1e-9)
        assert len("".join(actual.fields)) == len(name[3:])
        assert all(field in name for field in actual.fields)


@pytest.mark.parametrize("form", SOME_FORMS)
def test_changes_of_dimension_and_partial_multiples_match_the_vector_package(form):
    size = int(form.split()[0][-2])
    functions = [lambda v: v.to_2D(), lambda v: v.to_3D(), lambda v: v.to_4D()]
    functions += [lambda v: v.like(v.to_2D()), lambda v: v.to_2D().like(v), lambda v: v.neg2D]
    functions += [lambda v: v.scale2D(-2.0), lambda v: v.transform2D(MATRIX)]
    functions += [lambda v: v.to_2D().to_4D(eta=v.phi, mass=2.0), lambda v: v.to_2D().to_3D(pz=3)]
    if size > 2:
        functions += [lambda v: v.neg3D, lambda v: v.scale3D(2.0), lambda v: v.transform3D(MATRIX)]
        functions += [lambda v: v.rotate_nautical(0.1, v.phi, -2.0)]
        functions += [lambda v: v.rotate_quaternion(0.5, -0.1, v.phi, 0.7)]
    for function in functions:
        given = vectors(form)
        assert_same_coordinates(function(sr.from_awkward(given)), function(given), 1e-9)


@pytest.mark.parametrize("form", [POLAR, CARTESIAN])
def test_what_changes_the_energy_matches_cartesian_vectors(form):
    given = vectors(form)
    for function in [lambda v: v.neg4D, lambda v: v.scale4D(-3), lambda v: v.transform4D(MATRIX)]:
        assert_same_coordinates(function(sr.from_awkward(given)), function(given.to_xyzt()), 1e-9)


def test_euler_angles_in_every_order():
    given = vectors(POLAR)
    for order in [*ORDERS, "ZXZ"]:
        actual = sr.from_awkward(given).rotate_euler(0.3, -1.1, 2.0, order)
        assert_same_coordinates(actual, given.rotate_euler(0.3, -1.1, 2.0, order), 1e-9)


@pytest.mark.parametrize("form", SOME_FORMS)
def test_powers_products_and_counts(form):
    given = vectors(form)
    given = given * ak.unflatten([1.0, 0, 1, 1, 1, 1], ak.num(given))
    mine = partitioned(given)
    for function in [lambda v: v**2, lambda v: v**3, np.square, np.sqrt, np.cbrt]:
        assert_same(computed(function(mine), "never"), function(given), 1e-9)
    assert_same(computed(mine @ mine, "never"), given.dot(given), 1e-9)
    for reducer in (ak.count, ak.count_nonzero):
        assert_same(computed(reducer(mine, axis=1), "never"), reducer(given, axis=1))


def test_the_square_of_a_spacelike_vector_is_negative():
    v = sr.zip({"x": [5.0, 5.0], "y": 0.0, "z": 0.0, "t": 3.0}, with_name="Vector4D")
    assert (v**2).to_list() == [-16, -16]
    assert (v ** np.array([2, 1])).to_list() == [-16, -4]


@pytest.mark.parametrize("form", SOME_FORMS)
def test_comparisons_match_the_vector_package(form):
    def compare(v):
        others = [v, v * (1 + 1e-7), v * 1.1, v.rotateZ(1e-4), v.rotateZ(np.pi / 2), v * -2]
        names = ["isclose", "allclose", "is_parallel", "is_antiparallel", "is_perpendicular"]
        return [ak.to_list(getattr(v, name)(other)) for name in names for other in others]

    assert compare(sr.from_awkward(vectors(form))) == compare(vectors(form))


def test_closeness_across_forms_turns_and_signs():
    v = sr.zip({"pt": [1.0], "phi": np.pi, "eta": 0.0, "mass": 1.0}, with_name="Momentum4D")
    assert v.allclose(v.to_xyzt())
    assert v.allclose(sr.with_field(v, -np.pi, "phi"))
    assert not v.neg3D.allclose(-v)
    assert not v.allclose(sr.with_field(v, np.nan, "phi"), equal_nan=True)


def test_kinds_of_interval():
    given = ak.zip({"x": [3.0, 3, 3], "y": 0.0, "z": 4.0, "t": [4.0, 5, 6]}, with_name="Vector4D")
    for name, tolerance in itertools.product(["time", "space", "light"], [(), (10,)]):
        method = f"is_{name}like"
        expected = getattr(given, method)(*tolerance)
        assert_same(getattr(sr.from_awkward(given), method)(*tolerance), expected)


@pytest.mark.parametrize("form", [POLAR, CARTESIAN, "Momentum4D px py theta M"])
def test_a_reversed_vector_keeps_its_negative_energy(form):
    given, factors = vectors(form), np.array([2.0, 1.0, -0.5, -3.0])

    def uses(v):
        back, mixed = -v, v * factors
        both = ak.concatenate([v, 2 * back], axis=1)
        results = [v + mixed, -back, back.unit(), back.rotateX(0.2), mixed.boostZ(beta=0.3)]
        return [*results, mixed.to_xyzt(), both * 2, both.to_xyzt(), ak.sum(both, axis=1)]

    expected = uses(given.to_xyzt())
    for mine in (sr.from_awkward(given), partitioned(given)):
        for actual, wanted in zip(computed(uses(mine), "never"), expected, strict=True):
            assert_same_coordinates(actual, wanted, 1e-9)
    v = sr.from_awkward(given)
    for name in ("rapidity", "mass", "mt"):
        assert_same(getattr(-v, name), getattr(given, name), 1e-9)
    joined = sr.concatenate([partitioned(given), -partitioned(given)], axis=1)
    assert computed(joined[0][-1].energy) == pytest.approx(-given[0, -1].energy)
    assert_same((-v).dot(v), -given.mass2, 1e-9)
    assert_same_coordinates(v.boost(-v), given.boost(given), 1e-9)


def test_scaled_electrons_keep_their_mass_and_their_references():
    events, given = ours(DY), theirs(DY).Electron
    expected, matched = ak.without_parameters(given.mass), given.matched_jet.pt
    electrons = events.Electron * (events.Electron.pt / events.Electron.pt)
    assert_same(computed(electrons.mass, "never"), expected)
    for changed in (electrons, electrons.to_xyzt(), electrons.rotateX(1.0)):
        assert_close(changed.matched_jet.pt, matched)
    assert (events.Electron * 2).fields == events.Electron.fields


def test_a_field_that_repeats_a_coordinate_does_not_go_stale():
    fields = {"pt": [3.0], "eta": 0.0, "phi": 0.0, "mass": 4.0, "energy": 5.0, "px": 3.0, "z": 9.0}
    v = sr.zip(fields, with_name="Momentum4D")
    assert ((2 * v).energy[0], v.rotateZ(np.pi).px[0], (2 * v).z[0]) == (10, -3, 9)
    assert v.to_rhophietatau().rotateZ(0.0).pt[0] == 3
    massless, resting = sr.with_field(v, 0.0, "mass"), sr.with_field(v, 0.0, "pt")
    assert (massless.energy[0], resting.energy[0], resting.px[0], resting.z[0]) == (3, 4, 0, 9)


def test_the_energy_of_a_position_is_not_its_time():
    hits = sr.zip({"x": [3.0], "y": 0.0, "z": 0.0, "t": 5.0}, with_name="Vector4D")
    hits["energy"] = 100.0
    assert (hits.tau[0], (2 * hits).energy[0]) == (4, 100)


@pytest.mark.parametrize("form", [POLAR, CARTESIAN, "Momentum4D x y z t", "Momentum4D pt phi pz e"])
def test_assigning_a_coordinate_by_any_name_takes_effect(form):
    groups = ["px x", "py y", "pz z", "energy E e t", "mass M m tau", "pt", "eta", "theta", "phi"]
    for group in groups:
        for name in group.split():
            v = sr.from_awkward(vectors(form))
            value = getattr(v, name) * 0.9
            v[name] = value
            assert len(v.fields) == 4
            assert_same(v[name], value)
            assert_same(getattr((v + v) / 2, group.split()[0]), value, 1e-9)


def test_assigning_a_mass_keeps_a_momentum_along_the_beam():
    beam = sr.zip({"px": [0.0], "py": 0.0, "pz": 4.0, "energy": 4.0}, with_name="Momentum4D")
    beam["mass"] = 3.0
    assert (beam.pz[0], beam.energy[0]) == (4, 5)


def test_new_coordinates_are_float32_if_the_others_are():
    met = sr.from_awkward(vectors("Momentum2D pt phi", np.float32))
    for result in (met.to_4D(), met.to_4D(mass=1), met.to_ptphietamass(eta=1.0), -met):
        assert "64" not in str(result.type)


def test_matching_with_one_object_an_event():
    events, expected = ours(DY), theirs(DY)
    lead, jets = sr.firsts(events.Muon), events.Jet
    distances = ak.firsts(expected.Muon).delta_r(expected.Jet)
    closest = ak.firsts(expected.Muon[:, :1].nearest(expected.Jet, threshold=0.1)).pt
    near = expected.Jet.nearest(expected.Muon[:, :1], threshold=0.4).pt
    for axis in (1, -1):
        assert_close(lead.metric_table(jets, axis), distances, 1e-5)
        assert_close(jets.metric_table(lead, axis), distances, 1e-5)
        assert_close(lead.nearest(jets, axis, threshold=0.1).pt, closest)
    found = computed(jets.nearest(lead, threshold=0.4).pt, "never")
    assert sr.flatten(found, axis=None).to_list() == ak.flatten(near, axis=None).to_list()
    itself, distance = computed(lead.nearest(lead, return_metric=True), "never")
    assert_close(itself.pt, ak.firsts(expected.Muon).pt)
    assert sr.max(distance) == 0


def test_methods_of_a_single_record():
    given = vectors(POLAR)[0]
    mine = sr.from_awkward(given)
    one = mine[1]
    assert (-one).energy == pytest.approx(-given[1].energy)
    assert one.to_xyzt().rapidity == pytest.approx(given[1].rapidity)
    assert one.boost(one).rotateX(0.1).pz == pytest.approx(given.boost(given).rotateX(0.1).pz[1])
    assert one @ one == pytest.approx(one**2)
    assert one.nearest(mine).pt == one.pt
    assert one.isclose(one.to_2D().to_4D(eta=one.eta, mass=one.mass))


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda v: v.to_2D().to_3D(z=1, eta=1), TypeError, "from 2 to 3 dimensions with z, eta"),
        (lambda v: v.to_4D(mass=1), TypeError, "from 4 to 4 dimensions with mass"),
        (lambda v: v.to_xyz(eta=1), TypeError, "to_xyz takes no eta"),
        (lambda v: v.like(v.pt), TypeError, "like needs vectors"),
        (lambda v: v.isclose(v.to_3D()), TypeError, "4 and 3 dimensions"),
        (lambda v: v.rotate_euler(1, 2, 3, "xxy"), ValueError, "order 'xxy'"),
        (lambda v: v.transform3D({"xx": 1}), TypeError, "lacks entries for 3 dimensions"),
        (lambda v: v.nearest(v, axis=2), ValueError, "axis 2 is out of range"),
    ],
)
def test_misuse_is_refused_while_tracing(action, kind, message):
    with pytest.raises(kind, match=message):
        action(partitioned(vectors(POLAR)))

"""Vectors agree with the vector package."""

import awkward as ak
import numpy as np
import pytest
import vector

import serrate as sr
from serrate.ir.program import walk
from tests.oracle import assert_agrees, assert_same, computed, partitioned

vector.register_awkward()

RANGES = {
    **dict.fromkeys(["x", "y", "z", "px", "py", "pz"], (-30, 30)),
    **dict.fromkeys(["pt", "rho", "mass", "m", "M", "tau"], (10, 40)),
    **dict.fromkeys(["energy", "E", "e", "t"], (200, 300)),
    "phi": (-np.pi, np.pi),
    "eta": (-1.5, 1.5),
    "theta": (0.5, 2.6),
}
POLAR, CARTESIAN = "Momentum4D pt eta phi mass", "Momentum4D px py pz energy"
FORMS = [
    POLAR,
    CARTESIAN,
    "Momentum4D pt theta phi E",
    "Momentum4D x py eta m",
    "Momentum4D rho phi z M",
    "Momentum4D px y theta e",
    "Momentum3D pt eta phi",
    "Momentum3D px py pz",
    "Momentum2D pt phi",
    "Momentum2D px py",
    "Vector4D x y z t",
    "Vector4D rho phi eta tau",
    "Vector3D x y z",
    "Vector2D rho phi",
]


def vectors(form, dtype=np.float64, seed=0):
    name, *fields = form.split()
    rng = np.random.default_rng(seed)
    flat = {field: rng.uniform(*RANGES[field], 6).astype(dtype) for field in fields}
    return ak.unflatten(ak.zip(flat, with_name=name), [3, 0, 1, 2])


def defined(form, kind):
    """The public names that a form's behaviour has, either properties or methods."""
    cls = getattr(sr.physics.vectors, form.split()[0])
    # See test_coffea_vectors and test_vector_methods.
    elsewhere = ("_", "boost", "rotate", "to_", "unit", "scale", "neg", "transform", "is_")
    sample = vectors(form)
    names = [x for x in dir(cls) if not x.startswith(elsewhere) and hasattr(sample, x)]
    return [name for name in names if kind(getattr(cls, name))]


def assert_same_coordinates(ours, theirs, rel):
    """Assert that two results are the same kind of vector, whichever fields they store."""
    name = theirs.layout.purelist_parameter("__record__")
    assert f"{name}[" in str(ours.type)
    for coordinate in "xyzt"[: int(name[-2])]:
        assert_same(getattr(ours, coordinate), getattr(theirs, coordinate), rel)


@pytest.mark.parametrize(("dtype", "rel"), [(np.float64, 1e-9), (np.float32, 1e-3)])
@pytest.mark.parametrize("form", FORMS)
def test_every_coordinate_has_the_value_and_dtype_of_the_vector_package(form, dtype, rel):
    theirs = vectors(form, dtype)
    ours = sr.from_awkward(theirs)
    for name in defined(form, lambda attribute: isinstance(attribute, property)):
        expected = ak.values_astype(getattr(theirs, name), dtype)
        assert_same(getattr(ours, name), expected, rel)
    assert_same(abs(ours), abs(theirs), rel)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (POLAR, POLAR),
        (POLAR, CARTESIAN),
        ("Vector4D x y z t", "Momentum4D pt theta phi E"),
        ("Momentum3D pt eta phi", "Vector3D x y z"),
        ("Vector2D rho phi", "Vector2D x y"),
    ],
)
def test_methods_of_two_vectors(left, right):
    a, b = vectors(left), vectors(right, seed=1)
    skipped = {"allclose", "like"} if "3D" in left else {"allclose", "like", "cross"}
    if left == right == POLAR:
        skipped.add("subtract")  # The vector package keeps a mass, and so loses the energy's sign.
    for name in set(defined(left, callable)) - skipped:
        ours, theirs = getattr(sr.from_awkward(a), name)(sr.from_awkward(b)), getattr(a, name)(b)
        (assert_same_coordinates if theirs.fields else assert_same)(ours, theirs, 1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_multiples(form):
    theirs, factors = vectors(form), np.array([2.0, 1.0, -0.5, 3.0])
    for scale in [lambda v: 3 * v, lambda v: -v, lambda v: v / -2.0, lambda v: v * factors]:
        # With a stored mass, the vector package loses the energy's sign.
        expected = scale(theirs.to_xyzt() if "4D" in form else theirs)
        assert_same_coordinates(scale(sr.from_awkward(theirs)), expected, 1e-9)


def test_a_multiple_keeps_other_fields_and_float32():
    muons = sr.with_field(sr.from_awkward(vectors(POLAR, np.float32)), -1, "charge")
    scaled = muons.scale(-1.5)
    assert scaled.charge.to_list() == muons.charge.to_list()
    assert "float64" not in str(scaled.type) + str((muons + muons).type)


def test_a_cartesian_sum_has_the_type_of_the_vector_package():
    assert_agrees(lambda v: v + v - v, vectors(CARTESIAN))


def test_missing_and_nested_vectors_eager_and_lazy():
    def measure(v):
        leading = ak.firsts(v)
        near, far = ak.unzip(ak.cartesian([ak.pad_none(v, 2), v], nested=True))
        return [(v + leading).mass, v.deltaR(leading), (near + far).pt, (leading * 2).energy]

    array = vectors(POLAR)
    for ours in (sr.from_awkward(array), partitioned(array, 2)):
        assert_same(computed(measure(ours), "always"), measure(array), 1e-9)


def test_single_records():
    theirs = vectors(POLAR)[0]
    ours = sr.from_awkward(theirs)
    assert (ours[0] + ours[1]).mass == pytest.approx((theirs[0] + theirs[1]).mass)
    assert ours[0].deltaR(ours[1]) == pytest.approx(theirs[0].deltaR(theirs[1]))
    assert_same(ours[0].deltaphi(ours), theirs[0].deltaphi(theirs))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "fields",
    [
        {"px": [0.0, 0, 0, 3], "py": [0.0, 0, 0, 4], "pz": [0.0, 2, -2, 1], "E": [0.0, 2, 3, 2]},
        {"pt": [5.0, 5.0], "phi": [7.0, -np.pi], "eta": [0.0, 1.0], "mass": [-9.0, -1.0]},
    ],
    ids=["null-and-spacelike", "negative-mass"],
)
def test_conventions_at_the_limits(fields):
    theirs = ak.zip(fields, with_name="Momentum4D")
    for name in ["eta", "theta", "phi", "costheta", "mass", "mass2", "energy", "mt", "beta"]:
        assert_same(getattr(sr.from_awkward(theirs), name), getattr(theirs, name))


def test_deltaphi_wraps_as_in_the_vector_package():
    angles = ak.zip(
        {"pt": 1.0, "phi": [np.pi, -np.pi, 3.0, -3.0, 20.0, 0.0]}, with_name="Momentum2D"
    )
    origin = ak.zip({"pt": np.ones(6), "phi": 0.0}, with_name="Momentum2D")
    assert_same(sr.from_awkward(angles).deltaphi(sr.from_awkward(origin)), angles.deltaphi(origin))


def test_equality_compares_components():
    v = sr.from_awkward(vectors(CARTESIAN))
    other = v * np.array([1, 1, 2, 1])
    assert (v == other).to_list() == [[True] * 3, [], [False], [True] * 2]
    assert (v != other).to_list() == [[False] * 3, [], [True], [False] * 2]


def test_a_field_named_like_an_alias_changes_no_coordinate():
    plain = sr.from_awkward(vectors(POLAR))
    others = dict.fromkeys(["rho", "x", "y", "z", "t", "deltaphi"], 7.0)
    crowded = sr.zip({x: plain[x] for x in plain.fields} | others, with_name="Momentum4D")
    crowded["x"] = 8.0
    assert sr.flatten(crowded.rho).to_list() == [7.0] * 6
    for measure in [lambda v: v.px, lambda v: (v + v).mass, lambda v: v.deltaR(-v)]:
        assert measure(crowded).to_list() == measure(plain).to_list()


def test_only_the_needed_fields_are_read():
    v = partitioned(vectors(POLAR))
    assert sr.necessary_columns(v.deltaR(sr.firsts(v))) == {"eta", "phi"}
    assert sr.necessary_columns((v + v).pt) == {"pt", "phi"}


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda v: v + sr.with_name(v, "Momentum2D"), TypeError, "4 and 2 dimensions"),
        (lambda v: v + 1, TypeError, "needs vectors"),
        (lambda v: v * v, TypeError, "cannot multiply two vectors"),
        (lambda v: v.deltaR(v.pt), TypeError, "deltaR needs vectors of 3"),
        (lambda v: sr.with_name(v[["pt", "phi"]], "Momentum4D").pz, ValueError, "longitudinal"),
    ],
)
def test_misuse_is_refused_while_tracing(action, kind, message):
    with pytest.raises(kind, match=message):
        action(partitioned(vectors(POLAR)))


@pytest.mark.parametrize("form", [POLAR, CARTESIAN, "Momentum2D pt phi"])
def test_lazy_sums_over_combinations_follow_selections_and_changed_fields(form):
    def sums(items):
        pairs = ak.combinations(items, 2, fields=["a", "b"])
        pairs = pairs[pairs.a.phi > pairs.b.phi]
        field = pairs.a.fields[0]
        changed = ak.with_field(pairs.a, pairs.a[field] * 2, field)
        padded, other = ak.unzip(ak.cartesian([ak.pad_none(items, 2), items]))
        totals = [pairs.a + pairs.b, changed + pairs.b, padded + other]
        return [ak.to_list(ak.ravel(computed(total.x))) for total in totals]

    eager = sums(sr.from_awkward(vectors(form)))
    assert sums(partitioned(vectors(form))) == eager
    a, b = ak.unzip(ak.combinations(vectors(form), 2))
    assert eager[0] == pytest.approx(ak.ravel((a + b).x[a.phi > b.phi]).to_list())


@pytest.mark.parametrize("counts", [[2], [3, 0, 1, 2]])
def test_combinations_of_vectors_that_hold_several_values_of_a_coordinate(counts):
    phi = np.arange(sum(counts), dtype=float)
    fields = {"pt": phi[:, None] + [10, 20], "phi": phi}
    items = ak.unflatten(ak.zip(fields, depth_limit=1, with_name="Momentum2D"), counts)
    second = ak.combinations(items, 2)["1"]
    expected = ak.sum(second["pt"] * np.cos(second["phi"]), axis=1)
    for ours in (sr.from_awkward(items), partitioned(items)):
        assert_same(computed(sr.combinations(ours, 2)["1"].sum(axis=1).x), expected)


def test_components_are_traced_once_for_all_slots():
    items = partitioned(vectors(POLAR))
    a, b, c = sr.unzip(sr.combinations(items, 3))
    nodes = walk((a + b + c).mass._request().outputs)
    assert sum(node.params == ("sinh",) for node in nodes) == 1

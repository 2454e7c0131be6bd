import hist
import numpy as np
import pytest
from hist.axis import Boolean, IntCategory, Integer, Regular, StrCategory, Variable, transform

import serrate as sr
from tests.hist.agreement import assert_fills_alike, assert_same_hist

FLOWS = [{"underflow": u, "overflow": o} for u in (True, False) for o in (True, False)]
CONTINUOUS = [
    *(Regular(30, -0.7, 2.3, **flow) for flow in FLOWS),
    *(Variable([-1, 0, 0.1, 0.3, 7], **flow) for flow in FLOWS),
    Regular(7, 3, -1),
    Regular(12, -np.pi, np.pi, circular=True),
    Variable([-1, 0.1, 2], circular=True),
    Regular(30, 0.001, 1000, transform=transform.log),
    Regular(9, 0, 81, transform=transform.sqrt),
    Regular(9, 1, 7, transform=transform.Pow(2)),
    Regular(9, 1, 7, transform=transform.Pow(-1)),
]
DISCRETE = [
    *(Integer(-2, 3, **flow) for flow in FLOWS),
    Integer(-2, 3, circular=True),
    Boolean(),
    IntCategory([5, -1, 2]),
    IntCategory([5, -1, 2], overflow=False),
    IntCategory([]),
    IntCategory([5, 99], growth=True),
]


def hard_values(axis, dtype=np.float64):
    edges = np.concatenate([axis.edges, axis.edges.round(3), -axis.edges]).astype(dtype)
    near = [np.nextafter(edges, dtype(to)) for to in (-np.inf, np.inf)]
    special = [np.nan, np.inf, -np.inf, 0, -1e-20, 1e30, -1e30]
    spread = np.random.default_rng(0).normal(0, 10, 200)
    return np.concatenate([edges, *near, special, spread], dtype=dtype)


def fill_with_own_weights(h, columns):
    return h.fill(columns["x"], weight=columns["w"])


def assert_bins_alike(axis, values):
    # Distinct weights, so that two values that swap bins do not cancel.
    weights = np.arange(len(values)) + 1.0
    assert_fills_alike(lambda cls: cls(axis, "weight"), fill_with_own_weights, x=values, w=weights)


@pytest.mark.parametrize("axis", CONTINUOUS, ids=repr)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_real_numbers_fall_in_hists_bins(axis, dtype):
    assert_bins_alike(axis, hard_values(axis, dtype))


def test_ranges_whose_width_is_rounded_keep_hists_edges():
    rng = np.random.default_rng(1)
    for start in [*np.arange(-20, 20) / 10, *rng.uniform(0, 1, 60)]:
        for stop in (round(start + 1, 2), start + 1, np.nextafter(start + 1, 9), start + 0.7):
            axis = Regular(10, start, stop, overflow=bool(rng.integers(2)))
            values = np.append(hard_values(axis), stop)
            ours = sr.hist.Hist(axis).fill(values).values(flow=True)
            assert ours.to_list() == hist.Hist(axis).fill(values).values(flow=True).tolist()


@pytest.mark.parametrize("axis", DISCRETE, ids=repr)
def test_integers_fall_in_hists_bins(axis):
    assert_bins_alike(axis, np.array([3, *range(-9, 9), 2**30, -(2**30), 0, 5], np.int32))


@pytest.mark.parametrize("axis", [Integer(0, 2), Boolean(), Regular(2, 0, 2)], ids=repr)
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.uint64])
def test_any_integer_type_is_taken(axis, dtype):
    assert_bins_alike(axis, np.array([0, 1, 1, 200]).astype(dtype))


def test_huge_integers_go_to_the_flow_bins():
    h = sr.hist.Hist(Integer(-1, 1)).fill(np.array([2**63 - 1, -(2**63)]))
    assert h.fill(np.array([2**64 - 1], np.uint64)).values(flow=True).to_list() == [1, 0, 0, 2]


@pytest.mark.parametrize("options", [{}, {"overflow": False}, {"growth": True}])
def test_strings_fall_in_hists_bins(options):
    assert_bins_alike(StrCategory(["b", "", "é"], **options), ["x", "é", "", "bb", "b", "x", "a"])


def test_several_axes_with_and_without_flow():
    rng = np.random.default_rng(2)
    assert_fills_alike(
        lambda cls: (
            cls.new.Reg(3, 0, 1, flow=False).Int(0, 3, underflow=False).Var([0, 0.2, 1]).Int64()
        ),
        lambda h, c: h.fill(c["x"], c["n"], c["y"]),
        x=rng.normal(0.5, 0.5, 500),
        n=rng.integers(-1, 5, 500),
        y=rng.normal(0.5, 0.5, 500),
    )


def test_single_values_broadcast():
    assert_fills_alike(
        lambda cls: cls.new.StrCat(["a", "b"]).Reg(2, 0, 2).Int(0, 2, flow=False).Weight(),
        lambda h, c: (
            h.fill("b", c["x"], 1, weight=2)
            .fill("z", c["x"], 0)
            .fill("a", c["x"], 7)
            .fill("a", 1, 1)
        ),
        x=[0.5, 1.5, 1.5, 9],
    )


def test_names_labels_and_metadata_reach_the_result():
    def book(cls):
        axes = cls.new.StrCat([], growth=True, name="s", label="S", metadata=1).Log(2, 1, 9)
        return axes.Double(name="n", label="l", metadata={"k": 1}).fill("a", [2.0])

    ours = book(sr.hist.Hist).compute()
    assert_same_hist(ours, book(hist.Hist))
    assert (ours.name, ours.label, ours.metadata) == ("n", "l", {"k": 1})
    assert book(sr.hist.Hist).axes["s"].label == "S"

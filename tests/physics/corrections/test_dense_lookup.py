import awkward as ak
import hist
import numpy as np
import pytest
import uproot
from coffea.lookup_tools.dense_lookup import dense_lookup

import serrate as sr
from tests.oracle import assert_same, computed, variants

EDGES = np.array([0, 0.1, 1.5, 2.5]), np.array([20.0, 50.0, 200.0])
VALUES = np.arange(6.0).reshape(3, 2) + 0.5
JETS = ak.zip(
    {"eta": [[-1, 0.1, 2.5], [], [1.5, np.nan], [0.05]], "pt": [[50, 10, 999], [], [20, 49], [200]]}
)


def assert_matches_coffea(ours, theirs, *fields):
    expected = theirs(*[JETS[field] for field in fields])
    for jets, compile in variants(JETS):
        assert_same(computed(ours(*[jets[field] for field in fields]), compile), expected)


def test_tables_match_coffea():
    assert_matches_coffea(
        sr.physics.dense_lookup(VALUES, EDGES), dense_lookup(VALUES, EDGES), "eta", "pt"
    )
    line = VALUES[:, 0].astype(np.float32), EDGES[0]
    assert_matches_coffea(sr.physics.dense_lookup(*line), dense_lookup(*line), "eta")


def test_histograms_bring_their_own_edges(tmp_path):
    histogram = hist.Hist.new.Var(EDGES[0]).Var(EDGES[1]).Weight()
    histogram.view().value = VALUES
    with uproot.recreate(tmp_path / "sf.root") as file:
        file["sf"] = histogram
    with uproot.open(tmp_path / "sf.root") as file:
        for source in (histogram, file["sf"]):
            lookup = sr.physics.dense_lookup(source)
            assert_matches_coffea(lookup, dense_lookup(VALUES, EDGES), "eta", "pt")


def test_scalars_and_a_single_bin():
    assert sr.physics.dense_lookup(VALUES, EDGES)(0.1, 60) == 3.5
    assert sr.physics.dense_lookup([2.0], [0, 1])(sr.Array([[5], []])).to_list() == [[2.0], []]


def test_tables_and_calls_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match=r"shape \(2, 3\), but the edges make \(3, 2\)"):
        sr.physics.dense_lookup(VALUES.T, EDGES)
    with pytest.raises(ValueError, match="do not rise"):
        sr.physics.dense_lookup([1, 2], [0, 2, 1])
    with pytest.raises(TypeError, match="categories"):
        sr.physics.dense_lookup(hist.Hist.new.IntCat([11, 13]).Double())
    with pytest.raises(TypeError, match=r"takes 2 numbers, but got \(real\)"):
        sr.physics.dense_lookup(VALUES, EDGES)(JETS.eta)


@pytest.mark.parametrize("shape", [(4, 2), (3, 3), (4, 3)])
def test_a_value_more_than_there_are_bins_is_the_overflow(shape):
    values = np.arange(float(np.prod(shape))).reshape(shape)
    lookups = sr.physics.dense_lookup(values, EDGES), dense_lookup(values, EDGES)
    assert_matches_coffea(*lookups, "eta", "pt")


def test_a_table_with_both_flow_bins_gives_the_bin_that_hist_fills():
    histogram = hist.Hist.new.Var(EDGES[0]).Var(EDGES[1]).Double()
    histogram.view(flow=True)[...] = np.arange(20.0).reshape(5, 4)
    jets = ak.flatten(JETS)
    places = histogram.axes.index(jets.eta.to_numpy(), jets.pt.to_numpy())
    expected = histogram.values(flow=True)[places[0] + 1, places[1] + 1].tolist()
    lookup = sr.physics.dense_lookup(histogram.values(flow=True), EDGES)
    assert lookup(jets.eta, jets.pt).to_list() == expected
    with pytest.raises(ValueError, match=r"shape \(5,\), but the edges make \(2,\)"):
        sr.physics.dense_lookup(np.ones(5), EDGES[1])

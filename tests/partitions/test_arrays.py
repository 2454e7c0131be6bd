"""The planner and the dask protocol, as a user of `sr.Array` meets them."""

import awkward as ak
import dask
import pytest

import serrate as sr

ROWS = ak.Array([{"x": [1.0, 2.0], "y": 1}, {"x": [], "y": None}, {"x": [3.0], "y": 3}] * 3)


@pytest.fixture
def events():
    return sr.from_awkward(ROWS, npartitions=4)


def test_arrays_and_scalars_compute_together_on_a_cluster(events, cluster_client):
    outputs = events.x / sr.sum(events.x), dask.delayed(abs)(-1), sr.max(events.y), events
    for compute in dask.compute, sr.compute:
        shares, one, largest, whole = compute(*outputs, scheduler=cluster_client)
        assert shares.to_list() == (ROWS.x / ak.sum(ROWS.x)).to_list()
        assert (one, largest, whole.to_list()) == (1, 3, ROWS.to_list())


def test_an_array_changed_in_place_computes_to_its_new_value(events):
    dask.compute(events)
    events["z"] = events.y * 2
    assert dask.compute(events)[0].z.to_list() == (ROWS.y * 2).to_list()


def test_arrays_with_the_same_buffers_and_other_types_stay_apart(events):
    first, second = dask.compute(sr.zip({"a": events.x}), sr.zip({"b": events.x}))
    assert (first.fields, second.fields) == (["a"], ["b"])


def test_an_index_error_names_the_users_line_and_the_row():
    events = sr.from_awkward(ROWS[:4], npartitions=2)
    first = events.x[:, 0]
    with pytest.raises(IndexError, match=r"first = events.x\[:, 0\]\n  in row 1\n"):
        first.compute(scheduler="sync")

"""Small things that code written for Awkward, or for data frames, relies on."""

import awkward as ak
import hist
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import serrate as sr
from tests.oracle import assert_same


@pytest.mark.parametrize("npartitions", [None, 2])
@pytest.mark.parametrize(
    ("values", "fallback"),
    [
        ([[5, 7], [1, 9], []], [None, 2, None]),
        ([[5, 1], [1], [6]], [None, None, 3]),
        ([[[5], [1, 6]], [[7]], []], [[None, 2], [None], []]),
    ],
)
def test_where_ignores_a_none_that_it_does_not_choose(values, fallback, npartitions):
    def choose(x, other):
        return ak.where(x > 4, x, other)

    arrays = ak.Array(values), ak.Array(fallback)
    (found,) = sr.compute(choose(*(sr.from_awkward(x, npartitions) for x in arrays)))
    assert_same(found, choose(*arrays))


@pytest.mark.parametrize("npartitions", [None, 2])
def test_attrs_and_shared_parameters_are_kept(npartitions):
    theirs = ak.with_parameter(ak.Array([1.5, 2.0], attrs={"run": 7}), "unit", "GeV")
    ours = sr.from_awkward(theirs, npartitions)
    assert ours.attrs == {"run": 7}
    for expression in (lambda x: x + x, lambda x: x + np.ones(2)):
        assert_same(*sr.compute(expression(ours)), expression(theirs))


@pytest.mark.parametrize("npartitions", [None, 3])
def test_runs_are_found_in_a_nullable_column_that_has_no_nulls(npartitions):
    values = sr.from_awkward(ak.Array([0, 0, 2, 2, 2, None]), npartitions)
    assert sr.compute(sr.run_lengths(values[:5]))[0].to_list() == [2, 3]
    with pytest.raises(ValueError, match="runs among missing values"):
        sr.compute(sr.run_lengths(values))


def test_nullable_categories_come_in_as_plain_values():
    colours = ak.str.to_categorical(ak.Array(["red", None, "red"]))
    assert str(sr.to_awkward(sr.from_awkward(colours)).type) == "3 * ?string"


def test_fill_flattened_is_hists():
    x, weight = ak.Array([[0.5, 1.5], [], [0.5]]), ak.Array([1.0, 2.0, 3.0])
    ours = (
        sr.hist.Hist.new.Reg(2, 0, 2).Weight().fill_flattened(sr.from_awkward(x, 2), weight=weight)
    )
    assert ours.compute() == hist.Hist.new.Reg(2, 0, 2).Weight().fill_flattened(x, weight=weight)


@pytest.mark.parametrize("make", [pd.DataFrame, pa.table])
def test_a_data_frame_is_an_array_of_its_rows(make):
    rows = sr.Array(make({"n": [1, 2], "s": ["a", "b"]}))
    assert rows.to_list() == [{"n": 1, "s": "a"}, {"n": 2, "s": "b"}]


def test_a_field_named_type_is_not_silently_unequal():
    rows = sr.Array([{"type": "click"}])
    with pytest.raises(TypeError, match=r'array\["type"\]'):
        _ = rows.type == "click"
    assert (rows["type"] == "click").to_list() == [True]


def test_a_printed_array_shows_that_more_rows_follow():
    row = list(range(100))
    assert str(sr.Array([row, row])).endswith(", ...], ...]")
    assert str(sr.Array([row])).endswith(", ...]]")


def test_an_eager_array_has_numpys_values_and_size():
    values = np.arange(6.0).reshape(3, 2)
    assert np.array_equal(sr.Array(values).to_numpy(), values)
    assert sr.Array(values).nbytes == values.nbytes


def test_a_write_that_is_never_computed_says_so(tmp_path):
    rows = sr.from_awkward([{"x": 1}], npartitions=1)
    with pytest.warns(RuntimeWarning, match="nothing was written to .*lost"):
        sr.to_parquet(rows, tmp_path / "lost")
    files = sr.to_parquet(rows, tmp_path / "kept", compute=True)
    assert ak.from_parquet(files).to_list() == [{"x": 1}]

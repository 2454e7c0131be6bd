"""The faults that users report against lazy ragged arrays, each run from Parquet."""

import itertools

import awkward as ak
import pytest

import serrate as sr
from tests.cases import CASES
from tests.oracle import assert_same, computed


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_values_type_and_columns(case, tmp_path):
    rows = ak.Array(list(itertools.chain.from_iterable(case.data)))
    edges = itertools.accumulate(map(len, case.data), initial=0)
    paths = [tmp_path / f"part{k}.parquet" for k in range(len(case.data))]
    for path, (start, stop) in zip(paths, itertools.pairwise(edges), strict=True):
        ak.to_parquet(rows[start:stop], path)

    result = case.fn(sr.from_parquet(paths))
    for compile in ("never", "always"):
        assert_same(computed(result, compile), case.fn(rows))
    if case.columns is not None:
        assert sr.necessary_columns(result) == case.columns

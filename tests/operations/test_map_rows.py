import dask
import numpy as np
import pytest

import serrate as sr
from tests.oracle import computed

CUBE = np.arange(60.0).reshape(10, 3, 2)


@pytest.mark.parametrize("compile", ["never", "always"])
def test_rows_keep_their_shape_through_selections_and_empty_partitions(compile):
    def weighted(x, weight, power):
        assert len(x)
        x **= power
        return x.sum(axis=2) * weight[:, None]

    x = sr.from_awkward(CUBE, npartitions=4)
    x = x[x[:, 0, 0] > 20, ::-1]
    result = sr.map_rows(weighted, x, np.arange(6), type="## * 3 * float64", power=2)
    result, after = computed((result, x), compile)
    kept = CUBE[4:, ::-1]
    assert result.to_list() == ((kept**2).sum(axis=2) * np.arange(6)[:, None]).tolist()
    assert after.to_list() == kept.tolist()


def test_a_partition_streams_in_tiles():
    sizes, table = [], np.arange(800_000.0).reshape(-1, 4)

    def first(x):
        sizes.append(len(x))
        return x[:, 0]

    total = sr.sum(sr.map_rows(first, sr.from_awkward(table, npartitions=1) + 1, type="float64"))
    with dask.config.set({"serrate.memory-limit": "1MB"}):
        assert total.compute(scheduler="sync") == (table[:, 0] + 1).sum()
    assert max(sizes) < len(table) / 4


@pytest.mark.parametrize("rows", [[[1], []], [1, None], [{"x": 1}], ["a"], np.ones((2, 0))])
def test_rows_that_are_not_rectangular_numbers_are_refused(rows):
    with pytest.raises(TypeError, match="pad_none"):
        sr.map_rows(np.negative, rows, type="int64")


def test_the_number_of_rows_is_checked():
    with pytest.raises(ValueError, match="returned 60 rows for 10"):
        sr.map_rows(np.ravel, CUBE, type="float64")
    with pytest.raises(ValueError, match="10"):
        sr.map_rows(np.add, CUBE, CUBE[:1], type="float64")

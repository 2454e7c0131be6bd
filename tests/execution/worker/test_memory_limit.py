"""Expansions that are too large are split, or else refused before they are made."""

import tracemalloc

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr


def triplet_sum(x):
    a, b, c = sr.unzip(sr.combinations(x, 3))
    return sr.sum(a * b + c)


@pytest.mark.parametrize("compile", ["never", "always"])
@pytest.mark.parametrize("items", [3_000, 100_000])
def test_a_row_that_cannot_fit_is_named(tmp_path, compile, items):
    pq.write_table(pa.table({"x": [[1.0] * 3, [1.0] * items]}), tmp_path / "big.parquet")
    total = triplet_sum(sr.from_parquet(tmp_path / "big.parquet").x)
    with (
        dask.config.set({"serrate.compile": compile, "serrate.memory-limit": "1 GiB"}),
        pytest.raises(MemoryError, match=r"(?s)one row needs .*iB.*big.parquet, row 1\n"),
    ):
        total.compute(scheduler="sync")


@pytest.mark.parametrize("compile", ["never", "always"])
def test_a_tile_that_cannot_fit_is_split(compile):
    x = sr.Array([[1.0] * 30] * 400).repartition(1)
    with dask.config.set({"serrate.compile": compile, "serrate.memory-limit": "1 MiB"}):
        assert triplet_sum(x).compute(scheduler="sync") == 400 * 4060 * 2


def test_the_limit_covers_all_live_buffers_together():
    total = triplet_sum(sr.Array([[1.0] * 80]).repartition(1))  # 657 kB for each buffer
    with (
        dask.config.set({"serrate.compile": "never", "serrate.memory-limit": "1 MiB"}),
        pytest.raises(MemoryError, match="one row needs"),
    ):
        total.compute(scheduler="sync")


def test_an_eager_array_refuses_before_it_allocates():
    x = sr.Array(np.ones((1, 1_000_000)))
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError, match=r"(?s)result needs .*serrate.memory-limit"):
            sr.combinations(x, 3)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


def test_the_error_names_this_computations_line():
    def pairs_of(items):
        return sr.Array([[1.0] * items]).repartition(1)

    with dask.config.set({"serrate.compile": "always", "serrate.memory-limit": "1MB"}):
        small = sr.sort(sr.combinations(pairs_of(2), 2)["0"])
        large = sr.sort(sr.combinations(pairs_of(2000), 2)["0"])
        small.compute()
        with pytest.raises(MemoryError, match="large = "):
            large.compute()


def test_errors_name_the_computations_own_line_when_another_shares_its_nodes():
    lists = sr.Array([[1.0] * 2000, []]).repartition(1)
    other = sr.sum(sr.combinations(lists, 2)["0"]), lists[:, 1]
    mine = sr.sort(sr.combinations(lists, 2)["0"]), lists[:, 1]
    with (
        dask.config.set({"serrate.memory-limit": "1MB"}),
        pytest.raises(MemoryError, match="mine ="),
    ):
        mine[0].compute()
    with pytest.raises(IndexError, match="other ="):
        other[1].compute()

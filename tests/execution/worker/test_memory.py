"""Work that a small worker cannot hold is refused with a remedy, and the worker lives on."""

import dask
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, get_task_stream

import serrate as sr
from serrate.cli._cluster import local_cluster
from serrate.execution.worker import memory

GROUP, GROUPS = 1_000_000, 36
TOTAL = GROUPS * GROUP * 49.5


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """A function that reads 288 MB, in partitions of so many row groups of 8 MB."""
    path = tmp_path_factory.mktemp("memory") / "large.parquet"
    schema = pa.schema([pa.field("x", pa.float64(), nullable=False)])
    group = pa.table({"x": np.arange(GROUP) % 100.0}, schema=schema)
    with pq.ParquetWriter(path, schema, use_dictionary=False, compression="lz4") as writer:
        for _ in range(GROUPS):
            writer.write_table(group)
    return lambda groups: sr.from_parquet(path, rows_per_partition=groups * GROUP).x


@pytest.fixture(scope="module")
def small_cluster(tmp_path_factory):
    options = {"memory_limit": "500MB", "local_directory": str(tmp_path_factory.mktemp("spill"))}
    with local_cluster(1, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(small_cluster):
    workers = small_cluster.nthreads()
    yield small_cluster
    assert small_cluster.nthreads() == workers, "the worker was replaced"


def huge_histogram(x):
    return sr.hist.Hist.new.Reg(9000, 0, 1).Reg(9000, 0, 1).Double().fill(x, x)


@pytest.mark.parametrize(
    ("work", "remedy"),
    [
        (lambda rows: rows(GROUPS), "rows_per_partition="),
        (
            lambda rows: sr.map_partitions(np.sum, rows(GROUPS), type="float64"),
            "rows_per_partition=",
        ),
        (lambda rows: sr.sum(sr.pad_none(rows(3), 1, axis=0)), "Select fewer rows"),
        (lambda rows: sr.sort(rows(6))[-1], "rows_per_partition="),
        (lambda rows: sr.sum(rows(3).repartition(1)), "more partitions"),
        (lambda rows: huge_histogram(rows(3)), "fewer bins"),
    ],
    ids=["compute", "function", "gather", "sort", "join", "histogram"],
)
def test_work_that_cannot_fit_names_a_remedy(client, rows, work, remedy):
    with pytest.raises(MemoryError, match=remedy):
        work(rows).compute(scheduler=client)


def test_dasks_own_compute_is_refused_too(client, rows):
    with pytest.raises(MemoryError, match="Select fewer rows"):
        dask.compute(rows(3), scheduler=client)


def test_persisting_works_once_the_partitions_are_small_enough(client, rows):
    with pytest.raises(MemoryError, match="rows_per_partition="):
        sr.sum(rows(GROUPS).persist(scheduler=client)).compute(scheduler=client)
    assert sr.sum(rows(1).persist(scheduler=client)).compute(scheduler=client) == TOTAL


def test_a_result_that_fits_is_delivered(client, rows):
    assert sr.sum(rows(1).partitions[:4].compute(scheduler=client)) == 4 * GROUP * 49.5


def test_no_task_holds_the_outputs_of_all_datasets(client, tmp_path):
    pq.write_table(pa.table({"x": np.ones(100_000)}), tmp_path / "a.parquet")
    fileset = {str(k): [tmp_path / "a.parquet"] for k in range(6)}
    with get_task_stream(client) as stream:
        result = sr.run(lambda events: events.x, fileset, scheduler=client)
    assert [sr.sum(x) for x in result.outputs.values()] == [100_000] * 6
    assert 800_000 < max(task["nbytes"] for task in stream.data) < 2 * 800_000


def test_threads_are_held_to_the_machines_memory(rows, monkeypatch):
    limit = (psutil.Process().memory_info().rss + 100_000_000) / 0.8
    monkeypatch.setattr(memory, "process_memory", lambda: int(limit))
    monkeypatch.setattr(memory, "_release_unused", lambda: None)
    with pytest.raises(MemoryError, match="this process can spare"):
        rows(GROUPS).compute(scheduler="threads")

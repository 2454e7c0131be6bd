"""Large jobs have several partitions in a task, and nothing but the graph shows it."""

import collections
import itertools
import sys
from concurrent.futures import CancelledError

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.execution.dask import grouping
from serrate.execution.dask.grouping import Branch, Branches, Load
from serrate.execution.dask.job import Job
from serrate.io.parquet.file import ParquetFile

RNG = np.random.default_rng(0)
X = RNG.normal(size=(75, 4)) * 10.0 ** RNG.integers(-8, 8, (75, 1))


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    for k, row in enumerate(X):
        pq.write_table(pa.table({"x": row}), folder / f"{k:02}.parquet")
    return sorted(map(str, folder.iterdir()))


@pytest.fixture
def kinds(monkeypatch):
    """Let small jobs be grouped, and count the tasks of each kind that are made."""
    monkeypatch.setattr(grouping, "FEWEST_TASKS", 5)
    counts, tasks = collections.Counter(), Job.tasks

    def counting(job):
        graph = tasks(job)
        counts.update(key[0].split("-")[1] for key in graph if isinstance(key, tuple))
        return graph

    monkeypatch.setattr(Job, "tasks", counting)
    return counts


@pytest.mark.parametrize("count", [1, 2, 8, 9, 64, 65, 73, 600])
def test_any_groups_merge_in_the_same_tree(count):
    def merge(parts):
        return tuple(parts) if len(parts) > 1 else parts[0]

    level = list(range(count))
    while len(level) > 1:
        level = [merge(level[k : k + 8]) for k in range(0, len(level), 8)]
    for _ in range(10):
        groups = [[Branch(k, 1, k)] for k in range(count)]
        while len(groups) > 1:
            edges = sorted({0, len(groups), *RNG.integers(0, len(groups), len(groups) // 5)})
            joined = (itertools.chain(*groups[a:b]) for a, b in itertools.pairwise(edges))
            groups = [Branches.merged(each, count, merge).items for each in joined]
        assert [branch.partial for branch in groups[0]] == level


def test_groups_change_no_bit_of_a_result_and_nothing_in_the_report(paths, kinds, monkeypatch):
    def compute():
        x = sr.from_parquet(paths).x
        outputs = sr.sum(x), sr.std(x), sr.argmax(x), x[1:][x[1:] > 0], sr.provenance(x).file[9]
        values, report = sr.compute(*outputs, report=True, scheduler="sync")
        ran = [(each.stage, each.partition, each.file, each.rows) for each in report.partitions]
        return [each.to_list() if hasattr(each, "to_list") else each for each in values], ran

    grouped = compute()
    assert 0 < kinds["partitions"] < 75
    assert not kinds["partition"]
    monkeypatch.setattr(grouping, "FEWEST_TASKS", 100)
    assert grouped == compute()
    assert grouped[0][2:] == [X.argmax(), [x for x in X.ravel()[1:] if x > 0], paths[2]]


def test_partitions_stay_apart_for_whatever_takes_them_one_by_one(paths, kinds, tmp_path):
    x = sr.from_parquet(paths).x
    assert x.persist().partitions[70].compute().to_list() == X[70].tolist()
    assert sr.max(sr.map_items(np.abs, x, dtype=float)).compute() == np.abs(X).max()
    assert not kinds["partitions"]
    parts = sr.to_parquet(sr.zip({"x": x}), tmp_path).compute()
    assert kinds["partitions"]
    assert [pq.read_table(part)["x"].to_pylist() for part in parts] == X.tolist()


def test_a_run_groups_over_its_datasets_and_still_skips_and_saves_each(paths, kinds, tmp_path):
    (bad := tmp_path / "bad.parquet").write_text("not Parquet")
    fileset = {str(k): paths[k : k + 5] for k in range(0, 70, 5)}
    fileset["last"] = [paths[70], str(bad), *paths[71:]]
    options = {"checkpoint": tmp_path / "saved", "on_bad_file": "skip"}
    for reused in (0, 75):
        with pytest.warns(RuntimeWarning, match="skipped"):
            result = sr.run(lambda events: sr.max(events.x), fileset, **options)
        assert (result.merged(), result.report.reused) == (X.max(), reused)
        assert [failure.file for failure in result.report.failures] == [str(bad)]
        assert sum(result.report.rows.values()) == X.size
    assert 0 < kinds["partitions"] < 75


@pytest.mark.parametrize("least", [-np.inf, 1e99], ids=["read", "skipped"])
def test_an_interrupted_group_opens_no_further_file(paths, kinds, least, monkeypatch):
    x, opened, rows_of_part = sr.from_parquet(paths).x, [], ParquetFile.rows_of_part

    def interrupt(stored, *arguments):
        if not opened:
            monkeypatch.setattr(sys, "last_value", KeyboardInterrupt(), raising=False)
        opened.append(stored.file)
        return rows_of_part(stored, *arguments)

    monkeypatch.setattr(ParquetFile, "rows_of_part", interrupt)
    with pytest.raises(CancelledError):
        dask.compute(sr.sum(x > least), scheduler="sync")
    assert kinds["partitions"]
    assert len(opened) == 1


def test_explain_counts_the_tasks_that_there_are(paths, kinds):
    total = sr.sum(sr.from_parquet(paths).x)
    total.__dask_graph__().to_dict()
    assert f"tasks: {kinds['partitions']} for 75 partitions" in sr.explain(total)


def test_tasks_are_sized_by_the_job_and_large_partitions_stay_alone():
    def edges(seconds, most=np.inf):
        load = Load(0, np.array(seconds), most)
        return np.diff(load.edges(grouping.task_seconds([[load]])))

    assert set(edges([0.002] * 500)) == {1}
    assert 500 <= len(edges([0.002] * 5000)) <= 520
    assert set(edges([0.5] * 5000)) == {4}
    assert set(edges([20.0] * 5000)) == {1}
    assert set(edges([0.5] * 5000, most=1.2)) == {2}
    assert set(edges([1.0] * 200 + [0.002] * 5000)[:200]) == {1}

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import distributed
import pytest

import serrate as sr
from tests.batch.files import analyse, bits, corrupt, write

ROOT = Path(__file__).parents[2]
PARTS = {"rows_per_partition": 10}


@pytest.fixture
def fileset(tmp_path):
    return {name: [write(tmp_path, k, f"{name}{k}") for k in range(3)] for name in "ab"}


def undisturbed(fileset):
    return [bits(x) for x in sr.run(analyse, fileset, scheduler="sync", **PARTS).outputs.values()]


def disturbed_by(disturb):
    """The same analysis, with a call on the worker for each partition."""

    def passed_on(x):
        disturb()
        return x

    def analysis(events):
        events["x"] = sr.map_items(passed_on, events.x, dtype="float64")
        return analyse(events)

    return analysis


def wait_to_be_allowed():
    # The count is on the worker. In a file, it would be an input that changes between the runs.
    worker = distributed.get_worker()
    while worker.allowed_partitions <= 0:
        time.sleep(0.05)
    worker.allowed_partitions -= 1


def allow(partitions, dask_worker):
    dask_worker.allowed_partitions = partitions


def test_bad_files_are_skipped_or_named(cluster_client, fileset):
    os.truncate(fileset["a"][0], 200)
    os.remove(fileset["a"][2])
    corrupt(fileset["b"][1], group=2, column=0)
    with pytest.raises(sr.io.UnreadableFileError, match=r"b1\.parquet"):
        sr.run(analyse, {"b": fileset["b"]}, scheduler=cluster_client)
    with pytest.warns(RuntimeWarning, match="3 files"):
        result = sr.run(analyse, fileset, on_bad_file="skip", scheduler=cluster_client, **PARTS)
    assert result.report.rows == {"a": 40, "b": 110}
    assert [len(each["x"]) for each in result.outputs.values()] == [40, 110]


def test_a_maximum_and_a_mean_merge_as_over_all_rows(cluster_client, fileset):
    def analysis(events):
        return sr.max(events.x), sr.mean(events.x), events.x

    largest, mean, x = sr.run(analysis, fileset, scheduler=cluster_client).merged()
    assert (largest, mean) == pytest.approx((max(x.to_list()), sum(x.to_list()) / 240))


def test_the_client_opens_no_file(cluster_client, fileset, monkeypatch):
    monkeypatch.setattr("pyarrow.parquet.ParquetFile", lambda *_, **__: pytest.fail("opened"))
    assert sr.run(analyse, fileset, scheduler=cluster_client).report.rows == {"a": 120, "b": 120}


def test_a_worker_with_another_version_is_refused(cluster_client, fileset, monkeypatch):
    def set_version(version):
        sys.modules["serrate"].__version__ = version

    worker = [next(iter(cluster_client.nthreads()))]
    cluster_client.run(set_version, "0.0.other", workers=worker)
    try:
        with pytest.raises(RuntimeError, match=r"worker tcp.* has Serrate 0\.0\.other"):
            sr.run(analyse, fileset, scheduler=cluster_client)
        # As if it had joined after the run began.
        monkeypatch.setattr("serrate.batch.batch.require_on_cluster", lambda scheduler: None)
        with pytest.raises(RuntimeError, match=r"worker tcp.* has Serrate 0\.0\.other"):
            sr.run(analyse, fileset, scheduler=cluster_client, **PARTS)
    finally:
        cluster_client.run(set_version, sr.__version__, workers=worker)


def test_serrate_on_the_path_needs_no_package_metadata(cluster_client, fileset, monkeypatch):
    # The scheduler is in this process.
    monkeypatch.setattr("distributed.versions._version_cached", lambda package: None)
    assert sr.run(analyse, fileset, scheduler=cluster_client).report.rows == {"a": 120, "b": 120}


def test_a_killed_client_resumes_to_the_same_bits(cluster_client, fileset, tmp_path):
    saved = tmp_path / "saved"
    saved.mkdir()
    cluster_client.run(allow, 5)
    script = f"""
import distributed, serrate as sr
from tests.batch.test_cluster import disturbed_by, wait_to_be_allowed
with distributed.Client({cluster_client.scheduler.address!r}):
    analysis = disturbed_by(wait_to_be_allowed)
    sr.run(analysis, {fileset!r}, checkpoint={str(saved)!r}, **{PARTS!r})
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as client:
        try:
            while len(list(saved.rglob("*.partial"))) < 2 * 10:  # Two entries for each partition.
                assert client.poll() is None
                time.sleep(0.05)
        finally:
            client.kill()
    while len(cluster_client.cluster.scheduler.client_comms) > 1:
        time.sleep(0.05)
    cluster_client.run(allow, 100)
    result = sr.run(
        disturbed_by(wait_to_be_allowed),
        fileset,
        checkpoint=saved,
        scheduler=cluster_client,
        **PARTS,
    )
    assert 10 <= result.report.reused < result.report.partitions
    assert [bits(x) for x in result.outputs.values()] == undisturbed(fileset)


def test_a_killed_worker_changes_no_bit(cluster_client, fileset, tmp_path):
    def die_on_the_tenth_call():
        with open(tmp_path / "calls", "ab", buffering=0) as calls:
            calls.write(b".")
            if calls.tell() == 10:
                os.kill(os.getpid(), signal.SIGKILL)

    before = set(cluster_client.nthreads())
    result = sr.run(disturbed_by(die_on_the_tenth_call), fileset, scheduler=cluster_client, **PARTS)
    assert before - set(cluster_client.nthreads())
    assert [bits(x) for x in result.outputs.values()] == undisturbed(fileset)
    assert result.report.rows == {"a": 120, "b": 120}


def test_checkpoints_with_parameters_are_reused_on_any_worker(cluster_client, fileset, tmp_path):
    def scaled(events):
        return sr.sum(events.x * events.parameters["k"])

    datasets = {name: {"files": files, "metadata": {"k": 2.5}} for name, files in fileset.items()}
    options = {"checkpoint": tmp_path / "saved", **PARTS}
    sr.run(scaled, datasets, scheduler="sync", **options)
    saved = len(list((tmp_path / "saved").rglob("*.partial")))
    assert sr.run(scaled, datasets, scheduler=cluster_client, **options).report.reused == saved > 0

"""Reads, writes and checkpoints on real XRootD and S3 servers, over the loopback address."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.io.files import storage
from tests.oracle import partitioned

ROWS = ak.Array({"x": np.arange(9.0)})


@pytest.fixture(scope="module")
def xrootd():
    program = os.environ.get("SERRATE_TEST_XROOTD") or shutil.which("xrootd")
    if program is None:
        pytest.skip("there is no xrootd on the PATH")
    pytest.importorskip("fsspec_xrootd")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as home:
        os.chmod(home, 0o777)
        with open(f"{home}/config", "w") as config:
            config.write(
                f"all.export /data\noss.localroot {home}\nall.adminpath {home}\n"
                f"all.pidpath {home}\nxrd.port {port}\nxrd.allow host 127.0.0.1\n"
                "xrd.allow host localhost\n"
            )
        # It refuses to run as root.
        user = ["-R", "nobody"] if os.getuid() == 0 else []
        command = [program, "-c", config.name, "-I", "v4", "-l", f"{home}/log", *user]
        with subprocess.Popen(command, cwd=home) as server:
            try:
                _wait_for(port, server)
                yield f"root://127.0.0.1:{port}//data", {}
            finally:
                server.kill()


def _wait_for(port, server):
    while server.poll() is None:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise RuntimeError("the server did not start")


def s3_options(port):
    return {"key": "test", "secret": "test", "endpoint_url": f"http://127.0.0.1:{port}"}


@pytest.fixture(scope="module")
def s3():
    pytest.importorskip("s3fs")
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = s3_options(server.get_host_and_port()[1])
    storage.locate("s3://bucket", options)[0].mkdir("bucket")
    yield "s3://bucket", options
    server.stop()


@pytest.fixture(params=["xrootd", "s3"])
def place(request):
    url, options = request.getfixturevalue(request.param)
    return f"{url}/{uuid.uuid4().hex}", {"storage_options": options}


def values(paths, kind="parquet", **options):
    return getattr(sr, f"from_{kind}")(paths, **options).x.compute().to_list()


@pytest.mark.parametrize("kind", ["parquet", "json", "root"])
def test_a_folder_is_written_overwritten_and_read(place, kind):
    (url, options), write = place, getattr(sr, f"to_{kind}")
    lazy = write(partitioned(ROWS, 2, 4, 6), url, **options)
    assert lazy.compute() == lazy.compute()
    assert values(url, kind, **options) == ROWS.x.to_list()
    with pytest.raises(FileExistsError):
        write(partitioned(ROWS), url, **options)
    files = write(partitioned(ROWS[::-1], 5), url, overwrite=True, **options).compute()
    for paths in (files, url, f"{url}/*"):
        assert values(paths, kind, **options) == ROWS.x[::-1].to_list()
    assert len(storage.names_in(*storage.locate(url, options["storage_options"]))) == 2


def test_an_unfinished_write_is_refused(place):
    url, options = place
    with pytest.raises(ValueError, match="missing values"):
        sr.to_root(partitioned(ak.Array({"x": [1, None]}), 1), url, **options).compute()
    for paths in (url, f"{url}/*.root"):
        with pytest.raises(OSError, match="unfinished"):
            values(paths, "root", **options)


def test_a_run_that_writes_is_resumed(place):
    url, options = place
    files = sr.to_parquet(partitioned(ROWS, 4), f"{url}/in", **options).compute()

    def analyse(events):
        return sr.sum(events.x), sr.to_parquet(events[events.x > 6], f"{url}/out", **options)

    saved = {"checkpoint": f"{url}/saved", "checkpoint_options": options["storage_options"]}
    for reused in (0, 2):
        result = sr.run(analyse, {"a": files}, **saved, **options)
        assert (result.outputs["a"][0], result.report.reused) == (36, reused)
    assert values(f"{url}/out/", **options) == [7, 8]


def test_new_missing_and_changed_files_are_noticed(place):
    url, options = place
    sr.to_parquet(sr.Array(ROWS), f"{url}/a.parquet", **options)
    before = sr.from_parquet(f"{url}/*.parquet", **options)
    assert sr.sum(before.x).compute() == 36
    with pytest.raises(FileNotFoundError):
        values(f"{url}/b.parquet", **options)
    for name in "ab":
        sr.to_parquet(sr.Array(ROWS[:2]), f"{url}/{name}.parquet", overwrite=True, **options)
        assert values(f"{url}/{name}.parquet", **options) == [0, 1]
    with pytest.raises(OSError, match=r"a\.parquet: it has changed"):
        sr.sum(before.x).compute()


def test_threads_read_one_file_together(place):
    url, options = place
    rows = sr.Array({"x": np.arange(40_000.0), "y": np.ones(40_000)})
    files = sr.to_parquet(rows, url, row_group_size=1000, **options)
    x = sr.from_parquet(files, rows_per_partition=1000, **options).x
    assert sr.sum(x).compute(num_workers=8) == sr.sum(rows.x)


def test_the_parameters_of_a_url_go_with_every_request_and_into_no_message(xrootd):
    url, token = f"{xrootd[0]}/{uuid.uuid4().hex}", "?authz=Bearer%20a/b.c&xrd.wantprot=unix"
    files = sr.to_parquet(partitioned(ROWS, 4), url + token).compute()
    assert files == [f"{url}/serrate-0000000{k}.parquet{token}" for k in (0, 1)]
    for paths in (files, url + token, f"{url}/*.parquet{token}", url):
        assert values(paths) == ROWS.x.to_list()
    run = {"checkpoint": f"{url}-saved{token}", "fileset": {"a": files}}
    assert [sr.run(lambda x: sr.sum(x.x), **run).report.reused for _ in range(2)] == [0, 2]
    with pytest.raises(FileNotFoundError) as caught:
        values(f"{url}/absent.parquet{token}")
    assert "Bearer" not in str(caught.value)


@pytest.mark.parametrize("protocol", ["http", "s3"])
def test_a_server_that_stalls_is_an_error_and_is_not_tried_again(monkeypatch, protocol):
    pytest.importorskip("s3fs")
    monkeypatch.setattr(storage, "STALL_SECONDS", 0.5)
    monkeypatch.setattr("serrate.batch.retry.time", None)
    with socket.create_server(("127.0.0.1", 0), backlog=64) as silent:
        port = silent.getsockname()[1]
        host, options = (
            ("bucket", s3_options(port)) if protocol == "s3" else (f"127.0.0.1:{port}", {})
        )
        with pytest.raises(sr.io.UnreadableFileError, match="Timeout"):
            sr.run(lambda x: x, {"a": [f"{protocol}://{host}/a.parquet"]}, storage_options=options)

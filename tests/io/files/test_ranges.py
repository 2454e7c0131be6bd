"""How many requests, and how many bytes, reading takes from a web server."""

import gc
import io
import tarfile
import threading
import time
import weakref
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import awkward as ak
import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot
from fsspec.implementations.tar import TarFileSystem

import serrate as sr
from serrate.io.files.paths import find_files
from serrate.io.files.ranges import merged
from serrate.io.root.file import open_root

RNG = np.random.default_rng(0)
SMALL = {f"x{k}": RNG.random(8000) for k in range(6)}
COLUMNS = SMALL | {"wide": ak.unflatten(RNG.random(240_000), 30)}
GROUPS = 4


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        if not self.headers["Range"]:
            return super().send_head()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        if last - first >= self.server.most:
            return self.send_error(503)
        data = Path(self.translate_path(self.path)).read_bytes()[first : last + 1]
        self.server.sizes.append(len(data))
        self.send_response(206)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return io.BytesIO(data)

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.sizes, server.most = [], 1 << 30
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(params=["root", "parquet by pyarrow", "parquet by pages"])
def events(request, server, tmp_path):
    step, url = 8000 // GROUPS, f"http://127.0.0.1:{server.server_port}/a"
    if request.param == "root":
        with uproot.recreate(tmp_path / "a", compression=None) as file:
            tree = file.mktree("t", {k: ak.Array(x).type.content for k, x in COLUMNS.items()})
            for start in range(0, 8000, step):
                tree.extend({k: x[start : start + step] for k, x in COLUMNS.items()})
        yield sr.from_root(url)
        return
    table = pa.table(SMALL | {"wide": ak.to_arrow(COLUMNS["wide"], extensionarray=False)})
    pq.write_table(table, tmp_path / "a", row_group_size=step, use_dictionary=False)
    with dask.config.set({"serrate.compile": "always" if "pages" in request.param else "never"}):
        yield sr.from_parquet(url)


def traffic(server, events, names):
    """Return the requests and the bytes for some columns, beyond those that open the file."""
    server.sizes.clear()
    assert sr.num(events, axis=0).compute(scheduler="sync") == 8000
    opening = server.sizes.copy()
    server.sizes.clear()
    found = events[names].compute(scheduler="sync")
    assert all(found[name].to_list() == SMALL[name].tolist() for name in names)
    return len(server.sizes) - len(opening), sum(server.sizes) - sum(opening)


def test_neighbouring_columns_share_a_request_and_large_gaps_are_not_read(server, events):
    requests, size = traffic(server, events, list(SMALL))
    assert requests == GROUPS
    assert size < 1.02 * 6 * 64_000


def test_a_small_gap_is_read_to_save_a_request(server, events):
    requests, size = traffic(server, events, ["x0", "x1", "x3", "x4", "x5"])
    assert requests == GROUPS
    assert size < 1.25 * 5 * 64_000


def test_what_is_read_in_vain_is_bounded(server, events):
    requests, size = traffic(server, events, ["x0", "x2", "x4"])
    assert requests < 3 * GROUPS
    assert size < 1.27 * 3 * 64_000


def test_a_request_that_fails_among_several_names_the_file(server, events):
    server.most = 90_000
    with pytest.raises(sr.io.UnreadableFileError, match=r"cannot read http.*503"):
        events[list(SMALL)].compute(scheduler="sync")


def test_the_next_rows_are_fetched_while_a_task_computes(server, events, monkeypatch):
    monkeypatch.setattr("serrate.io.stored.CHUNK_ROWS", 8000 // GROUPS)
    requests = []

    def wait_for_next(values):
        wanted = min(len(requests) + 2, GROUPS)
        for _ in range(2000):
            if (count := sum(16_000 <= size < 17_000 for size in server.sizes)) >= wanted:
                break
            time.sleep(0.005)
        requests.append(count >= wanted)
        return values

    found = sr.map_items(wait_for_next, events.x0, dtype=float).compute(scheduler="sync")
    assert found.to_list() == SMALL["x0"].tolist()
    assert requests == [True] * GROUPS
    assert sum(16_000 <= size < 17_000 for size in server.sizes) == GROUPS


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_a_tar_archive_is_read_by_one_thread_at_a_time(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.stored.CHUNK_ROWS", 1000)
    pq.write_table(pa.table(SMALL), tmp_path / "a", row_group_size=1000)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "a", "a")
    reading, at_once, threads, cat_file = [], [], set(), TarFileSystem.cat_file

    def slowly(*arguments, **options):
        reading.append(None)
        at_once.append(len(reading))
        threads.add(threading.current_thread().name)
        time.sleep(0.005)
        try:
            return cat_file(*arguments, **options)
        finally:
            reading.pop()

    monkeypatch.setattr(TarFileSystem, "cat_file", slowly)
    events = sr.from_parquet(f"tar://a::{tmp_path / 'a.tar'}", rows_per_partition=2000)
    assert events.x0.compute(scheduler=scheduler, num_workers=4).to_list() == SMALL["x0"].tolist()
    assert max(at_once) == 1
    assert "serrate-fetch" not in threads


def test_the_smallest_gaps_are_bridged_first():
    spans = [(40, 50), (0, 10), (5, 8), (10, 20), (23, 30), (51, 60)]
    assert merged(spans, 0) == [(0, 20), (23, 30), (40, 50), (51, 60)]
    assert merged(spans, 3) == [(0, 20), (23, 30), (40, 60)]
    assert merged(spans, 14) == [(0, 60)]
    assert merged([], 10) == []


def test_a_file_from_a_server_without_ranges_is_not_kept(server, tmp_path, monkeypatch):
    monkeypatch.setattr(Handler, "send_head", SimpleHTTPRequestHandler.send_head)
    with uproot.recreate(tmp_path / "a") as file:
        file.mktree("t", {"x0": "float64"}).extend({"x0": SMALL["x0"]})
    url = f"http://127.0.0.1:{server.server_port}/a"
    assert sr.from_root(url).x0.compute(scheduler="sync").to_list() == SMALL["x0"].tolist()
    [file] = find_files([(url, None)], (), None)
    tree = weakref.ref(open_root(file))
    gc.collect()
    assert tree() is None

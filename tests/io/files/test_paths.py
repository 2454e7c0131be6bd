import gzip
import io
import pickle
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from serrate.io.errors import UnreadableFileError
from tests.io.sources import chunks_of, rows_of, source_of


@pytest.fixture(params=["parquet", "root"])
def suffix(request):
    return request.param


@pytest.fixture
def write(tmp_path, suffix):
    def write(name, *values):
        path, columns = tmp_path / f"{name}.{suffix}", {"x": np.array(values, np.int64)}
        path.parent.mkdir(exist_ok=True)
        if suffix == "parquet":
            pq.write_table(pa.table(columns), path)
        else:
            with uproot.recreate(path) as file:
                file.mktree("Events", {"x": np.int64}).extend(columns)
        return path

    return write


def values(paths, **options):
    return [row["x"] for row in rows_of(source_of(paths, **options))]


def test_lists_keep_their_order_and_globs_are_sorted(write, tmp_path, suffix):
    last, _, _ = write("c", 3), write("b2", 2), write("b1", 1)
    assert values([last, tmp_path / f"b*.{suffix}", write("empty"), write("[x]", 4)]) == [
        3,
        1,
        2,
        4,
    ]


@pytest.mark.parametrize("suffix", ["parquet"])
def test_a_folder_gives_its_data_files(write, tmp_path):
    write("b/part", 2), write("a", 1), write("_temporary/part", 3)
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "notes.txt").touch()
    assert values(tmp_path) == [1, 2]


def test_a_relative_path_survives_a_change_of_folder(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = source_of(write("a", 1).name)
    monkeypatch.chdir(tmp_path.parent)
    assert rows_of(source) == [{"x": 1}]


def test_a_rewritten_file_has_a_new_token_and_new_rows(write):
    paths = [write("a", 1), write("b", 2)]
    token = source_of(paths).token
    assert (values(paths), source_of(paths).token) == ([1, 2], token)
    write("b", 3, 4)
    assert values(paths) == [1, 3, 4]
    assert source_of(paths).token != token


def test_missing_files_are_named(write, tmp_path, suffix):
    with pytest.raises(FileNotFoundError, match=r"x\*\.\w+: no file matches"):
        source_of(tmp_path / f"x*.{suffix}")
    source = source_of([write("a", 1), tmp_path / f"gone.{suffix}"])
    with pytest.raises(FileNotFoundError, match="gone") as caught:
        chunks_of(source)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, UnreadableFileError)
    assert (copy.file, str(copy)) == (str(tmp_path / f"gone.{suffix}"), str(caught.value))


@pytest.mark.parametrize("kept", [0, 0.1, 0.9])
def test_truncated_files_are_named(write, kept):
    path = write("cut", *range(100))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(UnreadableFileError, match=r"cannot read .*cut\.") as caught:
        source_of(path)
    assert not isinstance(caught.value, FileNotFoundError)


@pytest.mark.parametrize("rows", [0, -1, 2.5, True, "many"])
def test_rows_per_partition_must_be_a_positive_integer(write, rows):
    with pytest.raises(ValueError, match="positive integer"):
        source_of(write("a", 1), rows_per_partition=rows)


def test_globs_work_on_other_file_systems(write, tmp_path, suffix):
    memory, folder = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    for value in (2, 1):
        memory.pipe(f"{folder}/{value}.{suffix}", write("a", value).read_bytes())
    assert values(f"{folder}/*.{suffix}") == [1, 2]
    memory.pipe(f"{folder}/1.{suffix}", write("a", 5, 6).read_bytes())
    assert values(f"{folder}/*.{suffix}") == [5, 6, 2]
    memory.rm(folder, recursive=True)


class Handler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.asked.add(self.path)
        if self.headers["X-Pass"] != "open":
            return self.send_error(503)
        if not (self.server.has_ranges and self.headers["Range"]):
            return super().send_head()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        data = Path(self.translate_path(self.path)).read_bytes()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return io.BytesIO(data)

    def log_message(self, *args):
        pass


@pytest.mark.parametrize("has_ranges", [True, False])
def test_json_is_read_from_a_web_server(tmp_path, has_ranges):
    (tmp_path / "a.jsonl").write_text("1\n2\n")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b"3"))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.asked, server.has_ranges = set(), has_ranges
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{x}" for x in ("a.jsonl", "b.jsonl.gz")]
        try:
            array = sr.from_json(urls, storage_options={"headers": {"X-Pass": "open"}})
            assert array.compute().to_list() == [1, 2, 3]
        finally:
            server.shutdown()


@pytest.mark.parametrize("has_ranges", [True, False])
def test_files_are_read_from_a_web_server(write, tmp_path, suffix, has_ranges):
    names = [write("a", 1).name, write("b", 2, 3).name]
    options = {"storage_options": {"headers": {"X-Pass": "open"}}}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        server.asked, server.has_ranges = set(), has_ranges
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        try:
            source = source_of([f"{root}/{name}" for name in names], **options)
            assert server.asked == {f"/{name}" for name in names}
            assert [row["x"] for row in rows_of(source)] == [1, 2, 3]
            with pytest.raises(FileNotFoundError, match="gone"):
                source_of(f"{root}/gone.{suffix}", **options)
            with pytest.raises(UnreadableFileError, match="503") as caught:
                source_of(f"{root}/a.{suffix}")
            assert not isinstance(caught.value, FileNotFoundError)
        finally:
            server.shutdown()

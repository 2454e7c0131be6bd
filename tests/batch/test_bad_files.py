import io
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot

import serrate as sr
from serrate.batch import retry
from tests.batch.files import analyse, bits, corrupt, values, write


def skipping(analysis, paths, **options):
    with pytest.warns(RuntimeWarning, match="skipped all or part"):
        return sr.run(analysis, {"a": paths}, on_bad_file="skip", scheduler="sync", **options)


DAMAGE = {
    "missing": os.remove,
    "truncated": lambda path: os.truncate(path, 300),
    "no bytes": lambda path: os.truncate(path, 0),
}


@pytest.mark.parametrize("position", [0, 1])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_stops_the_run_or_is_in_no_output(tmp_path, damage, position):
    paths = [write(tmp_path, k) for k in range(3)]
    bad = paths[position]
    DAMAGE[damage](bad)
    with pytest.raises(sr.io.UnreadableFileError, match=os.path.basename(bad)):
        sr.run(analyse, {"a": paths}, scheduler="sync")
    result = skipping(analyse, paths, rows_per_partition=20, checkpoint=tmp_path / "saved")
    paths.remove(bad)
    (expected,) = sr.compute(analyse(sr.from_parquet(paths, rows_per_partition=20)))
    assert bits(result.outputs["a"]) == bits(expected)
    assert result.report.rows == {"a": 80}
    assert [(x.dataset, x.file, x.start) for x in result.report.failures] == [("a", bad, None)]


def test_a_partition_that_fails_halfway_adds_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.stored.CHUNK_ROWS", 10)
    path = write(tmp_path, 0)
    corrupt(path, group=3, column=0)

    def analysis(events):
        return events.x, sr.sum(sr.map_partitions(lambda x: 1, events.x, type="int64"))

    result = skipping(analyse, [path], rows_per_partition=20)
    assert result.outputs["a"]["x"].to_list() == values(0)[:20].tolist()
    assert [(x.start, x.stop) for x in result.report.failures] == [(20, 40)]
    assert skipping(analysis, [path], rows_per_partition=20).outputs["a"][1] == 1


def test_a_partition_that_fails_in_a_later_stage_is_taken_out_of_the_earlier(tmp_path):
    paths = [write(tmp_path, k) for k in range(2)]
    corrupt(paths[1], group=0, column=1)
    result = skipping(lambda events: events.y - sr.sum(events.x), paths)
    assert result.outputs["a"].to_list() == pytest.approx(values(0) ** 2 - values(0).sum())
    assert result.report.rows == {"a": 40}


def test_datasets_with_no_readable_row(tmp_path):
    empty, damaged = write(tmp_path, 0), write(tmp_path, 1)
    pq.write_table(pq.read_table(empty)[:0], empty)
    corrupt(damaged, group=0, column=0)
    fileset = {"empty": [empty], "damaged": [damaged], "gone": [str(tmp_path / "no.parquet")]}
    with pytest.warns(RuntimeWarning):
        result = sr.run(analyse, fileset, on_bad_file="skip", scheduler="sync")
    assert result.report.rows == dict.fromkeys(fileset, 0)
    assert [failure.dataset for failure in result.report.failures] == ["damaged", "gone"]
    assert result.outputs["gone"] is None
    assert result.outputs["damaged"]["max"] is result.outputs["empty"]["max"] is None
    assert result.merged()["h"].sum(flow=True).value == 0


def test_root_files_that_are_cut_short_or_lack_the_tree_are_skipped(tmp_path):
    paths = [tmp_path / f"{k}.root" for k in range(4)]
    for k, path in enumerate(paths):
        with uproot.recreate(path) as file:
            if k in (1, 2):
                file.mktree("Events", {"x": "float64"}).extend({"x": np.ones(5)})
    os.truncate(paths[2], 2000)
    result = skipping(lambda events: sr.sum(events.x), paths)
    assert result.outputs == {"a": 5}
    assert [x.file for x in result.report.failures] == [str(paths[k]) for k in (0, 2, 3)]


def test_errors_of_the_user_or_the_data_are_never_skipped(tmp_path):
    fileset = {"a": [write(tmp_path, 0, lists=[[1]] * 40)]}

    def reads_a_missing_file(x):
        return sr.from_parquet(tmp_path / "table.parquet")

    def analysis(events):
        return sr.map_items(reads_a_missing_file, events.x, dtype="float64")

    with pytest.raises(FileNotFoundError, match=r"table\.parquet"):
        sr.run(analysis, fileset, on_bad_file="skip", scheduler="sync")
    with pytest.raises(IndexError):
        sr.run(lambda events: events.lists[:, 1], fileset, on_bad_file="skip", scheduler="sync")


class Flaky(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.requests += 1
        if self.server.fails(self.server.requests, self.path):
            return self.send_error(503)
        if not self.headers["Range"]:
            return super().send_head()
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        data = Path(self.translate_path(self.path)).read_bytes()[first : last + 1]
        self.send_response(206)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return io.BytesIO(data)

    def log_message(self, *args):
        pass


def test_a_server_that_sometimes_fails_is_asked_again(tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr(retry, "time", type("Clock", (), {"sleep": waits.append}))
    paths = [write(tmp_path, k) for k in range(3)]
    (expected,) = sr.compute(analyse(sr.from_parquet(paths)))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Flaky, directory=tmp_path)) as server:
        server.requests, server.fails = 0, lambda count, path: count % 11 in (1, 2)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{k}.parquet" for k in range(3)]
        try:
            result = sr.run(analyse, {"a": urls}, scheduler="sync")
            assert bits(result.outputs["a"]) == bits(expected)
            assert len(waits) > 1

            waits.clear()
            server.fails = lambda count, path: path == "/1.parquet"
            for reused in (0, 2):
                result = skipping(analyse, urls, checkpoint=tmp_path / "saved")
                assert (result.report.rows, result.report.reused) == ({"a": 80}, reused)
            assert "503" in result.report.failures[0].reason
            assert (
                len(waits) == 2 * 3 * 3
            )  # Each of two runs asks for the version, looks and reads.
            assert waits[0] <= waits[1] <= waits[2]
        finally:
            server.shutdown()

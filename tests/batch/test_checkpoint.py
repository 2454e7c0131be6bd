import functools
import os
import threading
import uuid
from pathlib import Path

import numpy as np
import pytest

import serrate as sr
from serrate.batch.checkpoint.hashing import UnhashableError, digest
from serrate.batch.checkpoint.store import decode, encode
from tests.batch.files import analyse, bits, values, write


@pytest.fixture
def run(tmp_path):
    files = [write(tmp_path, k) for k in range(3)]

    def run(analysis, metadata=None, **options):
        fileset = {"a": {"files": files, "metadata": metadata}}
        options = {"checkpoint": tmp_path / "saved", "scheduler": "sync"} | options
        result = sr.run(analysis, fileset, **options)
        return result.outputs["a"], result.report.reused

    return run


def test_only_torn_and_missing_entries_are_computed_again(run, tmp_path):
    first, reused = run(analyse, rows_per_partition=20)
    gone, cut, flipped, *whole = (tmp_path / "saved").rglob("*.partial")
    assert (reused, len(whole)) == (0, 3)
    gone.unlink()
    os.truncate(cut, 100)
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"\x7f")
    for expected in (3, 6):
        again, reused = run(analyse, rows_per_partition=20)
        assert (bits(again), reused) == (bits(first), expected)


def test_any_fsspec_folder_will_do(run):
    url = f"memory://{uuid.uuid4().hex}"
    assert [run(analyse, checkpoint=url)[1] for _ in range(2)] == [0, 3]


def test_the_key_covers_the_program_and_its_parameters_but_not_its_lines(run):
    assert run(lambda events: sr.sum(events.x * 2))[1] == 0
    assert run(lambda rows: sr.sum(rows["x"] * 2))[1] == 3
    assert run(lambda events: sr.sum(events.x * 3))[1] == 0

    def scaled(events):
        return sr.sum(events.x * events.parameters["k"])

    assert [run(scaled, {"k": k, "other": n})[1] for n, k in enumerate([1, 2, 1])] == [0, 0, 3]
    assert [run(lambda e: sr.sum(e.z), defaults={"z": z}) for z in (1, 2)] == [(120, 0), (240, 0)]


def test_a_changed_file_is_read_again_and_so_is_all_that_depends_on_it(run, tmp_path):
    def centred(events):
        return events.x - sr.sum(events.x)

    assert [run(centred)[1] for _ in range(2)] == [0, 6]
    write(tmp_path, 7, name="1")
    outputs, reused = run(centred)
    every = np.concatenate([values(k) for k in (0, 7, 2)])
    assert (outputs.to_list(), reused) == (pytest.approx(every - every.sum()), 2)


SOURCE = """
import numpy as np
TABLE = np.array([1.0, 2.0])
class Model:
    def shift(self): return 10
def helper(x): return x * TABLE[1] + Model().shift()
def make(k):
    def function(x, power=1): return helper(x) ** power + k + 0.5
    return function
function = make(3)
"""


def compiled(source):
    scope = {"__name__": "notebook"}
    exec(source, scope)
    function = scope["function"]
    return lambda events: sr.sum(sr.map_items(function, events.x, dtype="float64"))


def test_the_key_covers_all_that_a_function_can_reach(run):
    seen = [run(compiled(SOURCE))[0]]
    assert run(compiled("\n\n# moved\nunused = 1" + SOURCE)) == (seen[0], 3)
    for edit in [("2.0", "4.0"), ("10", "11"), ("(3)", "(5)"), ("=1", "=2"), ("+ 0.5", "- 0.5")]:
        total, reused = run(compiled(SOURCE.replace(*edit)))
        assert (reused, total in seen) == (0, False)


def test_a_function_that_cannot_be_hashed_is_never_reused(run):
    def analysis(events):
        lock = threading.Lock()
        return sr.sum(sr.map_items(lambda x: lock and x, events.x, dtype="float64"))

    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="cannot be hashed"):
            assert run(analysis)[1] == 0


def test_digests_see_through_wrappers_and_refuse_what_they_cannot():
    wrappers = [functools.cache, np.vectorize, functools.partial]
    for wrap in wrappers:
        assert digest(wrap(lambda x: x + 1)) == digest(wrap(lambda x: x + 1))
        assert digest(wrap(lambda x: x + 1)) != digest(wrap(lambda x: x + 2))
    assert len({digest(x) for x in (1, 1.0, True, "1", b"1", [1], (1,), np.int64(1))}) == 8
    for hidden in (lambda x: eval(x), np.frompyfunc(abs, 1, 1)):
        with pytest.raises(UnhashableError):
            digest(hidden)


def test_an_entry_in_format_1_still_opens():
    data = Path(__file__).with_name("format-1.partial").read_bytes()
    partial = decode(data, "sample")
    assert [(x.dtype, x.tolist()) for x in partial.sums] == [("f8", [0.5, -2.0]), ("i8", [7])]
    assert [x.tolist() for x in partial.folds[0][0]] == [[True, False], [1.5], []]
    assert partial.counts.tolist() == [[3, 4]]
    assert encode(partial, "sample") == data
    with pytest.raises(ValueError, match="another key"):
        decode(data, "other")

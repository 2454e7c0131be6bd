import bz2
import gzip
import json
import lzma
import math

import awkward as ak
import fsspec
import pytest

import serrate as sr
from tests.oracle import assert_same

ROWS = [
    {"n": 1, "jets": [{"pt": 1.5, "tag": "é\u2028b"}, {"pt": 2, "tag": None}], "met": {"x": 1}},
    {"n": 2, "jets": [], "met": None, "mixed": [1, "a", [True]]},
    {"n": -(2**63), "jets": [{"pt": 3.0}], "met": {"x": 2**63 - 1}, "mixed": None},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def write(tmp_path):
    def write(text, name="a.jsonl"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("serrate.io.json.lines.BLOCK_BYTES", 16)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", LINES),
        ("a.json", LINES.rstrip()),
        ("a.json", "\ufeff\r\n" + LINES.replace("\n", "\r\n \r\n")),
        ("a.json", json.dumps(ROWS)),
        ("a.json", "\ufeff" + json.dumps(ROWS, indent=2).replace("\n", "\r\n") + "\n\n"),
        ("a.jsonl.gz", gzip.compress(LINES.encode())),
        ("a.json.gz", gzip.compress(json.dumps(ROWS).encode())),
        ("a.ndjson.bz2", bz2.compress(LINES.encode())),
        ("a.json.xz", lzma.compress(LINES.encode())),
    ],
    ids=range(9),
)
def test_every_form_reads_as_in_awkward(write, name, text):
    assert_same(sr.from_json(write(text, name).parent).compute(), ak.from_iter(ROWS))


def test_a_document_that_is_not_an_array_is_one_row(write):
    path = write(json.dumps(ROWS[0], indent=1), "a.json")
    assert sr.from_json([path, path]).n.compute().to_list() == [1, 1]


def test_empty_files_are_ordinary(write):
    paths = [write("", "a.json"), write("\n", "b.json"), write(LINES, "c.json")]
    assert sr.from_json(paths).n.compute().to_list() == [row["n"] for row in ROWS]
    assert sr.from_json(write("[ ]", "d.json"), type="int8").compute().to_list() == []


def test_a_type_chooses_fields_and_widths(write):
    type = "{p: option[2 * float32], t: (uint64, string), when: datetime64[s]}"
    rows = [
        {"p": [1, 2], "t": [2**64 - 1, "a"], "when": "2020-01-02", "other": 1},
        {"t": [0, ""], "when": "2020-01-02T03:04:05"},
    ]
    array = sr.from_json(write(json.dumps(rows), "a.json"), type=type).compute()
    assert str(array.type) == f"2 * {type}"
    assert array.p.to_list() == [[1, 2], None]
    assert array.t.to_list() == [(2**64 - 1, "a"), (0, "")]
    assert str(array.when[1]) == "2020-01-02T03:04:05"


@pytest.mark.parametrize("folder", ["{}", "memory://{}"])
def test_large_files_are_split_between_lines(tmp_path, small_blocks, folder):
    rows = [[k] * (k % 17) for k in range(1, 200)]
    url = folder.format(tmp_path) + "/a.jsonl"
    with fsspec.open(url, "w") as file:
        file.write("\n\n".join(map(json.dumps, rows)) + "\n" * 100)
    result, report = sr.compute(sr.from_json(url, rows_per_partition=100), report=True)
    assert result[0].to_list() == rows
    assert sum(partition.rows > 0 for partition in report.partitions) > 3


@pytest.mark.parametrize(
    ("later", "fault"),
    [
        ('{"x": 1.5, "y": [0.5]}', "column 'x' has 1.5, which does not fit int64"),
        ('{"x": true, "y": []}', "column 'x' has True"),
        ('{"x": "1", "y": []}', "column 'x' has '1'"),
        ('{"x": 1, "y": [1, null]}', "column 'y' has null"),
        ('{"x": 9223372036854775808, "y": []}', "column 'x' has 9223372036854775808"),
        ('{"x": NaN, "y": []}', "column 'x' has nan"),
        ('{"x": 1, "y": [1e999]}', "column 'y' has inf"),
        ('{"y": []}', "column 'x' is absent"),
        ("[]", r"the row has \[\]"),
    ],
)
def test_later_data_that_does_not_fit_is_named(write, small_blocks, later, fault):
    path = write('{"x": 1, "y": [0.5]}\n' * 9 + f"\n{later}\n")
    with pytest.raises(ValueError, match=rf"{fault}.*\n  in .*a.jsonl, line 11\n.*type="):
        sr.from_json(path, type="{x: int64, y: var * float64}", rows_per_partition=3).compute()


def test_an_integer_among_floats_is_not_rounded_unless_floats_are_asked_for(write):
    path = write('{"y": 0.5}\n{"y": 9007199254740993}\n')
    with pytest.raises(ValueError, match=r"column 'y' has 9007199254740993.*\n.*line 2\n.*type="):
        sr.from_json(path).compute()
    assert sr.from_json(path, type="{y: float64}").y.compute().to_list() == [0.5, 2.0**53]


def test_the_line_is_right_within_a_block_and_in_a_document(write):
    rows = [{"x": [1, 2]}, {"x": None}, {"x": []}, {"x": [3, "4"]}]
    path = write("[\n" + ",\n".join(map(json.dumps, rows)) + "]", "a.json")
    with pytest.raises(ValueError, match="line 5"):
        sr.from_json(path, type="{x: option[var * int8]}").compute()


@pytest.mark.parametrize("end", ["\n", "\r\n", " \n\n"])
def test_two_objects_on_a_line_do_not_make_up_for_one_on_two(write, end):
    path = write(end.join(['{"x": {"y": 1}}{"x": {"y": 2}}', '{"x":', '{"y": 3}}', ""]))
    for options in ({}, {"type": "{x: {y: int64}}"}):
        with pytest.raises(sr.io.UnreadableFileError, match="line 1"):
            sr.from_json(path, **options).compute()


@pytest.mark.parametrize("items", ["3, 4", "null", '"a"', "[]", '{"pt": 1}'])
def test_lists_of_unknown_type_may_have_no_items(write, items):
    events = sr.from_json(write(f'{{"x": []}}\n{{"x": [{items}]}}'), type="{x: var * unknown}")
    for lazy in (events, sr.sum(events.x)):
        with pytest.raises(ValueError, match=r"does not fit unknown\n.*line 2"):
            lazy.compute()


def test_a_document_among_lines_is_not_taken_for_one_row(write):
    paths = [write('{"x": 1}\n{"x": 2}', "a.json"), write('[{"x": 3}, {"x": 4}]', "b.json")]
    for order in (paths, paths[::-1]):
        with pytest.raises((ValueError, OSError), match="line_delimited="):
            sr.num(sr.from_json(order), axis=0).compute()
    assert len(sr.from_json(paths, line_delimited=True).compute()) == 3


def test_one_line_among_files_of_arrays_is_one_row(write):
    paths = [write("[1]\n[2]", "a.json"), write("[3, 4]", "b.json")]
    assert sr.from_json(paths).compute().to_list() == [[1], [2], [3, 4]]


def test_a_folder_of_joined_files_and_capital_suffixes(tmp_path):
    (tmp_path / "a.jsonl").write_bytes('{"x": 1}\n'.encode("utf-8-sig") * 2)
    (tmp_path / "b.JSONL").write_text('{"x": 2}')
    assert sr.from_json(tmp_path).x.compute().to_list() == [1, 1, 2]


def test_fields_that_are_not_needed_may_be_anything(write):
    paths = [write('{"x": 1, "y": 2}'), write('{"x": 3, "y": "a", "z": 1}', "b.jsonl")]
    assert sr.from_json(paths).x.compute().to_list() == [1, 3]


def test_defaults_fill_each_row_that_needs_them(write):
    paths = [write('{"x": 1}'), write('{"HLT": {"B": true}}\n{"x": 2}', "b.jsonl")]
    events = sr.from_json(paths, defaults={"x": -1, "HLT.B": False}).compute()
    assert events.x.to_list() == [1, -1, 2]
    assert events.HLT.B.to_list() == [False, True, False]


def test_nan_and_infinity_are_floats(write):
    nan, infinity = sr.from_json(write("NaN\n-Infinity\n")).compute().to_list()
    assert math.isnan(nan)
    assert infinity == -math.inf


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"x": 1}\n{"x": 1, "y": 1, "x": 2}', "line 2: an object has the key 'x' twice"),
        ('{"x": 1}\n\n{"x": ', "line 3, column 7"),
        ('[\n{"x": 1},\n]', "line 3, column 1"),
        ('[\n{"x": 1}', "line 2, column 9"),
        ("[\n1]\n2", "line 3, column 1: Extra data"),
        (b'1\n"\xe9"', "line 2 is not UTF-8"),
    ],
)
def test_text_that_is_not_json_is_an_unreadable_file(write, text, fault):
    with pytest.raises(sr.io.UnreadableFileError, match=f"a.json: {fault}"):
        sr.from_json(write(text, "a.json"))


@pytest.mark.parametrize("depth", [65, 100_000])
def test_deep_nesting_is_refused_at_once(write, depth):
    with pytest.raises(ValueError, match=r"more than 64 levels deep\n  in .*, line 2"):
        sr.from_json(write("[]\n" + "[" * depth + "]" * depth))

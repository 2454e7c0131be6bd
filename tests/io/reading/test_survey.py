"""One type is found for all of a source's files, and a file that does not fit it is named."""

import datetime
import gzip
import json

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.io.formats import JSON, PARQUET
from serrate.layouts.types import RecordType

MANY = PARQUET.most_files + 1


@pytest.fixture
def write(tmp_path):
    def write(*tables):
        paths = [tmp_path / f"{k:03}.parquet" for k in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            pq.write_table(pa.table(table), path)
        return paths

    return write


@pytest.fixture
def with_one_unseen(write, monkeypatch):
    """Write files of which all are usual, but for one that the default look passes over."""
    monkeypatch.setattr("serrate.io.parquet.from_parquet.PARQUET", PARQUET._replace(most_files=2))
    return lambda usual, odd: write(usual, odd, usual)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("first", "second", "type", "values"),
    [
        (np.int8([-1]), np.uint8([255]), "?int16", [-1, 255]),
        (np.int32([2**24 + 1]), np.float32([0.5]), "?float64", [2**24 + 1, 0.5]),
        (np.int64([-1]), np.uint64([2**62]), "?int64", [-1, 2**62]),
        (np.array([1], "M8[ms]"), np.array([1], "M8[ns]"), "?datetime64[ns]", [10**6, 1]),
        ([None], ["a"], "?string", [None, "a"]),
        ([[]], [[3, 4]], "option[var * ?int64]", [[], [3, 4]]),
        (pa.array([[1]], pa.list_(pa.int8(), 1)), [[1, 2]], "option[var * ?int64]", [[1], [1, 2]]),
    ],
)
def test_types_are_unified_in_any_order(write, step, first, second, type, values):
    x = sr.from_parquet(write({"x": first}, {"x": second})[::step]).x.compute()
    assert (str(x.type.content), x.to_list()[::step]) == (type, values)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0.5], [2**53 + 1]),
        (np.int64([-1]), np.uint64([2**63])),
        (np.array([1], "M8[ns]"), [datetime.datetime(9999, 1, 1)]),
    ],
)
def test_a_cast_that_would_change_a_value_is_an_error(write, first, second):
    with pytest.raises(ValueError, match=r"column 'x' of .*001.parquet has the value .* exactly"):
        sr.from_parquet(write({"x": first}, {"x": second})).compute()


def test_a_mask_is_never_made_a_number(write):
    events = sr.from_parquet(write({"x": [1], "y": [1]}, {"x": [True], "y": [2]}))
    with pytest.raises(ValueError, match=r"column 'x' of .*001.parquet is \?bool"):
        events.x.compute()
    assert events.y.compute().to_list() == [1, 2]


def test_a_column_of_some_files_is_an_option_except_under_a_schema(write):
    paths = write({"HLT_A": [True]}, {"HLT_A": [False], "HLT_B": [True]})
    assert sr.from_parquet(paths).HLT_B.compute().to_list() == [None, True]
    events = sr.from_parquet(paths, schema="nanoaod")
    for lazy in (events.HLT.A | events.HLT.B, events):
        with pytest.raises(ValueError, match=r"'HLT_B' of .*000.parquet is absent\n.*defaults="):
            lazy.compute()
    events = sr.from_parquet(paths, schema="nanoaod", defaults={"HLT.B": False})
    assert (events.HLT.A | events.HLT.B).compute().to_list() == [True, True]


def test_the_default_look_has_a_limit_and_the_workers_have_none(write, cluster_client):
    paths = write(*({"x": [0.5 if k == 1 else 1]} for k in range(MANY)))
    assert sr.sum(sr.from_parquet(paths[:-1]).x).compute() == MANY - 1.5
    with pytest.raises(ValueError, match=r"column 'x' of .*001.parquet .*\n.*scan=\"all\""):
        sr.sum(sr.from_parquet(paths).x).compute()
    for options in ({"scan": "all"}, {"type": "{x: float32}"}):
        assert sr.sum(sr.from_parquet(paths, **options).x).compute() == MANY - 0.5
        result = sr.run(lambda x: sr.sum(x.x), {"a": paths}, scheduler=cluster_client, **options)
        assert result.outputs["a"] == MANY - 0.5


@pytest.mark.parametrize("usual", [[None, None], [[], []], [[None], [None]]])
def test_no_operation_sees_made_up_values_where_the_type_is_unknown(with_one_unseen, usual):
    paths = with_one_unseen({"x": usual, "n": [1, 2]}, {"x": [[3, 4], [5]], "n": [3, 4]})
    events = sr.from_parquet(paths)
    x = events.x
    for lazy in (sr.fill_none(x, 0), sr.sum(x), sr.count(x), sr.mask(x, x > 0), sr.sum(events.n)):
        with pytest.raises(ValueError, match=r"'x' of .*001.parquet has values .*\n.*scan="):
            lazy.compute()
    assert sr.sum(sr.from_parquet(paths, scan="all").x).compute() == 12
    assert sr.sum(sr.from_parquet(paths, columns="n").n).compute() == 13


def test_a_column_that_never_has_values_is_no_obstacle(with_one_unseen):
    nulls = pa.array([None], pa.int64())
    events = sr.from_parquet(with_one_unseen({"x": [None], "n": [1]}, {"x": nulls, "n": [2]}))
    assert sr.sum(events.n).compute() == 4
    assert events.compute().to_list() == [{"x": None, "n": n} for n in (1, 2, 1)]


def test_a_skim_refuses_to_lose_a_column_of_a_file_that_was_not_looked_at(
    with_one_unseen, tmp_path
):
    paths = with_one_unseen({"x": [1]}, {"x": [2], "y": [5]})
    assert sr.sum(sr.from_parquet(paths).x).compute() == 4
    with pytest.raises(ValueError, match=r"'y' of .*001.parquet .* would be lost\n.*scan="):
        sr.to_parquet(sr.from_parquet(paths), tmp_path / "lossy").compute()
    out = sr.to_parquet(sr.from_parquet(paths, scan="all"), tmp_path / "out").compute()
    assert sr.from_parquet(out).y.compute().to_list() == [None, 5, None]


def test_json_past_the_limit_is_sampled_and_then_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.json.from_json.JSON", JSON._replace(most_bytes=1000))
    monkeypatch.setattr("serrate.io.reading.survey._SPREAD_BYTES", 1000)
    rows = [{"jets": [{"pt": k}], "n": k} for k in range(30_000)]
    rows[15_000] = {"jets": [{"pt": 1, "eta": 2}], "n": 0.5}
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    sampled = sr.from_json(tmp_path / "a.jsonl")
    assert sr.count(sampled.jets.pt).compute() == len(rows)
    for lazy in (sampled.n, sampled.jets):
        with pytest.raises(ValueError, match=r"line 15001\n.*scan=\"all\""):
            lazy.compute()
    (tmp_path / "b.jsonl").write_text(
        '{"x": null}\n' * 30_000 + '{"x": 1}\n' + '{"x": null}\n' * 30_000
    )
    with pytest.raises(ValueError, match=r"line 30001\n.*scan="):
        sr.fill_none(sr.from_json(tmp_path / "b.jsonl").x, 0).compute()
    assert (
        sr.from_json(tmp_path / "a.jsonl", scan="all").compute()[15_000].to_list() == rows[15_000]
    )


def test_partitions_follow_each_files_own_size(tmp_path):
    for name, rows in (("a", 10), ("b", 1000)):
        pq.write_table(
            pa.table({"x": range(rows)}), tmp_path / f"{name}.parquet", row_group_size=10
        )
    assert sr.from_parquet(tmp_path, rows_per_partition=100).npartitions == 1 + 10


def test_a_file_counts_once_unless_it_is_listed_twice(write, tmp_path):
    (path,) = write({"x": [1]})
    (tmp_path / "link.parquet").symlink_to(path)
    for paths, total in (([tmp_path / "0*", tmp_path / "*0.parquet"], 1), (tmp_path, 1)):
        assert sr.sum(sr.from_parquet(paths).x).compute() == total
    assert sr.sum(sr.from_parquet([path, tmp_path / "link.parquet"]).x).compute() == 1
    assert sr.sum(sr.from_parquet([path, path]).x).compute() == 2


def test_a_default_that_differs_from_a_column_only_in_case_is_refused(write):
    paths = write({"HLT_IsoMu24": [True]})
    with pytest.raises(ValueError, match="HLT_IsoMu24"):
        sr.from_parquet(paths, defaults={"HLT_isoMu24": False})
    assert sr.from_parquet(paths, defaults={"HLT_Mu9": False}).HLT_Mu9.compute().to_list() == [
        False
    ]


@pytest.mark.parametrize("format", ["parquet", "jsonl"])
@pytest.mark.parametrize(
    ("values", "defaults", "filled"),
    [
        ([{"a": 1, "b": 2}], {"j.b": 7}, None),
        ([[{"a": 1, "b": 2}]], {"j.b": 7}, None),
        ([{"a": 1, "b": 2}, {"a": None, "b": 2}], {"j.b": 7}, {"a": None, "b": 7}),
        ([{"a": 1, "b": 2}], {"j.a": 6, "j.b": 7}, {"a": 6, "b": 7}),
    ],
)
def test_a_default_in_an_absent_record_makes_up_no_other_field(
    tmp_path, format, values, defaults, filled
):
    for name, rows in (("a", [{"x": 1}]), ("b", [{"x": 2, "j": each} for each in values])):
        if format == "parquet":
            ak.to_parquet(ak.Array(rows), tmp_path / f"{name}.parquet")
        else:
            (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    events = (sr.from_parquet if format == "parquet" else sr.from_json)(tmp_path, defaults=defaults)
    assert events.j.compute().to_list() == [filled, *values]
    for field in "ab":
        assert events.j[field].compute().to_list()[0] == (filled and filled[field])


def test_the_remedy_for_an_absent_collection_works(write):
    paths = write({"run": [1]}, {"run": [2], "nGen": [1], "Gen_pt": [[0.5]]})
    events = sr.from_parquet(paths, schema="nanoaod")
    for lazy in (sr.num(events.Gen), events.Gen.pt):
        with pytest.raises(ValueError, match=r"is absent\n.*defaults=\{'Gen': \[\]\}"):
            lazy.compute()
    events = sr.from_parquet(paths, schema="nanoaod", defaults={"Gen": []})
    assert events.Gen.pt.compute().to_list() == [[], [0.5]]


@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_a_json_time_never_wraps_around(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    path.write_text('{"t": "2250-01-01T00:00:00.000000001"}')
    times = sr.to_numpy(sr.from_json(path, type="{t: datetime64[ns]}").t.compute())
    assert times == np.datetime64("2250-01-01T00:00:00.000000001")
    path.write_text('{"t": "9999-01-01T00:00:00"}')
    with pytest.raises(ValueError, match=r"does not fit datetime64\[ns\]"):
        sr.from_json(path, type="{t: datetime64[ns]}").compute()


def test_a_compressed_json_file_beside_a_plain_one_is_looked_at_whole(tmp_path):
    lines = (json.dumps({"x": 1, "text": "a" * 1000}) + "\n") * 3000
    (tmp_path / "a.jsonl").write_text(lines)
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(f'{lines}{{"x": 0.5}}'.encode()))
    assert sr.sum(sr.from_json(tmp_path / "*").x).compute() == 6000.5


def test_the_sound_parts_of_a_json_file_with_a_bad_start_are_checked(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"x": null}\n')
    (tmp_path / "b.jsonl").write_text(
        "{oops\n" + (json.dumps({"x": 5, "y": "a" * 999}) + "\n") * 3000
    )
    with pytest.raises(ValueError, match=r"column 'x' has 5"):
        sr.run(
            lambda events: sr.sum(sr.fill_none(events.x, 0)),
            {"a": tmp_path},
            on_bad_file="skip",
            rows_per_partition=100,
        )


def test_checking_a_wide_file_does_not_print_its_type_for_each_column(write, monkeypatch):
    events = sr.from_parquet(write({f"x{k}": [k] for k in range(100)}))
    printed, as_text = [], RecordType.__str__
    monkeypatch.setattr(RecordType, "__str__", lambda type: printed.append(1) or as_text(type))
    assert events.compute().x99.to_list() == [99]
    assert len(printed) < 100

import datetime as dt
import operator
import zoneinfo

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import serrate as sr
from tests.oracle import computed, variants

NEW_YORK = zoneinfo.ZoneInfo("America/New_York")
EVENING = dt.datetime(2024, 1, 1, 23, tzinfo=NEW_YORK)
FAR = dt.datetime(9999, 12, 31)
PARTS = {
    **{x: operator.attrgetter(x) for x in "year month day hour minute second microsecond".split()},  # noqa: SIM905
    "quarter": lambda time: (time.month + 2) // 3,
    "week": lambda time: time.isocalendar().week,
    "day_of_year": lambda time: time.timetuple().tm_yday,
    "weekday": dt.datetime.weekday,
    "millisecond": lambda time: time.microsecond // 1000,
    "nanosecond": lambda time: time.microsecond * 1000,
}


def random_times(first, last, count=500):
    low, high = (np.datetime64(str(x), "us").astype(int) for x in (first, last))
    return np.random.default_rng(0).integers(low, high, count).view("M8[us]")


def zone_of(array):
    return sr.to_arrow(sr.ravel(computed(array, "never"))).type.tz


@pytest.mark.parametrize("zone", [None, "America/New_York", "Australia/Lord_Howe", "-03:30"])
def test_parts_are_pythons(zone):
    edges = ["1969-12-31T23:59:59.999999", "1900-03-01", "2000-02-29", "2021-01-03", "2024-12-30"]
    changes = ["2024-03-10T06:59:59", "2024-03-10T07", "2024-11-03T06", "2924-03-12T07"]
    times = np.concatenate(
        [random_times("0002", 9998), random_times(1880, 2050), np.array(edges + changes, "M8[us]")]
    )
    expected = pa.array(times, pa.timestamp("us", zone)).to_pylist()
    ours = sr.dt.to_time_zone(times, zone)
    for name, read in PARTS.items():
        assert getattr(sr.dt, name)(ours).to_list() == [*map(read, expected)], name


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "s", "10ms", "ns"])
def test_every_unit_has_the_same_calendar(unit):
    times = random_times(1700, 2200, 50).astype(f"M8[{unit}]")
    expected = times.astype("M8[us]").tolist()
    for name in "year", "day", "hour", "millisecond":
        assert getattr(sr.dt, name)(times).to_list() == [*map(PARTS[name], expected)]
    years = np.asarray(sr.dt.truncate(times, "year"))
    assert np.array_equal(years, times.astype("M8[Y]").astype(times.dtype))


def test_nat_and_none_in_lists_eagerly_lazily_and_compiled():
    flat = np.array(["1969-12-31T23:30", "NaT", "2024-07-01T02", "2000"], "M8[ns]")
    times = ak.with_parameter(ak.Array(flat), "__time_zone__", "America/New_York")
    lists = ak.unflatten(ak.mask(times, [True, True, True, False]), [2, 0, 2])
    days = np.array(["1969-12-31T05", "NaT", "2024-06-30T04"], "M8[ns]").tolist()
    for array, compile in variants(lists):
        slot = 24 * sr.dt.weekday(array) + sr.dt.hour(array)
        slot, day = computed([slot, sr.dt.truncate(array, "day")], compile)
        assert slot.to_list() == [[2 * 24 + 18, None], [], [6 * 24 + 22, None]]
        assert day.to_list() == [days[:2], [], [days[2], None]]
        assert day.type.content == array.type.content


@pytest.mark.parametrize(
    ("count", "unit"),
    [(1, x) for x in ("year", "quarter", "month", "week", "day", "hour", "second", "millisecond")]
    + [(15, "minute"), (6, "hour"), (250, "microsecond")],
)
def test_truncate_is_arrows(count, unit):
    times = pa.array(random_times(1950, 2030), pa.timestamp("us", "Asia/Kolkata"))
    ours = sr.to_arrow(sr.dt.truncate(times, f"{count} {unit}s"))
    assert ours.equals(pc.floor_temporal(times, count, unit))


@pytest.mark.parametrize(
    ("zone", "time", "every", "start"),
    [
        ("America/New_York", "2024-11-03T05:30", "h", "2024-11-03T05"),  # 1:30, the first time
        ("America/New_York", "2024-11-03T06:30", "h", "2024-11-03T06"),  # and the second
        ("America/New_York", "2024-11-03T20", "day", "2024-11-03T04"),
        ("America/New_York", "2924-03-20T20", "month", "2924-03-01T05"),
        ("America/Sao_Paulo", "2018-11-04T15", "day", "2018-11-04T03"),  # It had no midnight.
        ("America/Havana", "2023-11-05T15", "day", "2023-11-05T04"),  # It had two.
    ],
)
def test_truncate_where_clocks_change(zone, time, every, start):
    times = sr.dt.to_time_zone(np.array([time], "M8[s]"), zone)
    assert sr.dt.truncate(times, every)[0] == np.datetime64(start)


@pytest.mark.parametrize(
    ("call", "kind", "match"),
    [
        (lambda: sr.dt.year([1]), TypeError, "values_astype"),
        (lambda: sr.dt.year(["2024"]), TypeError, "strings_astype"),
        (lambda: sr.dt.truncate([FAR], "0 days"), ValueError, "15 minutes"),
        (lambda: sr.dt.truncate(np.array(["1677-10"], "M8[ns]"), "Y"), OverflowError, "coarser"),
        (lambda: sr.dt.to_time_zone([FAR], "Mars/Olympus"), ValueError, "no time zone"),
        (lambda: sr.dt.to_time_zone([FAR.date()], "UTC"), TypeError, "no time of day"),
    ],
)
def test_refusals(call, kind, match):
    with pytest.raises(kind, match=match):
        call()


def test_a_zone_survives_files_and_conversions(tmp_path):
    kind = pa.timestamp("us", "America/New_York")
    table = pa.table({"t": pa.array([EVENING], kind), "l": pa.array([[EVENING]], pa.list_(kind))})
    pq.write_table(table, tmp_path / "in.parquet")
    rows = sr.from_parquet(tmp_path / "in.parquet")
    copy = pq.read_table(computed(sr.to_parquet(rows, tmp_path / "out"))[0])
    assert copy.to_pylist() == table.to_pylist()
    assert copy["t"].type == copy["l"].type.value_type == kind
    eager = computed(rows)
    assert eager.t.to_list()[0].isoformat() == "2024-01-01T23:00:00-05:00"
    assert sr.from_awkward(sr.to_awkward(eager)).type == eager.type
    assert sr.to_dask_dataframe(rows[["t"]]).compute(scheduler="sync").t.dt.hour.tolist() == [23]
    files = sr.to_json(eager, tmp_path / "out.jsonl")
    assert "2024-01-02T04:00:00.000000Z" in (tmp_path / "out.jsonl").read_text()
    assert computed(sr.from_json(files, type=str(rows.type))).to_list() == table.to_pylist()


def test_files_in_different_zones_are_read_in_utc(tmp_path):
    for name, zone in ("a", "America/New_York"), ("b", "Asia/Tokyo"):
        times = pa.array([EVENING], pa.timestamp("us", zone))
        pq.write_table(pa.table({"t": times}), tmp_path / f"{name}.parquet")
    times = computed(sr.from_parquet(tmp_path).t)
    assert (zone_of(times), times.to_list()) == ("UTC", [EVENING] * 2)


def test_a_zone_survives_computing():
    times = sr.Array([[EVENING, None], [EVENING + dt.timedelta(200)]]).repartition(2)
    plain = np.datetime64("2024-03-01", "us")
    for result in (
        times + dt.timedelta(hours=1),
        times - (times - sr.min(times)),
        np.maximum(times, plain),
        sr.clip(times, plain),
        sr.max(times, axis=1),
        sr.min(times, axis=0),
        sr.median(times, axis=1),
        sr.sort(times),
        sr.fill_none(times, plain),
        sr.where(times > plain, times, plain),
        sr.full_like(times, EVENING),
        sr.concatenate([times, sr.values_astype(times, "M8[ns]")]),
    ):
        assert zone_of(result) == "America/New_York"
    assert zone_of(sr.concatenate([times, sr.dt.to_time_zone(times, "Asia/Tokyo")])) == "UTC"
    for result in times - times, times == EVENING, sr.values_astype(times, "int64"):
        assert "zone" not in str(result.type)


@pytest.mark.parametrize("name", ["lt", "le", "eq", "ne", "gt", "ge"])
@pytest.mark.parametrize("kind", ["M8", "m8"])
def test_comparisons_across_units_are_those_of_exact_integers(name, kind):
    compare, nat = getattr(operator, name), -(2**63)
    fine = [nat, nat + 1, -(10**9) - 1, -(10**9), 0, 10**9, 10**9 + 1, 2**63 - 1]
    coarse = [nat, -(2**62), -9223372037, -9223372036, -1, 0, 1, 9223372036, 9223372037, 2**62]
    pairs = [(x, y) for x in fine for y in coarse]
    expected = [name == "ne" if nat in (x, y) else compare(x, y * 10**9) for x, y in pairs]
    x, y = (np.array(z).view(f"{kind}[{u}]") for z, u in zip(zip(*pairs), ("ns", "s")))  # noqa: B905
    rows = sr.zip({"x": x, "y": y})
    assert compare(rows.x, rows.y).to_list() == expected
    lazy = rows.repartition(2)
    assert (
        computed(compare(lazy.x, lazy.y), "always" if name == "lt" else "never").to_list()
        == expected
    )


def test_far_and_fine_scalars():
    times = sr.Array(np.array(["2024-01-01T00:00:00.000000001"], "M8[ns]")).repartition(1)
    exact = pd.Timestamp("2024-01-01T00:00:00.000000001")
    truths = [times < FAR, times < FAR.date(), times < np.datetime64("9999"), times == exact]
    truths += [
        times > dt.datetime(2024, 1, 1),
        times == exact.tz_localize("UTC").tz_convert(NEW_YORK),
    ]
    truths += [times - np.datetime64("2024") == pd.Timedelta(1), times != pd.NaT]
    assert [x.to_list() for x in computed(truths, "never")] == [[True]] * len(truths)


def test_searching_across_units():
    fine = np.array(["1960-01-01T00:00:00.000000001", "2024", "NaT"], "M8[ns]")
    coarse = np.array(["1000", "1960", "2024", "9999", "NaT"], "M8[s]")
    assert sr.searchsorted(coarse, fine).to_list() == [2, 2, 4]
    assert sr.searchsorted(coarse, fine, "right").to_list() == [2, 3, 5]
    assert sr.searchsorted(fine, coarse).to_list() == [0, 0, 1, 2, 2]
    assert sr.searchsorted(fine, coarse, "right").to_list() == [0, 0, 2, 2, 3]
    assert sr.isin(fine, coarse).to_list() == [False, True, False]
    assert sr.isin(coarse, fine).to_list() == [False, False, True, False, False]


def test_a_time_that_the_finer_unit_cannot_hold_is_an_error():
    fine = sr.Array(np.array(["2024", "2025"], "M8[ns]")).repartition(2)
    for call in operator.sub, np.minimum, lambda x, y: sr.fill_none(x.mask[x < y], y):
        with pytest.raises(OverflowError, match=r"beyond the range of datetime64\[ns\]"):
            computed(call(fine, FAR), "never")
    coarse = sr.Array([FAR, dt.datetime(2025, 1, 1)])
    hidden = coarse.mask[coarse < FAR]
    assert computed(fine - hidden, "never").to_list() == [None, 0]
    assert sr.concatenate([hidden, fine.compute()])[1] == np.datetime64("2025")
    assert len(sr.concatenate([sr.singletons(coarse)[1:], sr.singletons(fine.compute())])) == 3

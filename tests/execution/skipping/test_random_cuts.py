"""Random cuts on awkward values give the same results whether or not rows are skipped."""

import operator
import os

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr

ROWS, GROUP = 96, 8
FIRST, SEEDS = (int(os.environ.get(f"SERRATE_SKIP_{x}", n)) for x, n in (("SEED", 0), ("SEEDS", 3)))
COMPARISONS = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]
FLOATS = [-np.inf, -3e38, -2.5, -0.0, 0.0, 1e-45, 0.1, 1, 16777217, 3e38, np.inf]


def pools():
    """Return, for each column, the values that it may have, in order."""
    found = {"f4": np.float32(FLOATS), "f8": np.float64(FLOATS), "b": np.array([False, True])}
    for code in ("i1", "i4", "i8", "u1", "u4", "u8"):
        low, high = np.iinfo(code).min, np.iinfo(code).max
        values = {low, low + 1, max(low, -2), 0, 1, 3, high // 2, high // 2 + 1, high - 1, high}
        found[code] = np.array(sorted(values), code)
    return found


POOLS = pools()
WORDS = np.array(["", "a", "ab", "b", "é"])
TIMES = np.array([-(10**12), -1, 0, 1, 1000, 10**12], "M8[ms]")


def table(rng):
    def clustered(pool, count=ROWS):
        starts = rng.integers(0, len(pool), count // GROUP + 1).repeat(GROUP)[:count]
        widths = rng.integers(1, 3, count // GROUP + 1).repeat(GROUP)[:count]
        values = pool[np.minimum(starts + rng.integers(0, widths), len(pool) - 1)]
        if pool.dtype.kind == "f":
            values[rng.random(count) < 0.03] = np.nan
        return pa.array(values, mask=holes(count))

    def holes(count=ROWS):
        shares = rng.choice([0, 0, 0, 0, 0.3, 1], count // GROUP + 1).repeat(GROUP)[:count]
        return rng.random(count) < shares * rng.integers(2)

    columns = {name: clustered(pool) for name, pool in {**POOLS, "s": WORDS, "t": TIMES}.items()}
    offsets = pa.array(np.cumsum([0, *rng.integers(0, 3, ROWS)]), pa.int32())
    items = clustered(POOLS["f4"], offsets[-1].as_py())
    columns["l"] = pa.ListArray.from_arrays(offsets, items)
    columns["r"] = pa.StructArray.from_arrays([columns["i4"]], ["i4"], mask=pa.array(holes()))
    return pa.table({**columns, "n": np.arange(ROWS)})


def number(rng, events, depth):
    """Return some lazy numbers, and values that are worth comparing them with."""
    name = rng.choice([*POOLS])
    x, pool = (events.r if name == "i4" and rng.integers(2) else events)[name], POOLS[name]
    steps = [
        lambda: x + rng.choice(pool),
        lambda: x * rng.choice(pool),
        lambda: rng.choice(pool) / x,
        lambda: x / rng.choice(pool),
        lambda: x // 3,
        lambda: x % 2,
        lambda: 0 * x - x,
        lambda: abs(x),
        lambda: np.sqrt(x),
        lambda: np.floor(x),
        lambda: np.maximum(x, number(rng, events, 0)[0]),
        lambda: x * number(rng, events, 0)[0],
        lambda: sr.values_astype(x, rng.choice(["i1", "u4", "f4", "?"])),
        lambda: sr.fill_none(x, rng.choice(pool)),
        lambda: sr.where(cut(rng, events, 0), x, rng.choice(pool)),
    ]
    for _ in range(rng.integers(depth + 1)):
        x = rng.choice(steps)()
    return x, pool


def cut(rng, events, depth):
    compare, (x, pool) = rng.choice(COMPARISONS), number(rng, events, depth)
    simple = [
        *[lambda: compare(x, rng.choice(pool))] * 8,
        lambda: compare(x, number(rng, events, 0)[0]),
        lambda: np.isin(x, rng.choice(pool, 2)),
        lambda: sr.is_none(x),
        lambda: compare(events.t, rng.choice(TIMES).astype(rng.choice(["M8[s]", "M8[us]"]))),
        lambda: rng.choice(COMPARISONS[4:])(events.s, str(rng.choice(WORDS))),
        lambda: sr.str.length(events.s) == 1,
        lambda: rng.choice([sr.any, sr.all])(compare(events.l, rng.choice(FLOATS)), axis=1),
        lambda: compare(rng.choice([sr.max, sr.min, sr.sum])(events.l, axis=1), rng.choice(FLOATS)),
    ]
    joined = [
        lambda: cut(rng, events, depth - 1) & cut(rng, events, depth - 1),
        lambda: cut(rng, events, depth - 1) | cut(rng, events, depth - 1),
        lambda: ~cut(rng, events, depth - 1),
        lambda: sr.fill_none(cut(rng, events, depth - 1), bool(rng.integers(2))),
    ]
    return rng.choice(joined if depth and rng.integers(2) else simple)()


OUTPUTS = [
    lambda e, c: e[c][["n", "s", "l"]],
    lambda e, c: sr.sum(e.n[c]),
    lambda e, c: sr.sum(c),
    lambda e, c: sr.any(c),
    lambda e, c: sr.argmax(e.n[c]),
    lambda e, c: sr.min(sr.mask(e.n, c)),
    lambda e, c: sr.sum(sr.where(c, e.n, 0)),
    lambda e, c: sr.sum(c * e.f8),
    lambda e, c: sr.local_index(e, axis=0)[c],
    lambda e, c: e.n[c][2:-1],
    lambda e, c: e.n[c][1:] - e.n[c][:-1],
    lambda e, c: sr.run_lengths(sr.fill_none(c, False)),
    lambda e, c: sr.flatten(e.l[c]),
    lambda e, c: sr.sort(e.n[c], ascending=False),
    lambda e, c: np.unique(sr.drop_none(e.s[c])),
    lambda e, c: sr.hist.Hist.new.Reg(9, 0, ROWS).Double().fill(sr.drop_none(e.n[c])),
    lambda e, c: sr.num(e[c], axis=0) + 1000 * sr.num(e, axis=0),
]


def write(writer, rows, path):
    if writer == "polars":
        pytest.importorskip("polars").from_arrow(rows).write_parquet(path, row_group_size=GROUP)
    else:
        pq.write_table(rows, path, row_group_size=GROUP)


def computed(output, skips):
    with dask.config.set({"serrate.skip-rows": skips}):
        (value,), report = sr.compute(output, scheduler="sync", report=True)
    value = value.values(flow=True) if hasattr(value, "axes") else value
    text = repr(value.tolist() if hasattr(value, "tolist") else value)
    return text, sum(each.skipped_rows for each in report.partitions)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(FIRST, FIRST + SEEDS))
def test_skipping_changes_no_result(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("serrate.io.reading.skipping._FEWEST_PROBED", 1)
    monkeypatch.setattr("serrate.io.stored.CHUNK_ROWS", (5, 20)[seed % 2])
    rng, skipping = np.random.default_rng(seed), 0
    write("polars" if seed % 3 == 2 else "pyarrow", table(rng), tmp_path / "a.parquet")
    events = sr.from_parquet(tmp_path, rows_per_partition=ROWS // 2)
    for attempt in range(40):
        try:
            output = rng.choice(OUTPUTS)(events, cut(rng, events, 2))
        except (TypeError, OverflowError):
            continue  # NumPy has no such operation.
        (found, skipped), (expected, _) = computed(output, True), computed(output, False)
        assert found == expected, attempt
        skipping += skipped > 0
    assert skipping > 4

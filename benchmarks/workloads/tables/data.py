"""The inputs, each written with its writer's defaults."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq


def generate(folder, scale=1.0):
    rng = np.random.default_rng(7)
    folder.mkdir(parents=True, exist_ok=True)

    def offsets(counts):
        return np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)

    def labels(names, picks):
        return pa.array(names).take(pa.array(picks))

    # Two million detections of 50,000 objects, in no order (Polars), and a catalogue (pandas).
    n, objects = int(2_000_000 * scale), int(50_000 * scale)
    ids = rng.choice(10**12, objects, replace=False)
    pl.DataFrame(
        {
            "object_id": ids[rng.integers(0, objects, n)],
            "mjd": rng.uniform(59000, 61000, n),
            "mag": rng.normal(19, 1, n),
            "err": rng.uniform(0.01, 0.3, n),
        }
    ).write_parquet(folder / "detections.parquet")
    known = rng.permutation(ids)[: objects * 9 // 10]
    pd.DataFrame({"object_id": known, "z": rng.uniform(0, 2, len(known))}).to_parquet(
        folder / "catalogue.parquet"
    )

    # 300,000 sessions of 2.1 million events, in time order within each (DuckDB).
    counts = 1 + rng.poisson(6, int(300_000 * scale))
    n = counts.sum()
    start = np.datetime64("2025-01-01", "us") + rng.integers(0, 90 * 86400 * 10**6, len(counts))
    step = np.arange(n) - np.repeat(offsets(counts)[:-1], counts)
    events = pa.StructArray.from_arrays(
        [
            pa.array(np.repeat(start, counts) + step * 60 * 10**6 + rng.integers(0, 10**7, n)),
            labels([f"/shop/c{i % 40}/item-{i}" for i in range(50_000)], rng.zipf(1.2, n) % 50_000),
            labels(["view", "cart", "buy", "search"], rng.choice(4, n, p=[0.6, 0.15, 0.05, 0.2])),
        ],
        ["ts", "url", "kind"],
    )
    users = [f"u{i:07d}" for i in range(int(100_000 * scale))]
    sessions = pa.table(
        {
            "user_id": labels(users, rng.integers(0, len(users), len(counts))),
            "events": pa.ListArray.from_arrays(offsets(counts), events),
        }
    )
    duckdb.from_arrow(sessions).write_parquet(str(folder / "sessions.parquet"))

    # A million orders of three million items (pyarrow).
    counts = 1 + rng.poisson(2, int(1_000_000 * scale))
    n = counts.sum()
    items = pa.StructArray.from_arrays(
        [
            labels([f"category-{i:02d}" for i in range(30)], rng.integers(0, 30, n)),
            pa.array(rng.integers(1, 5, n)),
            pa.array(rng.lognormal(3, 1, n).round(2)),
        ],
        ["category", "qty", "price"],
    )
    orders = {
        "customer": rng.integers(0, int(200_000 * scale), len(counts)),
        "items": pa.ListArray.from_arrays(offsets(counts), items),
    }
    pq.write_table(pa.table(orders), folder / "orders.parquet")

    # 100,000 LineString features of 1.5 million points (JSON Lines).
    with open(folder / "tracks.jsonl", "w") as out:
        for i, size in enumerate(2 + rng.poisson(13, int(100_000 * scale))):
            points = rng.uniform(-60, 60, 2) + rng.normal(0, 0.01, (size, 2)).cumsum(axis=0)
            geometry = {"type": "LineString", "coordinates": points.round(6).tolist()}
            properties = {"id": i, "name": f"track {i}"}
            feature = {"type": "Feature", "properties": properties, "geometry": geometry}
            out.write(json.dumps(feature) + "\n")

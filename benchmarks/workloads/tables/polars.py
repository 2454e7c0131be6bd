"""The queries in Polars."""

import numpy as np
import polars as pl

from benchmarks.workloads.tables import EARTH_KM


class Queries:
    def __init__(self, folder):
        self.folder = folder

    def read(self, name):
        return pl.scan_parquet(self.folder / f"{name}.parquet")

    def events(self, name):
        events = pl.col("events").explode()
        return self.read("sessions").select(events.struct.field(name).alias("key"))

    @staticmethod
    def columns(frame):
        return {column.name: column.to_numpy() for column in frame.collect()}

    def largest(self, frame, value, k):
        sums = frame.group_by("key").agg(value=value)
        return self.columns(sums.sort("value", "key", descending=[True, False]).head(k))

    def light_curves(self):
        mag, weight = pl.col("mag"), 1 / pl.col("err") ** 2
        drift = (mag - mag.mean()).cum_sum()
        features = self.read("detections").sort("mjd").group_by("object_id").agg(
            n=pl.len(),
            mean=(mag * weight).sum() / weight.sum(),
            median=mag.median(),
            iqr=mag.quantile(0.75, "linear") - mag.quantile(0.25, "linear"),
            gap=pl.col("mjd").diff().max(),
            cusum=drift.max() - drift.min(),
        )  # fmt: skip
        joined = features.join(self.read("catalogue"), on="object_id", how="left")
        return self.columns(joined.sort("object_id"))

    def funnel(self):
        path = pl.col("events").list.eval(pl.element().struct.field("kind")).list.join(" ")
        steps = ("view", "view.*cart", "view.*cart.*buy")
        paths = self.read("sessions").select(path=path)
        counts = paths.select(pl.col("path").str.contains(s).sum().alias(s) for s in steps)
        return {"value": np.array(counts.collect().row(0))}

    def top_urls(self):
        return self.largest(self.events("url"), pl.len(), 10)

    def kind_counts(self):
        return self.largest(self.events("kind"), pl.len(), 10)

    def distinct(self):
        pages = pl.col("events").list.eval(pl.element().struct.field("url")).list.n_unique()
        counts = self.read("sessions").select(pl.col("user_id").n_unique(), pages.sum())
        return {"value": np.array(counts.collect().row(0))}

    def date_parts(self):
        when = pl.col("key").dt
        slots = self.events("ts").group_by(day=when.weekday(), hour=when.hour()).agg(value=pl.len())
        return self.columns(slots.sort("day", "hour").select("value"))

    def category_revenue(self):
        items = self.read("orders").select(pl.col("items").explode()).unnest("items")
        revenue = (pl.col("qty") * pl.col("price")).sum()
        return self.largest(items.rename({"category": "key"}), revenue, 100)

    def top_customers(self):
        item = pl.element().struct
        total = pl.col("items").list.eval(item.field("qty") * item.field("price")).list.sum()
        totals = self.read("orders").select(key="customer", total=total)
        return self.largest(totals, pl.col("total").sum(), 100)

    def track_lengths(self):
        tracks = pl.scan_ndjson(self.folder / "tracks.jsonl").with_row_index()
        points = tracks.select("index", p=pl.col("geometry").struct.field("coordinates"))
        lon, lat = (pl.col("p").list.get(i).radians() for i in (0, 1))
        half = (lat.diff() / 2).sin() ** 2 + (
            lat.cos() * lat.shift().cos() * (lon.diff() / 2).sin() ** 2
        )
        km = pl.when(pl.col("index").diff() == 0).then(2 * EARTH_KM * half.sqrt().arcsin())
        legs = points.explode("p").select("index", value=km)
        return self.columns(legs.group_by("index").sum().sort("index").select("value"))

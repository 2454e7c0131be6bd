"""The queries in Serrate."""

import dask
import numpy as np
import pyarrow as pa

import serrate as sr
from benchmarks.workloads.tables import EARTH_KM


class Queries:
    def __init__(self, folder):
        dask.config.set(scheduler="sync")
        pa.set_cpu_count(1)
        self.folder = folder

    def read(self, name):
        return sr.from_parquet(self.folder / f"{name}.parquet")

    def columns(self, **lazy):
        return {name: np.array(x.to_list()) for name, x in sr.compute(lazy)[0].items()}

    def largest(self, keys, values, k):
        """The k keys whose values have the largest sums; ties stay in the keys' order."""
        groups = sr.group_by(sr.zip({"key": keys, "value": values}), keys)
        sums = sr.zip({"key": groups.key[:, 0], "value": sr.sum(groups.value, axis=1)})
        best = sr.sort_by(sums, sums.value, ascending=False)[:k]
        return self.columns(key=best.key, value=best.value)

    def light_curves(self):
        rows, catalogue = self.read("detections"), self.read("catalogue")
        curves = sr.group_by(rows, rows.object_id)
        curves = curves[sr.argsort(curves.mjd, axis=1)]
        ids, mag, weight = curves.object_id[:, 0], curves.mag, 1 / curves.err**2
        drift = sr.cumulative_sum(mag - sr.mean(mag, axis=1), axis=1)
        known = sr.firsts(sr.join(ids, catalogue, on=catalogue.object_id))
        out = {
            "object_id": ids,
            "n": sr.num(curves, axis=1),
            "mean": sr.sum(mag * weight, axis=1) / sr.sum(weight, axis=1),
            "median": sr.median(mag, axis=1),
            "iqr": sr.quantile(mag, 0.75, axis=1) - sr.quantile(mag, 0.25, axis=1),
            "gap": sr.max(curves.mjd[:, 1:] - curves.mjd[:, :-1], axis=1),
            "cusum": sr.max(drift, axis=1) - sr.min(drift, axis=1),
            "z": known.z,
        }
        return {name: np.asarray(sr.fill_none(x, np.nan)) for name, x in sr.compute(out)[0].items()}

    def funnel(self):
        kind, never = self.read("sessions").events.kind, 10**9
        at = sr.local_index(kind, axis=1)
        view = sr.fill_none(sr.min(at[kind == "view"], axis=1), never)
        cart = sr.fill_none(sr.min(at[(kind == "cart") & (at > view)], axis=1), never)
        buy = sr.any((kind == "buy") & (at > cart), axis=1)
        return {"value": np.array(sr.compute(*map(sr.sum, (view < never, cart < never, buy))))}

    def top_urls(self):
        return self.largest(sr.flatten(self.read("sessions").events.url), 1, 10)

    def kind_counts(self):
        return self.largest(sr.flatten(self.read("sessions").events.kind), 1, 10)

    def distinct(self):
        sessions = self.read("sessions")
        users = sr.num(np.unique(sessions.user_id), axis=0)
        runs = sr.run_lengths(sr.sort(sessions.events.url, axis=1))
        return {"value": np.array(sr.compute(users, sr.sum(sr.num(runs, axis=1))))}

    def date_parts(self):
        when = self.read("sessions").events.ts
        slot = 24 * sr.dt.weekday(when) + sr.dt.hour(when)  # Monday is 0.
        return {"value": sr.hist.Hist.new.Int(0, 168).Int64().fill(slot).compute().values()}

    def category_revenue(self):
        items = sr.flatten(self.read("orders")["items"])
        return self.largest(items.category, items.qty * items.price, 100)

    def top_customers(self):
        orders = self.read("orders")
        total = sr.sum(orders["items"].qty * orders["items"].price, axis=1)
        return self.largest(orders.customer, total, 100)

    def track_lengths(self):
        points = sr.from_json(self.folder / "tracks.jsonl").geometry.coordinates
        lon, lat = np.radians(points[:, :, 0]), np.radians(points[:, :, 1])
        half = np.sin((lat[:, 1:] - lat[:, :-1]) / 2) ** 2 + (
            np.cos(lat[:, 1:]) * np.cos(lat[:, :-1]) * np.sin((lon[:, 1:] - lon[:, :-1]) / 2) ** 2
        )
        km = sr.sum(2 * EARTH_KM * np.arcsin(np.sqrt(half)), axis=1)
        return {"value": np.asarray(km.compute())}

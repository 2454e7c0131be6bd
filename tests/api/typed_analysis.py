"""User code for `test_types` to type-check. It is never run."""

from typing import Any, assert_type

import numpy as np

import serrate as sr
from serrate import Array
from serrate.execution.report import Report


def operators(x: Array) -> None:
    assert_type(x + 1, Array)
    assert_type(2.0 * x**2 / x, Array)
    assert_type(~(abs(-x) < 2.4) & (x == 1) | (x != x), Array)
    assert_type(1 < x, Array)  # noqa: SIM300
    x += 1
    assert_type(x, Array)


def indexing(events: Array) -> None:
    assert_type(events.Jet.pt, Array)
    assert_type(events["Jet"], Array)
    assert_type(events["Jet", "pt"], Array)
    assert_type(events[["Jet", "MET"]], Array)
    assert_type(events[:10], Array)
    assert_type(events[events.MET.pt > 40], Array)
    assert_type(events[np.arange(3)], Array)
    assert_type(events.Jet[:, 0], Array)
    assert_type(events.mask[events.run > 1], Array)
    assert_type(events[0], Any)
    assert_type(events[0, "run"], Any)
    assert_type(events.Jet.delta_r(events.MET), Array)
    events["Jet", "pt"] = events.Jet.pt * 1.02


def operations(x: Array) -> None:
    assert_type(sr.sum(x, axis=1), Array)
    assert_type(sr.sum(np.sqrt(x)), Array)
    assert_type(sr.num([[1], []]), Array)
    assert_type(sr.zip({"x": x}, with_name="Point"), Array)
    assert_type(sr.where(x > 0, x, 0), Array)
    assert_type(sr.where(x > 0), tuple[Array, ...])
    assert_type(sr.unzip(x), tuple[Array, ...])
    assert_type(sr.unzip(x, how=dict), dict[str, Array])
    assert_type(sr.from_iter([1]), Array)
    assert_type(sr.from_iter({"x": 1}), sr.Record)
    assert_type(sr.map_items(np.exp, x, dtype="float64"), Array)
    assert_type(sr.map_items(np.modf, x, dtype=(float, float)), tuple[Array, ...])
    assert_type(sr.str.upper(x), Array)
    assert_type(sr.fields(x), list[str])
    assert_type(sr.array_api.mean(x), Array)
    assert_type(sr.physics.PackedSelection().all("muon"), Array)
    assert_type(sr.flatten(x, axis=1, highlevel=True), Array)
    assert_type(sr.max(x, axis=1, behavior=None, attrs={"unit": "GeV"}), Array)


def computing(x: Array) -> None:
    assert_type(x.compute(), Array)
    assert_type(x.repartition(2).partitions[0].persist().head(), Array)
    assert_type(float(sr.sum(x).compute()), float)
    assert_type(sr.compute(x, x + 1, scheduler="sync"), tuple[Array, ...])
    assert_type(sr.compute(x, {"x": x}), tuple[Any, ...])
    assert_type(sr.compute(x, report=True)[1], Report)


def mistakes(x: Array) -> str:
    sr.num(x, axis="rows")  # rejected
    sr.sum(x, axes=1)  # rejected
    return x + 1  # rejected

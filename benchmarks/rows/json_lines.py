"""Reading JSON Lines, against pyarrow's parser by itself."""

import functools
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

import serrate as sr
from benchmarks.figures import Figure, Row, cpu_seconds
from benchmarks.measure import Run, best
from benchmarks.rows.checks import require_agreement

ORDER = {"amount": "float64", "store": "int64", "note": "string"}
TYPES = {
    "two": "{weight: float64, orders: var * {amount: float64}}",
    "all": "{id: int64, name: string, weight: float64, "
    "orders: var * {amount: float64, store: int64, note: string}}",
}
SCHEMAS = {
    "two": {"weight": "float64", "orders": pa.list_(pa.struct({"amount": "float64"}))},
    "all": {
        "id": "int64",
        "name": "string",
        "weight": "float64",
        "orders": pa.list_(pa.struct(ORDER)),
    },
}
ROWS = 150_000, 900_000
"""A file that is looked at whole for its type, and one that is sampled."""


def against_pyarrow(repeats):
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in ROWS:
            path = _write(Path(folder, f"{rows}.jsonl"), rows)
            for leaves, type in TYPES.items():
                contenders = {
                    "with type=": functools.partial(_timed, _with_serrate, path, leaves, type),
                    "inferred": functools.partial(_timed, _with_serrate, path, leaves, None),
                    "pyarrow": functools.partial(_timed, _with_pyarrow, path, leaves),
                }
                runs = best(contenders, repeats)
                label = f"{path.stat().st_size >> 20} MiB, {leaves} leaves"
                for name, most in (("with type=", 1.2), ("inferred", 2.3)):
                    require_agreement("Serrate and pyarrow", runs[name].bins, runs["pyarrow"].bins)
                    figures.append(Figure(label, cpu_seconds(runs, name, "pyarrow"), at_most=most))
    notes = ["Both read the same leaves, two or all six, and pyarrow is given a schema of those."]
    return Row("Customers from JSON Lines: CPU time, opening included", figures, notes)


def _write(path, rows):
    random = np.random.default_rng(0)
    with path.open("w") as file:
        for k, count in enumerate(random.poisson(2, rows)):
            amounts = np.round(random.exponential(50, count), 2).tolist()
            orders = [{"amount": x, "store": int(x) % 40, "note": "card"} for x in amounts]
            row = {"id": k, "name": f"customer {k}", "weight": random.random(), "orders": orders}
            file.write(json.dumps(row) + "\n")
    return path


def _timed(function, *arguments):
    cpu, wall = time.process_time(), time.perf_counter()
    sums = function(*arguments)
    return Run(time.process_time() - cpu, time.perf_counter() - wall, bins={"sums": list(sums)})


def _with_serrate(path, leaves, type):
    rows = sr.from_json(path, type=type)
    if leaves == "all":
        rows = rows.compute(scheduler="sync")
    return sr.compute(sr.sum(rows.weight), sr.sum(rows.orders.amount), scheduler="sync")


def _with_pyarrow(path, leaves):
    table = pyarrow.json.read_json(
        path,
        pyarrow.json.ReadOptions(use_threads=False),
        pyarrow.json.ParseOptions(
            explicit_schema=pa.schema(SCHEMAS[leaves]), unexpected_field_behavior="ignore"
        ),
    )
    amounts = pc.struct_field(pc.list_flatten(table["orders"]), "amount")
    return pc.sum(table["weight"]).as_py(), pc.sum(amounts).as_py()

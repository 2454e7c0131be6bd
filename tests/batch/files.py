"""Small files, whole and damaged, and an analysis of them."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import serrate as sr

ROWS, GROUP = 40, 10


def values(seed):
    return np.random.default_rng(seed).normal(size=ROWS)


def write(folder, seed, name=None, **more):
    """Write ``x`` and ``y`` in four row groups, and return the path."""
    path = folder / f"{name or seed}.parquet"
    table = pa.table({"x": values(seed), "y": values(seed) ** 2, **more})
    pq.write_table(table, path, GROUP, write_page_checksum=True, use_dictionary=False)
    return str(path)


def corrupt(path, group, column):
    """Flip a bit in the data of one column of one row group."""
    chunk = pq.read_metadata(path).row_group(group).column(column)
    with open(path, "r+b") as file:
        file.seek(chunk.data_page_offset + chunk.total_compressed_size - 2)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


def analyse(events):
    histogram = sr.hist.Hist.new.Reg(8, -2, 2).Weight().fill(events.x, weight=events.y)
    return {"h": histogram, "sum": sr.sum(events.x), "max": sr.max(events.x), "x": events.x}


def bits(outputs):
    return [np.asarray(outputs["h"].view(flow=True)).tobytes()] + [
        np.asarray(sr.to_list(outputs[name])).tobytes() for name in ("sum", "max", "x")
    ]

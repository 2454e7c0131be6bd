"""The floor: pyarrow reads a query's columns, and a hand-written loop runs over flat buffers.

Turning what pyarrow read into those buffers is not timed.
"""

import functools

import awkward as ak
import pyarrow.parquet as pq

from benchmarks.workloads import adl, adl_loops


def prepare(query, paths):
    columns = adl.COLUMNS[query]
    loop = adl_loops.prepare(query, _events(tuple(paths)))
    # Parquet spells Jet.pt as Jet.list.item.pt.
    stored = [leaf.path.split(".") for leaf in pq.ParquetFile(paths[0]).schema]
    leaves = [".".join(parts) for parts in stored if f"{parts[0]}.{parts[-1]}" in columns]

    def run():
        for path in paths:
            with pq.ParquetFile(path) as file:
                for group in range(file.num_row_groups):
                    file.read_row_group(group, leaves, use_threads=False)
        return {query: loop()}

    return run


@functools.cache
def _events(paths):
    # All the columns: given only some, Awkward makes the records optional.
    return ak.from_parquet(list(paths))

"""Small Parquet files of the synthetic events."""

import shutil
from pathlib import Path

import awkward as ak

from benchmarks.workloads import events


def first_events(folder, rows, group=None):
    """Write the first of the cached events to a file, and return its path."""
    path = str(Path(folder, f"first{rows}.parquet"))
    sample = ak.to_packed(ak.from_parquet(events.paths("parquet")[0])[:rows])
    ak.to_parquet(sample, path, row_group_size=group, extensionarray=False, compression="zstd")
    return path


def copies(folder, count, rows):
    """Return the paths of so many files, which all hold the same events."""
    first = Path(folder, "events.parquet")
    ak.to_parquet(events.make(rows, 0), first, extensionarray=False)
    paths = [str(first.with_name(f"{k}.parquet")) for k in range(count)]
    for path in paths:
        shutil.copyfile(first, path)
    return paths

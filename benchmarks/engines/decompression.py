"""The limit for any engine: decompressing a query's columns, from bytes that are in memory."""

import functools
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import uproot

from benchmarks.workloads import adl
from serrate.io.parquet.pages.framing import span_of
from serrate.io.parquet.pages.thrift import read_struct
from serrate.io.root.ttree.blocks import decompress

_BASKET_KEY = struct.Struct(">i2xi4xh")


def prepare(query, paths):
    parts = _baskets if paths[0].endswith(".root") else _pages
    calls = [call for path in paths for call in parts(path, adl.COLUMNS[query])]

    def run():
        for call in calls:
            call()
        return {}

    return run


def _pages(path, columns):
    metadata, content = pq.read_metadata(path), memoryview(Path(path).read_bytes())
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            names, (at, end) = chunk.path_in_schema.split("."), span_of(chunk)
            while f"{names[0]}.{names[-1]}" in columns and at < end:
                header, start = read_struct(content, at)
                at, codec = start + header[3], pa.Codec(chunk.compression)
                yield functools.partial(codec.decompress, bytes(content[start:at]), header[2])


def _baskets(path, columns):
    content = Path(path).read_bytes()
    with uproot.open(path) as file:
        for branch in (file["Events"][name.replace(".", "_")] for name in columns):
            for at in branch.member("fBasketSeek")[: branch.num_baskets]:
                stored, size, key = _BASKET_KEY.unpack_from(content, at)
                blocks = memoryview(content[at + key : at + stored])
                yield functools.partial(decompress, blocks, size)

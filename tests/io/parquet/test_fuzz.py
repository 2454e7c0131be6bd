"""A Parquet file with damaged bytes gives an error or some rows, and never ends the process.

CI runs a few cases, seeded. To search for longer, set SERRATE_FUZZ_SECONDS and SERRATE_FUZZ_SEED.
"""

import itertools
import os
import time
from random import Random

import awkward as ak
import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import serrate as sr
from serrate.io.errors import WrongTypeError

ROWS = 300
CASES_A_BATCH = 120
OPTIONS = [
    {"compression": "none", "use_dictionary": False},
    {"compression": "snappy", "data_page_size": 200},
    {"compression": "zstd", "data_page_version": "2.0", "row_group_size": 100},
    {"compression": "none", "data_page_version": "2.0", "write_page_checksum": True},
]


@pytest.fixture(scope="module")
def sound_files():
    random = np.random.default_rng(0)
    jets = [
        None if k % 11 == 0 else [{"pt": float(j), "good": j > 1} for j in range(count)]
        for k, count in enumerate(random.integers(0, 4, ROWS))
    ]
    table = pa.table({"n": random.integers(0, 9, ROWS), "jets": jets, "s": ["a", "bc"] * 150})
    files = []
    for options in OPTIONS:
        pq.write_table(table, sink := pa.BufferOutputStream(), **options)
        files.append(sink.getvalue().to_pybytes())
    return files


def damaged(random, sound):
    data, footer = bytearray(sound), int.from_bytes(sound[-8:-4], "little") + 8
    start, stop = random.choice([(4, len(data) - footer), (len(data) - footer, len(data))])
    for _ in range(random.choice([1, 1, 2, 8])):
        at = random.randrange(start, stop)
        data[at] = random.choice([data[at] ^ 1 << random.randrange(8), 0, 0x7F, 0xFF])
    return data


def check(path, compile):
    try:
        events = sr.from_parquet(path)
        # Strings would leave the whole file to pyarrow.
        lazy = events if compile == "never" else events[[x for x in events.fields if x != "s"]]
        with dask.config.set({"serrate.compile": compile}):
            found = lazy.compute(scheduler="sync") if lazy.fields else None
    except (sr.io.UnreadableFileError, WrongTypeError):
        return "refused"
    assert found is None or (len(found) == ROWS and ak.is_valid(sr.to_awkward(found)))
    return "read"


def test_damage_is_never_fatal(sound_files, tmp_path):
    deadline = time.monotonic() + float(os.environ.get("SERRATE_FUZZ_SECONDS", 0))
    outcomes = set()
    for batch in itertools.count(int(os.environ.get("SERRATE_FUZZ_SEED", 0))):
        random = Random(batch)
        for case in range(CASES_A_BATCH):
            path = tmp_path / f"{batch}-{case}.parquet"
            path.write_bytes(damaged(random, random.choice(sound_files)))
            outcomes.add(check(path, random.choice(["always", "never"])))
            path.unlink()
        print(f"batch {batch} is done")
        if time.monotonic() > deadline:
            break
    assert outcomes == {"read", "refused"}

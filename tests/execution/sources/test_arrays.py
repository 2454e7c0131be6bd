"""The planner and the dask protocol, as a user of `sr.Array` meets them."""

import collections
import dataclasses
import subprocess
import sys

import awkward as ak
import dask
import distributed.system
import pytest

import serrate as sr
from serrate.backends.system_memory import system_memory

ROWS = ak.Array([{"x": [1.0, 2.0], "y": 1}, {"x": [], "y": None}, {"x": [3.0], "y": 3}] * 3)


@pytest.fixture
def events():
    return sr.from_awkward(ROWS, npartitions=4)


def test_arrays_and_scalars_compute_together_on_a_cluster(events, cluster_client):
    outputs = events.x / sr.sum(events.x), dask.delayed(abs)(-1), sr.max(events.y), events
    for compute in dask.compute, sr.compute:
        shares, one, largest, whole = compute(*outputs, scheduler=cluster_client)
        assert shares.to_list() == (ROWS.x / ak.sum(ROWS.x)).to_list()
        assert (one, largest, whole.to_list()) == (1, 3, ROWS.to_list())


def test_an_array_changed_in_place_computes_to_its_new_value(events):
    dask.compute(events)
    events["z"] = events.y * 2
    assert dask.compute(events)[0].z.to_list() == (ROWS.y * 2).to_list()


def test_arrays_with_the_same_buffers_and_other_types_stay_apart(events):
    first, second = dask.compute(sr.zip({"a": events.x}), sr.zip({"b": events.x}))
    assert (first.fields, second.fields) == (["a"], ["b"])


def test_an_index_error_names_the_users_line_and_the_row():
    events = sr.from_awkward(ROWS[:4], npartitions=2)
    first = events.x[:, 0]
    with pytest.raises(IndexError, match=r"first = events.x\[:, 0\]\n  in row 1\n"):
        first.compute(scheduler="sync")


def test_compute_rebuilds_the_containers_that_dask_does(events):
    Pair = collections.namedtuple("Pair", "first second")
    box_type = dataclasses.make_dataclass("box_type", ["held"])
    total, eager = sr.sum(events.y), object()

    def arguments():
        pair = Pair(total, [total, dask.delayed(abs)(-1)])
        nested = {"pair": pair, "box": box_type((total, eager))}
        return nested, iter([total]), collections.OrderedDict(a={2}), box_type, "text"

    assert sr.compute(*arguments()) == dask.compute(*arguments())
    assert sr.compute([total], traverse=False)[0][0] is total


def test_the_memory_of_the_system_is_what_distributed_finds():
    assert system_memory() == distributed.system.memory_limit()


def test_a_local_query_imports_only_what_it_needs():
    script = (
        "import sys, serrate as sr\n"
        "rows = sr.Array([1.0, 2.0]).repartition(npartitions=2)\n"
        "sr.hist.Hist.new.Reg(2, 0, 4).Double().fill(rows).compute()\n"
        "late = {'distributed', 'pyarrow.compute', 'serrate.batch', 'serrate.io.root.from_root'}\n"
        "assert late.isdisjoint(sys.modules), late & set(sys.modules)\n"
        "assert 'run' in dir(sr) and callable(sr.run)\n"
        "from serrate import *\n"
        "from_root, from_parquet"
    )
    subprocess.run([sys.executable, "-c", script], check=True)

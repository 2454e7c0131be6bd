"""Every public Awkward function is built, or is listed in the docs with a reason."""

import inspect
import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.array.dispatch import AWKWARD

TABLE = (Path(__file__).parents[1] / "docs" / "coverage.md").read_text()
LEFT_OUT = {
    name
    for names, _reason in re.findall(r"^\| (`ak\..+?) \| (\S.+) \|$", TABLE, re.MULTILINE)
    for name in re.findall(r"`ak\.([\w.]+)`", names)
}
FUNCTIONS = {
    prefix + name: function
    for prefix, module in [("", ak.operations), ("str.", ak.str)]
    for name, function in inspect.getmembers(module, inspect.isfunction)
    if not name.startswith("_")
}
# Readers are lazy and have their own options, and are never called on a Serrate array.
READERS = {"from_parquet", "from_json"}


def twin(name):
    prefix, _, last = name.rpartition(".")
    return getattr(sr.str if prefix else sr, last, None)


def test_each_function_is_built_or_listed():
    assert {name for name in FUNCTIONS if twin(name) is None} == LEFT_OUT


def test_each_twin_answers_awkwards_call():
    built = FUNCTIONS.keys() - LEFT_OUT - READERS
    assert {name for name in built if name not in AWKWARD and not name.startswith("from_")} == set()


def test_a_function_that_is_left_out_is_awkwards_own_if_there_are_values():
    lists = sr.Array([[1, 2], [3]])
    with pytest.raises(NotImplementedError, match=r"ak\.to_layout for lazy"):
        ak.to_layout(lists.repartition(1))
    assert ak.to_layout(lists).offsets.data.tolist() == [0, 2, 3]
    same = ak.transform(lambda layout, **_: None, lists)
    assert (type(same), same.to_list()) == (sr.Array, [[1, 2], [3]])
    assert (ak.Array([10, 20]) * sr.num(lists)).to_list() == [20, 20]
    assert np.trapezoid(sr.flatten(lists)) == 4
    assert np.histogram(sr.flatten(lists), [0, 2, 4])[0].tolist() == [1, 2]

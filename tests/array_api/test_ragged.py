"""Past the standard. The oracle is NumPy, on one list at a time."""

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate import array_api as xp
from tests.oracle import computed, variants

ROWS = [[3.0, 1.0, 2.0], [], [5.0], [0.0, 4.0]]


@pytest.mark.parametrize(
    "function",
    [
        lambda xp, x: xp.cumulative_sum(x, axis=-1, include_initial=True),
        lambda xp, x: xp.flip(x, axis=-1),
        lambda xp, x: xp.roll(x, -4, axis=-1),
        lambda xp, x: xp.tile(x, (2,)),
        lambda xp, x: xp.repeat(x, 2, axis=-1),
        lambda xp, x: xp.repeat(x, xp.astype(x, xp.int64), axis=-1),
        lambda xp, x: xp.sort(x),
        lambda xp, x: xp.vecdot(x, x),
        lambda xp, x: xp.clip(x, 1.0, 3.0),
    ],
)
def test_along_a_ragged_axis(function):
    expected = [function(np, np.array(row)).tolist() for row in ROWS]
    for x, compile in variants(ak.Array(ROWS)):
        assert computed(function(xp, x), compile).to_list() == expected


def test_missing_lists_stay_missing():
    for x, compile in variants(ak.Array([[1, 2], None, [0, None]])):
        results = [sr.flip(x, 1), sr.repeat(x, [2, 1], 1), sr.tile(x, 2), *xp.nonzero(x)]
        assert [each.to_list() for each in computed(results, compile)] == [
            [[2, 1], None, [None, 0]],
            [[1, 1, 2], None, [0, 0, None]],
            [[1, 2, 1, 2], None, [0, None, 0, None]],
            [0, 0],
            [0, 1],
        ]


def test_reducing_ragged_axes():
    for x, compile in variants(ak.Array([[[1, 2], []], [], [[3], [4, 5]]])):
        results = computed([xp.sum(x, axis=(1, 2)), xp.max(x, axis=(1, 2))], compile)
        assert [each.to_list() for each in results] == [[3, 0, 12], [2, None, 5]]


def test_regular_axes_move_beneath_a_ragged_one():
    blocks = np.arange(12).reshape(3, 2, 2)
    for x, compile in variants(ak.unflatten(blocks, [2, 0, 1])):
        assert sr.flatten(computed(x.mT, compile)).to_list() == blocks.mT.tolist()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: xp.reshape(x, (2, 3)),
        lambda x: xp.moveaxis(x, 0, 1),
        lambda x: xp.unstack(x, axis=1),
        lambda x: xp.broadcast_to(x, (4, 3)),
        lambda x: x @ xp.ones(3),
        xp.tril,
    ],
)
def test_a_ragged_axis_is_named(function):
    for x, _ in variants(ak.Array(ROWS)):
        with pytest.raises(ValueError, match=r"axis 1 is ragged\n.*pad_none.*flatten"):
            function(x)

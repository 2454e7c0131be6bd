"""A broad sample of operations, run eagerly on each backend's own arrays."""

import awkward as ak
import numpy as np

import serrate as sr
from tests.oracle import assert_same

DATA = ak.Array(
    [
        [
            {"n": 3, "f": 1.5, "s": "b"},
            {"n": None, "f": -2.0, "s": ""},
            {"n": 1, "f": 0.5, "s": "a"},
        ],
        [],
        [{"n": 2, "f": 4.0, "s": "zürich"}, {"n": 2, "f": 3.0, "s": "b"}],
    ]
)
SAMPLE = {
    "slices": lambda x: x.n[::-1, 1:],
    "picks": lambda x: x.f[[2, 0], [1, -1]],
    "ragged index": lambda x: x.s[ak.argsort(x.f)],
    "mask": lambda x: ak.mask(x.f, x.n > 1),
    "record": lambda x: x[2, 0],
    "sort": lambda x: ak.sort(x.n, ascending=False),
    "sort strings": lambda x: ak.sort(x.s),
    "compare strings": lambda x: ak.where(x.s == "b", x.s[:, ::-1], x.s),
    "string kernel": lambda x: ak.str.upper(x.s),
    "pad and fill": lambda x: ak.fill_none(ak.pad_none(x.n, 2, clip=True), 0),
    "drop_none": lambda x: ak.drop_none(x.n),
    "singletons": lambda x: ak.singletons(ak.firsts(x.f)),
    "run_lengths": lambda x: ak.run_lengths(x.f > 0),
    "unflatten": lambda x: ak.unflatten(ak.ravel(x.f), [1, 0, 4]),
    "to_regular": lambda x: ak.to_regular(x.f[::2, :2]),
    "combinations": lambda x: ak.argcombinations(x, 2),
    "cartesian": lambda x: ak.cartesian([x.f, x.s], nested=True),
    "union": lambda x: ak.concatenate([x.f, x.s], axis=1),
    "sum of rows": lambda x: ak.sum(x.n, axis=0),
    "argmax": lambda x: ak.argmax(x.f, axis=1, keepdims=True),
    "var": lambda x: ak.var(x.f[::2], axis=1),
    "complex": lambda x: ak.sum(x.f * 1j, axis=1),
    "times": lambda x: ak.values_astype(ak.local_index(x), "M8[s]") + np.timedelta64(1, "h"),
    "full_like": lambda x: ak.full_like(x.n, 7),
    "isclose": lambda x: ak.isclose(x.f, 1.5),
    "enforce_type": lambda x: ak.enforce_type(x.f, "var * ?float32"),
}


def test_operations_give_awkwards_results_and_stay_on_their_backend(backend):
    ours = sr.to_backend(sr.from_awkward(DATA), backend)
    for name, function in SAMPLE.items():
        result = function(ours)
        assert sr.backend(result) == backend, name
        assert_same(result, function(DATA))

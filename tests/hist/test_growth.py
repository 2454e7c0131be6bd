import pickle

import awkward as ak
import hist
import numpy as np
import pytest

import serrate as sr
from serrate.backends.tracer import TYPETRACER
from serrate.ir.program import Program
from tests.hist.agreement import assert_fills_alike, assert_same_hist
from tests.oracle import computed, partitioned, variants


def book(cls):
    axes = cls.new.StrCat(["z"], growth=True).Reg(2, 0, 2, flow=False).IntCat([], growth=True)
    return axes.Weight()


def test_labels_come_in_fill_order_then_row_order():
    assert_fills_alike(
        book,
        lambda h, c: (
            h.fill("m", c["x"], 4)
            .fill(c["s"], c["x"], c["n"], weight=c["x"])
            .fill("new", c["x"], c["n"])
            .fill(c["s"], 0.5, -3)
            .fill("m", c["x"], 4)
        ),
        s=["q", "b", "q", "m", "z", "a", "b"],
        x=[0.5, 7, 1.5, 1, 0, 9, 0.25],
        n=[9, 9, 1, 4, 0, 2, 1],
    )


def test_a_fill_without_entries_adds_no_label():
    def fill(h, c):
        x = np.array(c["x"]) if isinstance(c, dict) else c["x"]
        none = x[x > 5]
        return h.fill("a", none, 1).fill("gone", none, 7).fill("b", x, 2).fill("a", x, 1)

    assert_fills_alike(book, fill, x=[0.5, 1.5, 1.5])


def test_a_skipped_entry_adds_no_label():
    data = {"s": ["a", None, "c", "d", "e"], "x": [[None], [1], [], [0, None, 1], None]}
    expected = book(hist.Hist).fill("d", [0, 1], 1)
    for array, compile in variants(ak.Array(data)):
        h = book(sr.hist.Hist).fill(array.s, array.x, 1).fill("f", array.x[:, 5:], 2)
        assert_same_hist(computed(h, compile), expected)


@pytest.mark.parametrize("compile", ["never", "always"])
def test_labels_merge_over_many_rows_and_partitions(compile):
    rng = np.random.default_rng(0)
    rows = 150_000
    labels = np.array([f"label{k}" for k in range(300)])
    s = labels[(rng.random(rows) * np.arange(rows) / rows * 300).astype(int)]
    x, n = rng.integers(0, 3, rows), rng.integers(0, 4, rows)
    array = partitioned(ak.Array({"s": s, "x": x, "n": n}), *range(0, 2000, 100))
    h = book(sr.hist.Hist).fill(array.s, array.x, array.n, weight=array.n)
    assert_same_hist(computed(h, compile), book(hist.Hist).fill(s, x, n, weight=n))


def test_constant_labels_stay_sparse_until_the_end():
    x = partitioned(ak.Array([0.5, 1.5]), 1)
    h = book(sr.hist.Hist)
    for k in range(50):
        h.fill(str(k), x, k)
    assert max(TYPETRACER.known(node.length) for node in h._request().outputs) <= 2
    assert not Program(h._request().outputs).select("call")
    assert h.compute(scheduler="sync").values().sum() == 100


def test_adding_joins_labels_as_hist_does():
    def total(cls):
        first = cls.new.StrCat(["a", "z"], growth=True).Weight().fill(["k", "a"])
        return first + cls.new.StrCat(["b", "a"], growth=True).Weight().fill("c").fill("k")

    assert_same_hist(total(sr.hist.Hist).compute(), total(hist.Hist))


def test_a_label_that_hist_cannot_hold_is_named():
    for array, compile in variants(ak.Array([1, 2, 2**40])):
        with pytest.raises(ValueError, match=str(2**40)):
            computed(book(sr.hist.Hist).fill("a", 0.5, array), compile)


def test_labels_may_be_numpy_values():
    def filled(cls):
        return book(cls).fill(np.array(["b", "a", "b"]), 1, np.int8(3)).fill(np.str_("c"), 0, 2)

    assert_same_hist(filled(sr.hist.Hist).compute(), filled(hist.Hist))


def test_a_pickled_histogram_still_merges_labels():
    array = partitioned(ak.Array(["b", "a", "c", "a"]), 1, 3)
    h = pickle.loads(pickle.dumps(book(sr.hist.Hist).fill(array, 1, 0)))
    assert_same_hist(h.compute(), book(hist.Hist).fill(["b", "a", "c", "a"], 1, 0))

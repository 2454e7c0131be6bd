import copy
import pickle
import subprocess
import sys

import awkward as ak
import dask
import hist
import numpy as np
import pytest

import serrate as sr
from serrate.hist import Hist, axis, storage
from tests.hist.agreement import assert_fills_alike, assert_same_hist
from tests.oracle import computed, partitioned, variants


def book(cls=Hist):
    return cls.new.Reg(4, 0, 4, name="x").Weight()


def lazy(*values):
    return partitioned(ak.Array(values), 1)


@pytest.mark.parametrize("kind", ["Double", "Int64", "Weight"])
@pytest.mark.parametrize("weighted", [False, True])
def test_storages_keep_hists_sums(kind, weighted):
    assert_fills_alike(
        lambda cls: cls(axis.Regular(2, 0, 2), storage=kind),
        lambda h, c: h.fill(c["x"], weight=c["w"] if weighted else None).fill(c["x"]),
        x=[0, 1, 1, 5, -1],
        w=[2, -3, 4, 1, 0],
    )


def test_ragged_values_and_weights_broadcast_and_missing_ones_are_skipped():
    data = {
        "x": [[[0, 1], None, [None, 2]], [[3]], None, [], [[], [3, 3]]],
        "y": [[0, 1, 1], [1], [0], [], [None, 0]],
        "w": [2, None, 3, 4, 0.5],
    }
    expected = hist.Hist.new.Reg(4, 0, 4).Bool().Weight()
    expected.fill([0, 1, 2, 3, 3], [0, 0, 1, 0, 0], weight=[2, 2, 2, 0.5, 0.5])
    for array, compile in variants(ak.Array(data)):
        h = Hist.new.Reg(4, 0, 4).Bool().Weight().fill(array.x, array.y, weight=array.w)
        assert_same_hist(computed(h, compile), expected)


def test_weights_line_up_with_the_rows_of_a_regular_array():
    h = book().fill(np.array([[0, 1], [2, 3]]), weight=[1, 5])
    assert h.values().to_list() == [1, 1, 5, 5]


def test_eager_and_lazy_fills_of_several_sources_add_up():
    first, second = lazy(0.5, 1.5, 1.5), lazy([2.5], [], [3.5, 9])
    h = book().fill([0.5]).fill(first, weight=np.array([1, 2, 3])).fill(x=second).fill(3).fill([])
    h.fill(sr.max(first)).fill(first, weight=sr.sum(first)).fill(None)
    expected = book(hist.Hist).fill([0.5, 2.5, 3.5, 9, 3, 1.5])
    expected.fill([0.5, 1.5, 1.5] * 2, weight=[1, 2, 3, 3.5, 3.5, 3.5])
    assert_same_hist(h.compute(scheduler="sync"), expected)


def test_dask_computes_lazy_eager_and_empty_histograms_together():
    results = dask.compute(book().fill(lazy(1, 2)), book().fill([1, 2]), book())
    for ours, values in zip(results, [[1, 2], [1, 2], []], strict=True):
        assert_same_hist(ours, book(hist.Hist).fill(values))


@pytest.mark.parametrize(
    "duplicate", [Hist.copy, copy.copy, copy.deepcopy, lambda h: pickle.loads(pickle.dumps(h))]
)
def test_copies_are_independent(duplicate):
    original = book().fill([0]).fill(lazy(1, 1))
    other = duplicate(original)
    assert other.fill([2]) is other
    original.fill(lazy(3, 3))
    assert original.compute().values().tolist() == [1, 2, 0, 2]
    assert other.compute().values().tolist() == [1, 2, 1, 0]


def test_histograms_add():
    first, second = book().fill(lazy(0, 1)), book().fill([1], weight=2)
    assert sum([first, second, first]).compute().variances().tolist() == [2, 6, 0, 0]
    assert first.compute().values().tolist() == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="same axes and storage"):
        first + Hist.new.Reg(4, 0, 5, name="x").Weight()


def test_eager_fills_do_not_pile_up():
    h = Hist.new.StrCat([], growth=True).Reg(2, 0, 2).Double()
    sizes = [len(pickle.dumps(h.fill("a", [1.0]))) for _ in range(20)]
    assert sizes[-1] < sizes[1] + 100


@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize("growth", [False, True])
def test_multicell_takes_a_vector_of_weights(regular, growth):
    weights = np.arange(15.0).reshape(5, 3)
    assert_fills_alike(
        lambda cls: cls.new.Reg(2, 0, 2, flow=False).IntCat([1], growth=growth).MultiCell(3),
        lambda h, c: h.fill(c["x"], c["n"], weight=c["w"]),
        x=[0, 1, 1, 5, -1],
        n=[2, 1, 2, 3, 1],
        w=weights if regular else weights.tolist(),
    )


def test_multicell_vectors_broadcast_whole():
    data = {"x": [[0, 1], [1], [], [0], [1]], "w": [[1, 2], None, [5, 6], [None, 8], [3, 4]]}
    for array, compile in variants(ak.Array(data)):
        h = Hist.new.Reg(2, 0, 2).MultiCell(2).fill(array.x, weight=array.w)
        assert computed(h, compile).values().tolist() == [[1, 4], [2, 6]]
        assert computed(h.values(), compile).to_list() == [[1, 4], [2, 6]]
        with pytest.raises(ValueError, match="an entry has 1 weights"):
            computed(h.fill(array.x, weight=array.w[:, :1]), compile)


@pytest.mark.parametrize("flow", [False, True])
def test_values_and_variances_are_arrays(flow):
    def filled(cls, c):
        h = cls.new.Reg(2, 0, 2).IntCat([3, 1]).Weight().fill([0.5], [3])
        return h.fill(c["x"], c["n"], weight=c["x"])

    data = {"x": [0.5, 1.5, 7, -2], "n": [1, 3, 3, 0]}
    expected = filled(hist.Hist, data)
    for array, compile in variants(ak.Array(data)):
        h = filled(Hist, array)
        values, variances = computed((h.values(flow), h.variances(flow) * 2), compile)
        np.testing.assert_array_equal(values, expected.values(flow), strict=True)
        np.testing.assert_array_equal(variances, expected.variances(flow) * 2)


def test_variances_are_unknown_once_plain_sums_are_weighted():
    h = Hist.new.Reg(2, 0, 2).Double()
    assert h.variances().to_list() == [0, 0]
    assert h.fill([1], weight=2).variances() is None


@pytest.mark.parametrize(
    ("action", "kind", "message"),
    [
        (lambda x: Hist.new.Reg(2, 0, 1).Unlimited(), NotImplementedError, "Unlimited storage"),
        (lambda x: Hist.new.Reg(2, 0, 1).Mean().fill(x), TypeError, "needs a sample"),
        (lambda x: Hist.new.Bool().Mean().fill(1, sample="a"), TypeError, "samples of type"),
        (lambda x: Hist(axis.Regular(2, 0, 1, growth=True)), NotImplementedError, "growing Reg"),
        (lambda x: Hist((2, 0, 1)), TypeError, "expected an axis"),
        (lambda x: Hist(axis.Boolean(), storage="wait"), TypeError, "expected a storage"),
        (lambda x: Hist.new.Bool(name="a").Bool(name="a").Double(), ValueError, "repeat"),
        (lambda x: book().fill(y=x), TypeError, r"axes \['x'\]"),
        (lambda x: book().fill(x, x), TypeError, "2 values by position"),
        (lambda x: book().fill(x, sample=x), TypeError, "takes no sample"),
        (lambda x: book().fill("a"), TypeError, "real numbers"),
        (lambda x: book().fill(sr.zip({"a": x})), TypeError, "real numbers"),
        (lambda x: book().fill(x * 1j), TypeError, "complex128"),
        (lambda x: book().fill([1, "a"]), TypeError, "union"),
        (lambda x: book().fill(x, weight="a"), TypeError, "weights of type string"),
        (lambda x: Hist.new.Int(0, 2).Double().fill(x), TypeError, "integers"),
        (lambda x: Hist.new.StrCat(["a"]).Double().fill(x), TypeError, "strings"),
        (lambda x: Hist.new.Reg(2, 0, 1).Int64().fill(x, weight=x), TypeError, "Int64"),
        (lambda x: Hist(axis.Boolean(), storage.MultiCell(2)).fill(1), TypeError, "each entry"),
        (lambda x: Hist.new.Bool().MultiCell(2).fill(1, weight=x), TypeError, "each entry"),
        (lambda x: Hist.new.IntCat([], growth=True).Double().values(), TypeError, "grows"),
    ],
)
def test_mistakes_are_refused_while_tracing(action, kind, message):
    with pytest.raises(kind, match=message):
        action(lazy(0.5, 1.5))


def test_lists_that_do_not_broadcast_are_refused():
    for array, compile in variants(ak.Array({"x": [[1], [1, 2]], "w": [[1], [1, 2, 3]]})):
        with pytest.raises(ValueError, match="cannot broadcast"):
            computed(book().fill(array.x, weight=array.w), compile)


def test_hist_is_imported_only_when_used():
    script = "import sys, serrate; assert 'hist' not in sys.modules; serrate.hist.Hist"
    subprocess.run([sys.executable, "-c", script], check=True)

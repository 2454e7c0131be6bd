import pickle

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from tests.oracle import assert_same
from tests.samples import EVERY

NUMPY_ARRAYS = {
    "cube": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "transposed": np.arange(6).reshape(2, 3).T,
    "empty": np.zeros((2, 0), np.int8),
    "masked": np.ma.masked_equal([[1, 2], [3, 0]], 0),
    "structured": np.array([(1, 2.5), (3, 4.5)], [("x", "i4"), ("y", "f8")]),
    "text": np.array([["a", "zürich"]]),
    "times": np.array([1, 2], "datetime64[s]"),
}
RECTANGULAR = {
    "lists": ak.Array([[[1, 2], [3, 4]], [[5, 6], [7, 8]]]),
    "picked": ak.Array([[1.5], [2.5, 3.5], [4.5, 5.5]])[[2, 1]],
    "nothing_missing": ak.Array([[1, 2], None, [3, None]])[:1],
    "empty_lists": ak.Array([[1], []])[1:],
    "no_rows": EVERY["no_rows"],
    "regular": EVERY["regular"],
}


def to_library(array, backend):
    return getattr(sr, f"to_{backend}")(array)


@pytest.mark.parametrize("name", NUMPY_ARRAYS)
def test_from_numpy_matches_awkward(name):
    assert_same(sr.from_numpy(NUMPY_ARRAYS[name]), ak.from_numpy(NUMPY_ARRAYS[name]))


@pytest.mark.parametrize(
    "array",
    [
        *RECTANGULAR.values(),
        *map(ak.from_numpy, NUMPY_ARRAYS.values()),
        ak.Array([[1, None], None]),
        ak.Array([{"x": 1, "y": None}, {"x": 2, "y": 0.5}]),
    ],
    ids=lambda array: str(array.type),
)
def test_to_numpy_matches_awkward(array):
    ours, theirs = ak.to_numpy(sr.Array(array)), ak.to_numpy(array)
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    assert ours.tolist() == theirs.tolist()


def test_to_numpy_can_refuse_missing_values():
    plain = sr.to_numpy(sr.Array([1, None])[:1], allow_missing=False)
    assert (type(plain), plain.tolist()) == (np.ndarray, [1])
    for data in ([1, None], [{"x": 1, "y": 2}, {"x": 1, "y": None}]):
        with pytest.raises(ValueError, match="fill_none"):
            sr.to_numpy(data, allow_missing=False)


def test_numpy_round_trips_share_memory():
    cube = NUMPY_ARRAYS["cube"]
    assert np.shares_memory(sr.to_numpy(sr.to_backend(sr.from_numpy(cube), "cpu")), cube)


@pytest.mark.parametrize("name", RECTANGULAR)
def test_rectangular_arrays_pass_through_each_library(name, backend):
    expected = ak.from_numpy(ak.to_numpy(RECTANGULAR[name], allow_missing=False))
    for home in ("numpy", backend):
        native = to_library(sr.to_backend(RECTANGULAR[name], home), backend)
        native = np.ma.getdata(native) if backend == "numpy" else native
        for array in (getattr(sr, f"from_{backend}")(native), sr.Array(native)):
            assert sr.backend(native) == sr.backend(array) == backend
            assert_same(array, expected)


def test_a_conversion_on_a_device_moves_no_buffer(backend, monkeypatch):
    array = sr.to_backend(RECTANGULAR["picked"], backend)
    for move in ("to_host", "from_host"):
        monkeypatch.setattr(sr.backends.backend_named(backend), move, None)
    assert sr.Array(to_library(array, backend)).ndim == 2


def test_ragged_lists_are_refused(backend):
    with pytest.raises(ValueError, match=r"lists of 2 .* 3 items.*\n.*pad_none"):
        to_library(sr.to_backend([[1, 2], [3, 4, 5]], backend), backend)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        ([1, None], ValueError),
        ([{"x": 1}], TypeError),
        (["a"], TypeError),
        (NUMPY_ARRAYS["times"], TypeError),
    ],
)
def test_a_device_array_holds_only_numbers(data, kind):
    pytest.importorskip("jax")
    with pytest.raises(kind, match=r"fill_none|to_numpy"):
        sr.to_jax(data)


@pytest.mark.parametrize("name", ["missing_records", "mixed"])
def test_to_backend_keeps_type_and_values(name, backend):
    moved = pickle.loads(pickle.dumps(sr.to_backend(EVERY[name], backend)))
    assert sr.backend(moved) == backend
    assert ak.backend(moved) == {"numpy": "cpu", "cupy": "cuda"}.get(backend, backend)
    assert_same(moved, EVERY[name])
    back = ak.to_backend(moved, "cpu")
    assert sr.backend(back) == "numpy"
    assert_same(back, EVERY[name])


def test_a_record_stays_a_record(backend):
    record = sr.to_backend(sr.Record({"x": [1, 2]}), backend)
    assert (type(record), sr.backend(record)) == (sr.Record, backend)
    assert record.to_list() == {"x": [1, 2]}


def test_host_values_join_a_device_and_a_device_joins_a_lazy_array(backend):
    array = sr.to_backend([[1, 2], [3]], backend)
    total = array + np.array([10, 20]) + to_library([100, 200], backend) + 1
    assert (sr.backend(total), total.to_list()) == (backend, [[112, 113], [224]])
    lazy = array + sr.from_awkward(ak.Array([1, 2]), npartitions=2)
    assert lazy.compute(scheduler="sync").to_list() == [[2, 3], [5]]


def test_jax_tracers_are_data():
    jax = pytest.importorskip("jax")
    form = {"class": "ListOffsetArray", "offsets": "i64", "content": "float32"}

    def sums_of_squares(values):
        buffers = {"offsets": np.array([0, 2, 3]), "data": values}
        lists = sr.from_buffers(form, 2, buffers, "{attribute}", backend="jax")
        return sr.to_jax(sr.sum(lists**2, axis=1))

    values = jax.numpy.array([1.0, 2.0, 3.0], "float32")
    assert jax.grad(lambda x: sums_of_squares(x)[0])(values).tolist() == [2, 4, 0]
    assert jax.jit(lambda x: sr.to_jax(sr.from_jax(x) * 2))(values).tolist() == [2, 4, 6]


def test_jax_round_trips_share_memory():
    values = pytest.importorskip("jax").numpy.arange(4.0)
    again = sr.to_jax(sr.from_jax(values))
    assert again.unsafe_buffer_pointer() == values.unsafe_buffer_pointer()


def test_a_dtype_that_numpy_lacks_is_refused():
    with pytest.raises(TypeError, match="bfloat16"):
        sr.from_jax(pytest.importorskip("jax").numpy.zeros(2, "bfloat16"))


def test_a_single_value_is_promoted_only_on_request():
    assert sr.from_numpy(np.array(3), primitive_policy="promote").to_list() == [3]
    with pytest.raises(TypeError, match="single value"):
        sr.from_numpy(np.array(3))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: sr.from_numpy([1]), TypeError, "needs a numpy array, but got list"),
        (lambda: sr.from_numpy(sr.Array([1])), TypeError, "but got Array"),
        (lambda: sr.from_jax(np.ones(1)), TypeError, "to_backend"),
        (lambda: sr.from_numpy(np.array([None])), TypeError, "dtype object"),
        (lambda: sr.to_numpy(sr.Record({"x": 1})), TypeError, "one record"),
        (lambda: sr.to_backend([1], "tpu"), ValueError, "'cupy', 'jax', 'numpy'"),
        (lambda: sr.to_backend([1], None), TypeError, "by name"),
        (lambda: sr.to_backend(sr.typetracer("int8"), "jax"), TypeError, r"compute\(backend="),
        (lambda: sr.to_numpy(sr.typetracer("int8")), TypeError, r"to_numpy\(array.compute"),
        (lambda: sr.to_cupy(sr.typetracer("int8")), TypeError, r"to_cupy\(array.compute"),
    ],
)
def test_bad_arguments_are_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.filterwarnings("ignore:.*experimental")
@pytest.mark.parametrize("options", [{}, {"clip": True}, {"fill_value": -1.5}, {"dtype": "f4"}])
@pytest.mark.parametrize(
    "data",
    [
        [1, None],
        [[1, None, 3], None, [4]],
        [[[1.5], None], [[2.5, 3.5]], []],
        [[{"x": 1, "y": {"z": 2.5}}, None], [{"x": 3, "y": {"z": None}}]],
        [{"x": [1, 2], "y": [3]}],
        [{"x": 1}],
        [[], []],
        ak.concatenate([[{"x": 1}], [{"y": 2.5}]]),
        np.zeros((0, 3), np.int8),
    ],
)
def test_to_dense(data, options):
    ours, theirs = (ak.to_dense(kind(data), **options) for kind in (sr.Array, ak.Array))
    np.testing.assert_array_equal(ours, theirs, strict=True)


def test_to_dense_refuses_what_numpy_cannot_hold():
    with pytest.raises(TypeError, match="string"):
        sr.to_dense([["a"]])
    with pytest.raises(ValueError, match="different depths"):
        sr.to_dense([{"x": 1, "y": [2]}])
    with pytest.raises(TypeError, match="cannot hold nan"):
        sr.to_dense([[1], []], fill_value=np.nan, dtype=int)

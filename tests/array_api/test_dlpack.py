import numpy as np
import pytest

import serrate as sr
from serrate import array_api as xp


@pytest.mark.parametrize("shape", [(), (6,), (2, 3)])
@pytest.mark.parametrize("copy", [None, False, True])
def test_numpy_round_trips_share_memory_unless_asked_to_copy(shape, copy):
    source = np.full(shape, 7.0)
    for back in (
        np.from_dlpack(xp.from_dlpack(source, copy=copy)),
        np.from_dlpack(xp.asarray(source, copy=copy)),
        np.from_dlpack(xp.from_dlpack(source), copy=copy),
    ):
        np.testing.assert_array_equal(back, source, strict=True)
        assert np.shares_memory(back, source) == (not copy)


@pytest.mark.parametrize("shape", [(64,), (8, 8)])
def test_jax_lends_its_memory(shape):
    jnp = pytest.importorskip("jax.numpy")
    source = jnp.arange(64.0).reshape(shape)
    x = xp.from_dlpack(source, copy=False)
    assert np.from_dlpack(x).ctypes.data == source.unsafe_buffer_pointer()
    np.testing.assert_array_equal(jnp.from_dlpack(x), source, strict=True)


def test_an_array_on_jax_is_exported_without_a_copy():
    jnp = pytest.importorskip("jax.numpy")
    source = jnp.arange(64.0)
    x, address = xp.from_dlpack(source, device="jax", copy=False), source.unsafe_buffer_pointer()
    assert x.device == "jax"
    assert jnp.from_dlpack(x).unsafe_buffer_pointer() == address
    assert np.from_dlpack(xp.reshape(x, (8, 8)), copy=False).ctypes.data == address
    assert np.from_dlpack(x, copy=True).ctypes.data != address


@pytest.mark.gpu
def test_a_cupy_array_reaches_the_host_only_as_a_copy(cupy):
    source = cupy.asarray(np.arange(6).reshape(2, 3))
    x = xp.from_dlpack(source, copy=False)
    assert (x.device, x.__dlpack_device__()[0]) == ("cupy", 2)
    assert sr.to_cupy(x).data.ptr == source.data.ptr
    assert np.from_dlpack(x, device="cpu").tolist() == source.tolist()
    assert xp.from_dlpack(source, device="numpy").to_list() == source.tolist()
    with pytest.raises(BufferError, match="without a copy"):
        np.from_dlpack(x, device="cpu", copy=False)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (sr.Array([[1, 2], [3]]), "axis 1 is ragged"),
        (sr.Array([1, None]), "missing values"),
        (sr.Array([[1], None]), "missing lists"),
        (sr.Array([{"x": 1}]), "items of type"),
        (sr.Array(["a"]), "items of type string"),
        (sr.Array([1, 2]).repartition(npartitions=2), "lazy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_exported(array, message):
    for export in (np.from_dlpack, xp.from_dlpack):
        with pytest.raises(BufferError, match=message):
            export(array)


def test_copy_false_raises_rather_than_copies():
    read_only = np.arange(3)
    read_only.flags.writeable = False
    for attempt in (
        lambda: xp.from_dlpack(np.arange(6)[::2], copy=False),
        lambda: xp.asarray([1, 2], copy=False),
        lambda: sr.Array([[1], [2]])[[1, 0]].__dlpack__(copy=False),
        lambda: xp.asarray(read_only).__dlpack__(copy=False),
    ):
        with pytest.raises(ValueError, match="without a copy"):
            attempt()
    with pytest.raises(BufferError, match="DLPack device"):
        xp.ones(2).__dlpack__(dl_device=(2, 0))

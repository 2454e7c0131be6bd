"""Models of padded inputs, against the same arithmetic in NumPy."""

import os
import sys
import time
import uuid

import awkward as ak
import dask
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import serrate as sr
from serrate.physics import Model
from tests.oracle import computed

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(2.5, 50)
JETS = ak.unflatten(
    ak.zip(dict(zip("abc", RNG.normal(size=(3, COUNTS.sum())), strict=True))), COUNTS
)
MATRIX = RNG.normal(size=(2, 3)).astype(np.float32)
TYPE = "## * 3 * float32"


def inputs(jets):
    """Return features of shape (events, 4, 2), and which of the four jets are there."""
    padded = ak.pad_none(jets, 4, clip=True)
    features = np.stack([ak.fill_none(padded[name], 9.0) for name in "ab"], axis=-1)
    return features, ~ak.is_none(padded, axis=1)


def network(xp, x, mask):
    return xp.sum(xp.tanh(x @ MATRIX) * mask[..., None], axis=1)


EXPECTED = network(np, *map(ak.to_numpy, inputs(JETS)))


def onnx_network(batch="rows"):
    tensor, node = helper.make_tensor_value_info, helper.make_node
    graph = helper.make_graph(
        [
            node("MatMul", ["x", "matrix"], ["linear"]),
            node("Tanh", ["linear"], ["hidden"]),
            node("Einsum", ["hidden", "mask"], ["pooled"], equation="ejf,ej->ef"),
            node("ReduceMax", ["pooled"], ["best"], axes=[1], keepdims=0),
        ],
        "network",
        [
            tensor("x", TensorProto.FLOAT, [batch, 4, 2]),
            tensor("mask", TensorProto.FLOAT, [batch, 4]),
        ],
        [
            tensor("pooled", TensorProto.FLOAT, [batch, 3]),
            tensor("best", TensorProto.FLOAT, [batch]),
        ],
        [numpy_helper.from_array(MATRIX, "matrix")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()


def lazy_inputs(npartitions=3):
    return inputs(sr.from_awkward(JETS, npartitions=npartitions))


def assert_close(actual, expected=EXPECTED):
    np.testing.assert_allclose(sr.to_numpy(actual), expected, atol=1e-5)


def test_an_onnx_model_runs_between_fused_work_on_every_backend(backend):
    features, mask = lazy_inputs()
    scores = Model.from_onnx(onnx_network(), type=TYPE)(features, mask=mask)
    assert sr.necessary_columns(scores) == {"a", "b"}
    with dask.config.set({"serrate.backend": backend}):
        result = computed(2 * scores[mask[:, 0], 1], "always")
    assert_close(result, 2 * EXPECTED[COUNTS > 0, 1])


def test_an_onnx_file_of_fixed_batches_and_two_outputs_travels_to_workers(tmp_path, cluster_client):
    (path := tmp_path / "model.onnx").write_bytes(onnx_network(batch=8))
    type = "{pooled: 3 * float32, best: float32}"
    model = Model.from_onnx(path, type=type, outputs=["pooled", "best"], batch_size=8)
    path.unlink()
    result = model(*lazy_inputs()).compute(scheduler=cluster_client)
    assert_close(result.pooled)
    assert_close(result.best, EXPECTED.max(axis=1))


def test_a_jax_function_is_compiled_for_one_shape():
    jax, shapes = pytest.importorskip("jax"), []

    def function(x, mask):
        shapes.append(x.shape)
        return network(jax.numpy, x, mask).astype("float32")

    model = Model(lambda: jax.jit(function), type=TYPE, batch_size=7)
    assert_close(model(*lazy_inputs()).compute(scheduler="sync"))
    assert_close(model(*inputs(sr.Array(JETS))))
    assert shapes == [(7, 4, 2)]


@pytest.mark.parametrize("where", ["threads", "cluster"])
def test_each_process_loads_a_model_once(where, tmp_path, cluster_client):
    matrix = MATRIX

    def load():
        (tmp_path / f"{os.getpid()} {uuid.uuid4()}").touch()
        time.sleep(0.1)  # Long enough for another thread to want the model too.
        return lambda x: (x @ matrix).astype("float32")

    model = Model(load, type="## * 4 * 3 * float32", batch_size=16)
    scheduler = cluster_client if where == "cluster" else where
    for npartitions in (6, 5):
        result = model(lazy_inputs(npartitions)[0]).compute(scheduler=scheduler)
        assert_close(result, ak.to_numpy(inputs(JETS)[0]) @ MATRIX)
    processes = [path.name.split()[0] for path in tmp_path.iterdir()]
    assert len(processes) == len(set(processes)) > 0
    assert (str(os.getpid()) in processes) == (where == "threads")


def test_a_model_of_each_jet_keeps_the_lists():
    jets = sr.from_awkward(JETS, npartitions=3)
    flat = sr.flatten(jets)
    model = Model(lambda: np.hypot, type="float64")
    scores = sr.unflatten(model(flat.a, flat.b), sr.num(jets))
    assert sr.almost_equal(scores.compute(), np.hypot(JETS.a, JETS.b))


def test_a_worker_without_onnxruntime_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match="on every worker, with: pip install onnxruntime"):
        Model.from_onnx(onnx_network(), type=TYPE)(*lazy_inputs()).compute(scheduler="sync")


def test_mistakes_are_named():
    features, mask = inputs(sr.Array(JETS))
    with pytest.raises(TypeError, match=r"one array for each of \['x', 'mask'\]"):
        Model.from_onnx(onnx_network(), type=TYPE)(features, x=mask)
    with pytest.raises(TypeError, match=r"the model returned rows of type 3 \* float32"):
        Model.from_onnx(onnx_network(), type="float32")(features, mask)
    with pytest.raises(ValueError, match=r"shape \(\) for 50 rows"):
        Model(lambda: np.sum, type="float64")(features)
    with pytest.raises(TypeError, match="from_onnx"):
        Model("model.onnx", type=TYPE)
    with pytest.raises(ValueError, match="batch_size is 0"):
        Model(list, type=TYPE, batch_size=0)


def test_a_checkpoint_is_reused_until_the_model_changes(tmp_path):
    path = tmp_path / "events.parquet"
    ak.to_parquet(ak.zip({"jets": JETS}, depth_limit=1), path)

    def reused(content):
        def analyse(events):
            return sr.sum(Model.from_onnx(content, type=TYPE)(*inputs(events.jets)))

        options = {"checkpoint": tmp_path / "saved", "scheduler": "sync"}
        return sr.run(analyse, {"all": [path]}, **options).report.reused

    other = onnx_network().replace(MATRIX.tobytes(), (2 * MATRIX).tobytes())
    assert [reused(onnx_network()), reused(onnx_network()), reused(other)] == [0, 1, 0]

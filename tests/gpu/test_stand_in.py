"""The stand-in catches the mistakes that would fail on a GPU."""

import os

import numpy as np
import pytest

from serrate.backends.cuda import device
from serrate.backends.cuda.kernels.kernel import kernel
from serrate.backends.registry import backend_named

pytestmark = [
    pytest.mark.skipif(bool(os.environ.get("SERRATE_TEST_GPU")), reason="CuPy is the real one"),
    pytest.mark.usefixtures("cupy"),
]

SOURCE = """
extern "C" __global__ void put(long long* out, long long at) { out[at] = 1; }
extern "C" __global__ void wait(long long count) { if (threadIdx.x < count) __syncthreads(); }
"""


def call(cupy, name, *arguments):
    cupy.RawModule(code=SOURCE).get_function(name)((1,), (64,), arguments)


def on_another_stream(cupy, array):
    with cupy.cuda.Stream(non_blocking=True):
        array.get()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda cupy, x: np.asarray(x), "Implicit conversion"),
        (lambda cupy, x: np.ones(4) + x, "unsupported operand|Concatenation"),
        (lambda cupy, x: x[np.array([9])], "wrap"),
        (lambda cupy, x: cupy.asarray(np.zeros(1, "M8[s]")), "Unsupported dtype"),
        (lambda cupy, x: call(cupy, "put", np.zeros(4, int), 0), "needs a cupy.ndarray"),
        (lambda cupy, x: call(cupy, "put", x, np.int32(0)), "given int32"),
        (lambda cupy, x: call(cupy, "put", x[::2], 0), "strides"),
        (lambda cupy, x: call(cupy, "put", x, 4), "outside an array"),
        (lambda cupy, x: call(cupy, "wait", 32), "only some warps"),
        (lambda cupy, x: call(cupy, "wait", 5), "lanes diverged"),
        (on_another_stream, "another may be making it"),
    ],
)
def test_a_mistake_is_refused(cupy, mistake, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        mistake(cupy, cupy.zeros(4, np.int64))


@pytest.mark.parametrize("barrier", ["__syncthreads();", ""])
def test_shared_memory_needs_its_barrier(cupy, barrier):
    statements = [
        "__shared__ i64 shared[BLOCK];",
        f"shared[threadIdx.x] = threadIdx.x; {barrier}",
        "((i64*)p0)[threadIdx.x] = shared[BLOCK - 1 - threadIdx.x];",
    ]
    out = cupy.zeros(256, np.int64)
    device.launch(kernel("reverse", 1, statements), 256, out)
    assert (out.tolist() == list(range(256))[::-1]) == bool(barrier)


def test_the_device_says_what_it_is():
    assert "stand-in, not a GPU" in backend_named("cupy").device()


def test_a_hidden_device_is_a_problem_with_a_remedy(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    backend = backend_named("cupy")
    cause, remedy = backend.problem().splitlines()
    assert cause.startswith("CuPy finds no GPU: cudaErrorNoDevice")
    assert "CUDA_VISIBLE_DEVICES" in remedy
    assert not backend.hardware_present()

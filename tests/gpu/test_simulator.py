"""The simulated driver catches the mistakes that would fail on a GPU."""

import numpy as np
import pytest

from serrate.backends.cuda import nvrtc
from serrate.backends.cuda.kernels.kernel import Writer
from serrate.backends.registry import backend_named

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("simulator")]


def launch(cupy, statements, out):
    """Run one block, whose statements write to ``out``."""
    writer, status = Writer([False]), cupy.zeros(2, np.int64)
    kernel = writer.kernel("test", [f"i64* out = {writer.pointer(0, 'i64')};", *statements])
    words = np.array([status.data.ptr + 8, out.data.ptr]).view("V16")
    nvrtc.functions([kernel])[0]((1,), (256,), (words,))
    cupy.cuda.get_current_stream().synchronize()


@pytest.mark.parametrize("barrier", ["__syncthreads();", ""])
def test_shared_memory_needs_its_barrier(cupy, barrier):
    statements = [
        "__shared__ i64 shared[BLOCK];",
        f"shared[threadIdx.x] = threadIdx.x; {barrier}",
        "out[threadIdx.x] = shared[BLOCK - 1 - threadIdx.x];",
    ]
    launch(cupy, statements, out := cupy.zeros(256, np.int64))
    assert (out.tolist() == list(range(256))[::-1]) == bool(barrier)


@pytest.mark.parametrize("threads", [5, 32])
def test_a_barrier_that_only_some_threads_reach_breaks_the_device(cupy, simulator, threads):
    statements = [f"if (threadIdx.x < {threads}) __syncthreads();"]
    with simulator.setting("is_broken", 0), pytest.raises(RuntimeError, match="IllegalAddress"):
        launch(cupy, statements, cupy.zeros(1, np.int64))


def test_the_memory_of_another_device_is_refused(cupy):
    with cupy.cuda.Device(1):
        elsewhere = cupy.zeros(1, np.int64)
    with pytest.raises(RuntimeError, match="IllegalAddress"):
        launch(cupy, ["out[0] = 1;"], elsewhere)


def test_work_on_another_stream_is_not_done_until_that_is_waited_for(cupy):
    with (stream := cupy.cuda.Stream(non_blocking=True)):
        zeros = cupy.zeros(1_000_003, np.uint8)
    assert zeros.get().any()
    stream.synchronize()
    assert not zeros.get().any()


def test_the_device_says_what_it_is():
    assert "not a GPU" in backend_named("cupy").device()

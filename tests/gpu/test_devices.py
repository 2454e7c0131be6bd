"""Several GPUs, and GPUs that fail."""

import multiprocessing
import os
import threading

import awkward as ak
import numpy as np
import pytest

import serrate as sr
from serrate.backends.cuda import nvrtc, presence
from serrate.backends.registry import backend_named
from tests.gpu.helpers import run
from tests.ir.programs import Inputs, xp

pytestmark = pytest.mark.gpu


@pytest.fixture
def second(cupy):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("this needs two GPUs")
    return cupy.cuda.Device(1)


def lazy_lists():
    return sr.from_awkward(ak.Array([[1, 2], [], [3]] * 4), npartitions=4)


def devices_of(lazy, **options):
    (total,), report = sr.compute(sr.sum(lazy), report=True, **options)
    assert total == 24
    return {each.device.rpartition(" ")[2] for each in report.partitions}


def test_an_array_of_another_gpu_gives_the_right_values(cupy, second):
    with second:
        theirs = sr.from_cupy(cupy.asarray(np.arange(8))[::2])
    ours = sr.from_cupy(cupy.asarray(np.arange(4)))
    assert sr.to_cupy(theirs).device.id == 1
    assert (theirs + ours).to_list() == [0, 3, 6, 9]
    assert sr.sum(theirs[theirs > 2]) == 10


def test_the_callers_device_is_current_in_dasks_threads(second):
    with second:
        assert devices_of(lazy_lists(), backend="cupy", scheduler="threads") == {"(cuda:1)"}
    assert devices_of(lazy_lists(), backend="cupy", scheduler="threads") == {"(cuda:0)"}


def test_a_clusters_workers_keep_to_their_own_devices(second, cluster_client):
    with second:
        assert devices_of(lazy_lists(), backend="cupy", scheduler=cluster_client) == {"(cuda:0)"}


@pytest.mark.parametrize("backend", ["cupy", "auto"])
def test_persisted_partitions_run_on_the_gpu_that_holds_them(second, backend):
    with second:
        kept = lazy_lists().persist("cupy")
    assert devices_of(kept, backend=backend) == {"(cuda:1)"}


def test_a_gpu_that_has_died_is_a_problem_with_a_remedy(simulator):
    backend = backend_named("cupy")
    assert backend.problem() is None
    with simulator.setting("is_broken", 1):
        cause, remedy = backend.problem().splitlines()
    assert cause.startswith("the GPU has stopped working")
    assert remedy == "Restart the worker."


def test_a_hidden_device_is_a_problem_with_a_remedy(simulator, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    backend = backend_named("cupy")
    cause, remedy = backend.problem().splitlines()
    assert cause.startswith("CuPy finds no GPU: cudaErrorNoDevice")
    assert "CUDA_VISIBLE_DEVICES" in remedy
    assert not backend.hardware_present()
    assert not presence.may_be_present()


def test_a_driver_with_no_room_for_a_kernel_gets_some(cupy, monkeypatch):
    def refuse_until_there_is_room(kernel, number, load=nvrtc._load):
        if pool.free_bytes() > fragments:
            raise cupy.cuda.driver.CUDADriverError(2)
        return load(kernel, number)

    monkeypatch.setattr(
        cupy.cuda.driver.CUDADriverError, "__init__", lambda x, k: setattr(x, "status", k)
    )
    monkeypatch.setattr(nvrtc, "_load", refuse_until_there_is_room)
    monkeypatch.setattr(nvrtc, "_functions", {})
    pool, inputs = cupy.get_default_memory_pool(), Inputs()
    pool.free_all_blocks()
    fragments = pool.free_bytes()
    cupy.empty(fragments + 2**20, np.uint8)
    assert pool.free_bytes() > fragments
    assert run([xp.add(inputs.buffer([1]), 1)], inputs)[0].tolist() == [2]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_does_not_wait_for_its_parents_compiler(simulator, monkeypatch):
    inputs, parent = Inputs(), os.getpid()
    outputs = [xp.map("copysign", 7.0, inputs.buffer([-1.0]))]
    compiling, forked = threading.Event(), threading.Event()

    def slowly(*arguments, compiled=nvrtc.compiled):
        if os.getpid() == parent:
            compiling.set()
            forked.wait(60)
        return compiled(*arguments)

    monkeypatch.setattr(nvrtc, "compiled", slowly)
    monkeypatch.setattr(nvrtc, "_functions", {})
    (thread := threading.Thread(target=run, args=(outputs, inputs))).start()
    compiling.wait(60)
    child = multiprocessing.get_context("fork").Process(
        target=run, args=(outputs, inputs), daemon=True
    )
    child.start()
    child.join(30)
    forked.set()
    thread.join()
    assert child.exitcode == 0

"""NVIDIA's own compiler accepts the kernels. It needs neither a GPU nor a driver."""

import ctypes
import importlib.metadata

import numpy as np
import pytest

import serrate as sr
from benchmarks.workloads.events import make
from serrate.backends.cuda.executable import Executable
from serrate.backends.cuda.kernels.kernel import OPTIONS, kernel, module
from serrate.ir.program import Program
from serrate.partitions.collection import outputs_in
from serrate.partitions.plan import Stage
from serrate.partitions.planner import make_plan
from tests.gpu.programs import every_map, every_routine
from tests.ir.programs import DTYPES
from tests.test_workloads import all_histograms

ARCHITECTURES = ["sm_80", "sm_90"]


@pytest.fixture(scope="module")
def compile_for():
    """A function that returns a cubin, or fails with the compiler's log."""
    try:
        files = importlib.metadata.files("nvidia-cuda-nvrtc-cu12")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("nvidia-cuda-nvrtc-cu12 is not installed")
    (path,) = [file.locate() for file in files if file.name == "libnvrtc.so.12"]
    nvrtc = ctypes.CDLL(str(path))

    def fetch(what, program):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, content)
        return content.raw

    def compile_for(architecture, kernels):
        program, source = ctypes.c_void_p(), module(kernels).encode()
        assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, None, 0, None, None) == 0
        # CuPy adds the last two.
        options = [x.encode() for x in (*OPTIONS, "-ftz=true", f"-arch={architecture}")]
        try:
            array = (ctypes.c_char_p * len(options))(*options)
            status = nvrtc.nvrtcCompileProgram(program, len(options), array)
            assert status == 0, fetch("ProgramLog", program).decode()
            return fetch("CUBIN", program)
        finally:
            nvrtc.nvrtcDestroyProgram(ctypes.byref(program))

    return compile_for


@pytest.fixture(scope="module")
def workload_kernels():
    lazy = all_histograms(sr.hist.Hist, sr.from_awkward(make(10, seed=1), npartitions=1))
    ttbar = [lazy.pop(name) for name in list(lazy) if not name.startswith("q")]
    plans = [make_plan(outputs_in([outputs]))[0] for outputs in (ttbar, *lazy.values())]
    stages = [step for plan in plans for step in plan.steps if isinstance(step, Stage)]
    return {each for stage in stages for each in Executable(stage.program).kernels}


def assert_compiles(compile_for, architecture, kernels):
    cubin = compile_for(architecture, sorted(kernels))
    assert len(kernels) > 20
    assert [each.name for each in kernels if each.name.encode() not in cubin] == []


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_kernel_of_the_workloads_compiles(compile_for, workload_kernels, architecture):
    assert_compiles(compile_for, architecture, workload_kernels)


def test_every_map_and_routine_compiles(compile_for):
    made = [every_map(dtype) for dtype in DTYPES if dtype.char in "?bLfd"]
    made += [every_routine(np.dtype(code), [1]) for code in "?f"]
    programs = [Program(outputs.values()) for outputs, _ in made]
    assert_compiles(compile_for, "sm_80", {x for p in programs for x in Executable(p).kernels})


def test_a_kernel_that_is_not_cuda_is_noticed(compile_for):
    with pytest.raises(AssertionError, match="undeclared_function"):
        compile_for("sm_80", [kernel("broken", 1, ["undeclared_function();"])])

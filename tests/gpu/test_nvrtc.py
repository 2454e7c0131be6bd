"""NVIDIA's own compiler accepts the kernels. It needs neither a GPU nor a driver, nor CuPy."""

import functools

import numpy as np
import pytest

import serrate as sr
from benchmarks.gpu.jobs import Files
from benchmarks.workloads.events import make
from serrate.backends.cuda import nvrtc
from serrate.backends.cuda.executable import DeviceCode
from serrate.backends.cuda.kernels.kernel import Kernel, Writer
from serrate.backends.driver import Prepared
from serrate.execution.collection import outputs_in
from serrate.execution.plan.planner import make_plan
from serrate.ir.program import Program
from tests.gpu.programs import every_map, every_routine
from tests.ir.programs import DTYPES, Inputs, xp
from tests.test_workloads import all_histograms

pytest.importorskip("cuda.bindings.nvrtc")


def kernels_of(*programs):
    sections = [x for program in programs for x in Prepared(DeviceCode, program).compile()]
    codes = [each.executable for each in sections if each.executable is not None]
    by_name = {launch.kernel.name: launch.kernel for code in codes for launch in code.plan.launches}
    return [by_name[name] for name in sorted(by_name)]


def stages_of(*outputs):
    return [stage.program for x in outputs for stage in make_plan(outputs_in([x]))[0].stages]


def assert_compiles(architecture, kernels):
    """All in one module, which takes less time than one each."""
    code = nvrtc.compiled(Kernel("all", "".join(each.text for each in kernels), ()), architecture)
    assert kernels
    assert [each.name for each in kernels if each.name.encode() not in code] == []


def test_every_kernel_of_the_workloads_compiles():
    lazy = all_histograms(sr.hist.Hist, sr.from_awkward(make(10, seed=1), npartitions=1))
    ttbar = [lazy.pop(name) for name in list(lazy) if not name.startswith("q")]
    assert_compiles(90, kernels_of(*stages_of(ttbar, *lazy.values())))


def test_every_kernel_of_the_ttbar_example_compiles(tmp_path):
    from examples import ttbar

    def analyse(events):
        programs.extend(stages_of(ttbar.analyse(events)))
        return sr.sum(events.run)

    programs = []
    sr.run(analyse, Files(tmp_path, 10).fileset(), scheduler="sync", **ttbar.options)
    assert_compiles(80, kernels_of(*programs))


def test_every_map_and_routine_compiles():
    made = [every_map(dtype) for dtype in DTYPES if dtype.char in "?bLfd"]
    made += [every_routine(np.dtype(code), [1]) for code in "?f"]
    assert_compiles(80, kernels_of(*(Program(outputs.values()) for outputs, _ in made)))


def test_six_hundred_columns_fit_in_the_parameters_that_an_old_gpu_has():
    inputs = Inputs()
    rows = inputs.scalar(1)
    columns = [inputs.buffer([True], rows) for _ in range(600)]
    lists = [inputs.buffer([1.0]) for _ in range(600)]
    fills = [xp.accumulate(xp.zeros(rows), xp.where(x, k, 0.5), 1) for k, x in enumerate(columns)]
    outputs = [functools.reduce(xp.logical_or, columns), xp.concat(lists), *fills]
    assert_compiles(61, kernels_of(Program(outputs)))


def test_a_gpu_newer_than_the_compiler_gets_code_that_flushes_nothing_to_zero():
    x = Inputs().buffer(np.ones(1, np.float32))
    (kernel,) = kernels_of(Program([xp.astype(xp.where(xp.greater(x, 0), xp.add(x, x), x), "f8")]))
    ptx = nvrtc.compiled(kernel, 999).decode()
    assert "add.rn.f32" in ptx
    assert ".ftz" not in ptx


def test_an_edit_compiles_only_the_kernels_that_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SERRATE_CACHE_DIR", str(tmp_path))
    inputs, sizes = Inputs(), []
    _, offsets, total = inputs.lists([1])
    sums = xp.reduce("sum", inputs.buffer([1.0], total), offsets)
    for function in ("sin", "cos"):
        for kernel in kernels_of(Program([xp.map(function, sums)])):
            nvrtc.compiled(kernel, 90)
        sizes.append({path.name: path.stat().st_ino for path in tmp_path.iterdir()})
    assert [len(each) for each in sizes] == [2, 3]
    assert sizes[0].items() <= sizes[1].items()


def test_a_kernel_that_is_not_cuda_is_noticed():
    with pytest.raises(RuntimeError, match="undeclared_function"):
        nvrtc.compiled(Writer([]).kernel("broken", ["undeclared_function();"]), 80)

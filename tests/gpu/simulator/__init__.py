"""A simulated CUDA driver under the real CuPy. It is no GPU, and says nothing about speed.

CuPy's arrays, pools, streams and argument packing are its own. Its calls into CUDA go to
driver.cpp, and Serrate's kernels are built with g++ in place of NVRTC. `install` must come before
CuPy is imported; ``ci/gpu --simulated`` sees to that. SERRATE_SIMULATOR sets how kernels run:

- ``fibres``, the default: one thread at a time, in an order that shows up a missing barrier.
- ``watched``: the same, counting the bytes of device memory that each launch touches.
- ``threads``: real threads, built for ThreadSanitizer, whose runtime must be preloaded.
"""

import contextlib
import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import threading
from pathlib import Path

NAME = "simulated driver, not a GPU"
COUNTERS = "kernels fills waits uploads uploaded_bytes downloaded_bytes touched_bytes".split()  # noqa: SIM905

_HERE = Path(__file__).parent
_CACHE = _HERE.parents[2] / ".pytest_cache" / "simulator"
_MODE = os.environ.get("SERRATE_SIMULATOR", "fibres")
_FLAGS = {
    "fibres": ["-O0"],
    "watched": ["-O1", "-fsanitize=kernel-address", "--param=asan-globals=0"],
    "threads": ["-O1", "-g", "-fsanitize=thread", "--param=tsan-distinguish-volatile=1"],
}
_ENTRY = re.compile(
    r'extern "C" __global__ void __launch_bounds__\(\w+\) (\w+)\(const Words<(\d+)>'
)

_driver = None


class _Function(ctypes.Structure):
    _fields_ = (
        ("copies", ctypes.c_void_p * 3),
        *((name, ctypes.c_long) for name in ("words", "item_size", "device")),
    )


def is_installed():
    return _driver is not None


def variable(name):
    """Return one of the driver's settings or counters, whose ``value`` can be read and set."""
    return ctypes.c_long.in_dll(_driver, name)


@contextlib.contextmanager
def setting(name, value):
    """Change one of the driver's settings for a while."""
    old, variable(name).value = variable(name).value, value
    try:
        yield
    finally:
        variable(name).value = old


@contextlib.contextmanager
def counting():
    """Yield a dict, which afterwards has how much each counter grew."""
    before, grown = {name: variable(name).value for name in COUNTERS}, {}
    yield grown
    grown.update({name: variable(name).value - before[name] for name in COUNTERS})


def _built(source, *flags):
    """Return the path of a shared library. Any number of processes may share the cache."""
    command = ["g++", "-std=c++17", "-shared", "-fPIC", "-pipe", "-ffp-contract=off", "-w", *flags]
    path = _CACHE / f"{hashlib.sha256(repr((command, source)).encode()).hexdigest()}.so"
    if not path.exists():
        _CACHE.mkdir(parents=True, exist_ok=True)
        environment = {k: x for k, x in os.environ.items() if k != "LD_PRELOAD"}
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            partial = Path(folder) / path.name
            command += ["-x", "c++", "-", "-o", partial]
            subprocess.run(command, input=source, text=True, check=True, env=environment)
            partial.replace(path)
    return str(path)


class _Modules:
    """Kernels are built when one is first launched, all that are waiting in one call of g++."""

    def __init__(self):
        self.sources, self.functions, self.waiting = [], [], []
        self._lock = threading.Lock()

    def load(self, source):
        self.sources.append(source)
        return len(self.sources)

    def function(self, module, name):
        function = _Function(device=_driver.m_getDevice(0))
        if (source := self.sources[module - 1]) is None:
            import numpy as np

            if not name.startswith("cupy_copy__"):
                print(f"the simulated driver cannot run CuPy's {name}", file=sys.stderr)
                function.device = -1
                name = "bool"
            function.item_size = np.dtype(name.rpartition("_")[2]).itemsize
        else:
            entry = _ENTRY.search(source)
            function.words = int(entry[2])
            self.waiting.append((source[: entry.start()], source[entry.start() :], name, function))
        self.functions.append(function)
        return ctypes.addressof(function)

    def build(self):
        with self._lock:
            batch, self.waiting = self.waiting, []
            try:
                for prelude in {prelude for prelude, *_ in batch}:
                    self._build(prelude, [rest for own, *rest in batch if own == prelude])
            except subprocess.CalledProcessError:
                return 1
        return 0

    def _build(self, prelude, kernels):
        texts = {
            f'{text}extern "C" void enter_{name}(const i64* words) {{\n'
            f"  {name}(*(const Words<{function.words}>*)words);\n}}\n"
            for text, name, function in kernels
        }
        source = "\n".join([(_HERE / "device.h").read_text(), prelude, *sorted(texts)])
        path = _built(source, *_FLAGS[_MODE], "-Wl,-Bsymbolic", "-fno-gnu-unique", "-nostdlib")
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            for copy in range(3 if _MODE == "threads" else 1):
                library = ctypes.CDLL(shutil.copy(path, f"{folder}/{copy}.so") if copy else path)
                for _, name, function in kernels:
                    entry = ctypes.cast(library[f"enter_{name}"], ctypes.c_void_p)
                    function.copies[copy] = entry.value


modules = _Modules()
_callbacks = {
    "moduleLoad": ctypes.PYFUNCTYPE(ctypes.c_ssize_t, ctypes.py_object, ctypes.c_int)(
        lambda path, _: modules.load(Path(path).read_text())
    ),
    "moduleLoadData": ctypes.PYFUNCTYPE(ctypes.c_ssize_t, ctypes.py_object, ctypes.c_int)(
        lambda *_: modules.load(None)
    ),
    "moduleGetFunction": ctypes.PYFUNCTYPE(
        ctypes.c_ssize_t, ctypes.c_ssize_t, ctypes.py_object, ctypes.c_int
    )(lambda module, name, _: modules.function(module, name)),
    "build_kernels": ctypes.PYFUNCTYPE(ctypes.c_int)(modules.build),
}


def install():
    global _driver
    from cupy_backends.cuda.api import driver, runtime

    include = "-I" + sysconfig.get_path("include")
    library = _built((_HERE / "driver.cpp").read_text(), "-O1", include)
    _driver = ctypes.PyDLL(library, ctypes.RTLD_GLOBAL)
    runner = "threads.cpp" if _MODE == "threads" else "fibres.cpp"
    grids = ctypes.CDLL(_built((_HERE / runner).read_text(), "-O1"), ctypes.RTLD_GLOBAL)
    for name, function in {
        "run_grid": grids.run_grid,
        "build_kernels": _callbacks["build_kernels"],
    }.items():
        variable(name).value = ctypes.cast(function, ctypes.c_void_p).value

    # CuPy's other modules find these functions through Cython's capsules, when they are imported.
    point = ctypes.pythonapi.PyCapsule_SetPointer
    point.argtypes = [ctypes.py_object, ctypes.c_void_p]
    for module in (runtime, driver):
        for name, capsule in module.__pyx_capi__.items():
            if (own := _callbacks.get(name) or getattr(_driver, f"m_{name}", None)) is not None:
                point(capsule, ctypes.cast(own, ctypes.c_void_p))
    _replace_python_calls(runtime)
    _replace_nvrtc()
    import cupy  # noqa: F401


def _replace_python_calls(runtime):
    _driver.m_setDevice.restype = _driver.m_streamSynchronize.restype = ctypes.py_object
    _driver.m_streamSynchronize.argtypes = [ctypes.c_ssize_t, ctypes.c_int]
    runtime.getDevice = lambda: _driver.m_getDevice(0)
    runtime.getDeviceCount = lambda: _driver.m_getDeviceCount(0)
    runtime.setDevice = lambda number: _driver.m_setDevice(number, 0)
    runtime.runtimeGetVersion = runtime.driverGetVersion = lambda: 12090
    runtime.getDeviceProperties = lambda number: {
        "name": NAME.encode(),
        "major": 9,
        "minor": 0,
        "totalGlobalMem": variable("device_bytes").value,
    }


def _replace_nvrtc():
    """A kernel "compiles" to its own text. tests/gpu/test_nvrtc.py has the real compiler."""
    from cuda.bindings import nvrtc

    def get_cubin(source, content):
        content[:] = source
        return (0,)

    # The version is in the key of the disk cache, so these never stand in for real code.
    nvrtc.nvrtcVersion = lambda: (0, NAME)
    nvrtc.nvrtcGetSupportedArchs = lambda: (0, [90])
    nvrtc.nvrtcCreateProgram = lambda source, *_: (0, source)
    nvrtc.nvrtcCompileProgram = nvrtc.nvrtcDestroyProgram = lambda *_: (0,)
    nvrtc.nvrtcGetCUBINSize = lambda source: (0, len(source))
    nvrtc.nvrtcGetCUBIN = get_cubin

"""Compiling CUDA C with g++, and launching it."""

import ctypes
import functools
import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from cupy import cuda
from cupy._array import ndarray

_HERE = Path(__file__).parent
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "serrate" / "stand-in"
_COMPILER = ["g++", "-std=c++17", "-shared", "-fPIC", "-pipe", "-ffp-contract=off", "-nostdlib"]
_SIGNATURE = re.compile(r'extern "C" __global__ void (?:__launch_bounds__\(\w+\) )?(\w+)\((.*?)\)')
_KNOWN_OPTIONS = {"--std=c++17", "--fmad=false"}
_MAX_PARAMETER_BYTES = 32_764


class CompileException(Exception):  # noqa: N818
    pass


def _built(source, *flags):
    """Return the path of a shared library. Any number of processes may share the cache."""
    command = [*_COMPILER, *flags, "-x", "c++", "-", "-lm", "-lc", "-lgcc"]
    path = _CACHE / f"{hashlib.sha256(repr((command, source)).encode()).hexdigest()}.so"
    if not path.exists():
        _CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_CACHE) as folder:
            partial = Path(folder) / path.name
            done = subprocess.run(
                [*command, "-o", partial], input=source, capture_output=True, text=True
            )
            if done.returncode:
                raise CompileException(done.stderr)
            partial.replace(path)
    return str(path)


@functools.cache
def _scheduler():
    # PyDLL keeps the GIL, so that launches from several threads take turns.
    path = _built((_HERE / "scheduler.cpp").read_text(), "-O1", "-fno-threadsafe-statics")
    launch = ctypes.PyDLL(path, ctypes.RTLD_GLOBAL).launch
    launch.argtypes = [ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint, ctypes.c_void_p]
    launch.restype = ctypes.c_char_p
    return launch


class RawModule:
    def __init__(self, *, code, options=()):
        if not isinstance(options, tuple) or not _KNOWN_OPTIONS.issuperset(options):
            raise TypeError(f"the stand-in cannot honour the options {options!r}")
        self._code, self._library = code, None
        self._types = {
            name: [parameter.rsplit(None, 1)[0].strip() for parameter in parameters.split(",")]
            for name, parameters in _SIGNATURE.findall(code)
        }

    def compile(self):
        cuda.runtime.getDevice()
        if self._library is None:
            _scheduler()
            entries = [_entry(name, types) for name, types in self._types.items()]
            source = "\n".join([(_HERE / "device.h").read_text(), self._code, *entries])
            self._library = ctypes.CDLL(_built(source, "-O0", "-Wl,-Bsymbolic"))

    def get_function(self, name):
        self.compile()
        return functools.partial(_launch, self._library[f"enter_{name}"], self._types[name])


def _entry(name, types):
    if 8 * len(types) > _MAX_PARAMETER_BYTES:
        raise CompileException(f"{name}: formal parameter space overflowed")
    arguments = ", ".join(f"({kind})words[{k}]" for k, kind in enumerate(types))
    return f'extern "C" void enter_{name}(const long long* words) {{ {name}({arguments}); }}'


def _launch(entry, types, grid, block, args):
    if not all(isinstance(x, tuple) for x in (grid, block, args)):
        raise TypeError("the grid, the block and the arguments must be tuples")
    (blocks,), (threads,) = grid, block
    if not (0 < blocks < 2**31 and 0 < threads <= 1024 and threads % 32 == 0):
        raise cuda.CUDARuntimeError(f"cannot launch {blocks} blocks of {threads} threads")
    words = (ctypes.c_longlong * len(types))(*(_word(*x) for x in zip(types, args, strict=True)))
    if fault := _scheduler()(entry, blocks, threads, words):
        raise cuda.CUDARuntimeError(fault.decode())
    for argument in args:
        if isinstance(argument, ndarray):
            argument._allocation.require_intact()


def _word(kind, argument):
    if not kind.endswith("*"):
        if kind not in ("i64", "long long") or type(argument) not in (int, np.int64):
            raise TypeError(f"a parameter of type {kind} was given {type(argument).__name__}")
        return int(argument)
    if argument is None:
        return 0
    if not isinstance(argument, ndarray):
        raise TypeError(f"a pointer needs a cupy.ndarray, not {type(argument).__name__}")
    if not argument.flags.c_contiguous:
        raise TypeError("a raw kernel ignores strides")
    argument._allocation.require_ready()
    return argument._host.ctypes.data if argument.size else 0

"""Compiling kernels with NVRTC, and loading them.

CuPy's own compiler always adds ``-ftz=true``, which makes a GPU take float32 values below 1.2e-38
for zero. So Serrate calls NVRTC itself, and gives CuPy the result.
"""

from __future__ import annotations

import hashlib
import os
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from serrate.backends.cuda import device
from serrate.backends.cuda.kernels.kernel import Kernel
from serrate.compiler import disk_cache

OPTIONS = ("--std=c++17", "--fmad=false")
"""A fused multiply-add would round otherwise than NumPy does."""

_functions: dict[tuple[str, int], Any] = {}
# By process too: a forked child must not wait for a thread that it lacks.
_locks: dict[tuple[str, int], threading.Lock] = {}


def functions(kernels: Sequence[Kernel]) -> list[Any]:
    """Return a ``cupy.RawKernel`` on this thread's device for each kernel.

    Threads that want the same kernels share the compiling: each first takes those that no other is
    busy with, and only then waits.
    """
    number = device.current()
    for waits in (False, True):
        for kernel in kernels:
            if (kernel.name, number) in _functions:
                continue
            lock = _locks.setdefault((kernel.name, os.getpid()), threading.Lock())
            if lock.acquire(blocking=waits):
                try:
                    if (kernel.name, number) not in _functions:
                        _functions[kernel.name, number] = _load(kernel, number)
                finally:
                    lock.release()
    return [_functions[kernel.name, number] for kernel in kernels]


def _load(kernel: Kernel, number: int) -> Any:
    described = device.properties(number)
    code = compiled(kernel, 10 * described["major"] + described["minor"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / kernel.name
        path.write_bytes(code)
        return device.library().RawModule(path=str(path)).get_function(kernel.name)


def compiled(kernel: Kernel, architecture: int) -> bytes:
    """Return a kernel's code for a compute capability, such as 90. It is cached on disk."""
    from cuda.bindings import nvrtc

    known = [each for each in _answer(nvrtc.nvrtcGetSupportedArchs()) if each <= architecture]
    # For a GPU that is newer than NVRTC, the driver finishes the job.
    is_final = architecture in known or not known
    target = f"sm_{architecture}" if is_final else f"compute_{max(known)}"
    options = [option.encode() for option in (*OPTIONS, f"--gpu-architecture={target}")]
    source = kernel.source.encode()
    salt = repr((nvrtc.nvrtcVersion()[1:], options)).encode()
    key = "cuda-" + hashlib.sha256(salt + source).hexdigest()[:40]
    if (cached := disk_cache.load(key)) is not None:
        return cached

    program = _answer(nvrtc.nvrtcCreateProgram(source, b"kernel.cu", 0, [], []))

    def fetch(what: str) -> bytes:
        content = bytearray(_answer(getattr(nvrtc, f"nvrtcGet{what}Size")(program)))
        _answer(getattr(nvrtc, f"nvrtcGet{what}")(program, content))
        return bytes(content)

    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), options)[0]:
            log = fetch("ProgramLog").decode(errors="replace").rstrip("\0")
            raise RuntimeError(f"NVRTC cannot compile for {target}: {log}")
        code = fetch("CUBIN" if is_final else "PTX")
    finally:
        nvrtc.nvrtcDestroyProgram(program)
    disk_cache.save(key, code)
    return code


def _answer(returned: tuple[Any, ...]) -> Any:
    """NVRTC's functions return a status, and then any result."""
    if returned[0]:
        raise RuntimeError(f"NVRTC failed with {returned[0]!r}")
    return returned[-1]

"""One device, unless ``CUDA_VISIBLE_DEVICES`` hides it, and streams that only keep accounts."""

import os
import threading
from types import SimpleNamespace


class CUDARuntimeError(RuntimeError):
    pass


class OutOfMemoryError(MemoryError):
    pass


def is_available():
    return os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")


def _given_a_device(answer):
    def call(*arguments):
        if not is_available():
            raise CUDARuntimeError("cudaErrorNoDevice: no CUDA-capable device is detected")
        return answer

    return call


runtime = SimpleNamespace(
    CUDARuntimeError=CUDARuntimeError,
    getDevice=_given_a_device(0),
    getDeviceCount=_given_a_device(1),
    getDeviceProperties=_given_a_device({"name": b"host stand-in, not a GPU"}),
)
memory = SimpleNamespace(OutOfMemoryError=OutOfMemoryError)


class Stream:
    def __init__(self, null=False, non_blocking=False):
        self.synchronisations = 0

    def synchronize(self):
        self.synchronisations += 1

    def __enter__(self):
        _current.stack.append(self)
        return self

    def __exit__(self, *error):
        _current.stack.pop()


Stream.null = Stream(null=True)


class _Current(threading.local):
    def __init__(self):
        self.stack = [Stream.null]


_current = _Current()


def get_current_stream():
    return _current.stack[-1]

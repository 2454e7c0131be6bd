"""Arrays that NumPy cannot see into, in memory that is counted and fenced."""

import numpy as np

from cupy import cuda

_FENCE = b"\xa5" * 64
_LARGEST_ALLOCATION = 2**32


class MemoryPool:
    def __init__(self):
        self._limit, self._sizes = 0, {}

    def set_limit(self, size=None):
        self._limit = size or 0

    def used_bytes(self):
        return sum(self._sizes.copy().values())

    def free_all_blocks(self):
        pass


_pool = MemoryPool()


def get_default_memory_pool():
    return _pool


class _Allocation:
    def __init__(self, size):
        self._sizes = _pool._sizes
        cuda.runtime.getDevice()
        if size > _LARGEST_ALLOCATION or 0 < _pool._limit < _pool.used_bytes() + size:
            raise cuda.OutOfMemoryError(f"Out of memory allocating {size:,} bytes")
        self._sizes[id(self)] = size
        self._fenced = bytearray(_FENCE[:1]) * (size + 2 * len(_FENCE))
        self.bytes = np.frombuffer(self._fenced, np.uint8)[len(_FENCE) : -len(_FENCE)]
        self._stream = cuda.get_current_stream()
        self._made_at = self._stream.synchronisations

    def __del__(self):
        self._sizes.pop(id(self), None)

    def require_ready(self):
        elsewhere = self._stream is not cuda.get_current_stream()
        if elsewhere and self._stream.synchronisations == self._made_at:
            raise RuntimeError("an array is used on one stream while another may be making it")

    def require_intact(self):
        if not (self._fenced.startswith(_FENCE) and self._fenced.endswith(_FENCE)):
            raise cuda.CUDARuntimeError("cudaErrorIllegalAddress: a write outside an array")


def _forwarded(name):
    return property(lambda self: getattr(self._host, name))


class ndarray:  # noqa: N801
    """It has no arithmetic, because Serrate must use its own kernels."""

    __array_ufunc__ = None
    __hash__ = None

    dtype, shape, ndim = _forwarded("dtype"), _forwarded("shape"), _forwarded("ndim")
    size, nbytes, flags = _forwarded("size"), _forwarded("nbytes"), _forwarded("flags")

    def __init__(self, host, allocation):
        self._host, self._allocation = host, allocation

    @property
    def data(self):
        return cuda.SimpleNamespace(ptr=self._host.ctypes.data)

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Please use `.get()`")

    def __eq__(self, other):
        raise TypeError("the stand-in's arrays have no operators")

    def __bool__(self):
        return bool(self.get())

    def __len__(self):
        return len(self._host)

    def __getitem__(self, where):
        if not all(isinstance(x, slice) for x in (where if type(where) is tuple else [where])):
            raise TypeError("the stand-in only slices: CuPy would wrap an index that is too large")
        return self._derived(self._host[where])

    def _derived(self, host):
        is_view = host.size == 0 or np.may_share_memory(host, self._host)
        return ndarray(host, self._allocation) if is_view else array(host)

    def reshape(self, *shape):
        return self._derived(self._host.reshape(*shape))

    def view(self, dtype):
        return self._derived(self._host.view(dtype))

    def copy(self):
        self._allocation.require_ready()
        return array(self._host)

    def get(self):
        self._allocation.require_ready()
        cuda.get_current_stream().synchronize()
        return self._host.copy()

    def tolist(self):
        return self.get().tolist()


def empty(shape, dtype=float):
    dtype, shape = np.dtype(dtype), shape if isinstance(shape, tuple) else (shape,)
    if dtype.char not in "?bhilqBHILQefdFD":
        raise ValueError(f"Unsupported dtype {dtype}")
    if any(size < 0 for size in shape):
        raise ValueError("Negative dimensions are not allowed")
    allocation = _Allocation(int(np.prod(shape, dtype=object)) * dtype.itemsize)
    return ndarray(allocation.bytes.view(dtype).reshape(shape), allocation)


def array(values, dtype=None):
    host = np.asarray(values._host if isinstance(values, ndarray) else values, dtype)
    result = empty(host.shape, host.dtype)
    result._host[...] = host
    return result


def zeros(shape, dtype=float):
    result = empty(shape, dtype)
    result._host[...] = 0
    return result


def arange(*bounds, dtype=None):
    return array(np.arange(*bounds, dtype=dtype))


def asarray(values, dtype=None):
    is_ready = isinstance(values, ndarray) and (dtype is None or dtype == values.dtype)
    return values if is_ready else array(values, dtype)


def ascontiguousarray(values):
    if not isinstance(values, ndarray):
        raise TypeError(f"expected cupy.ndarray, got {type(values).__name__}")
    return values if values.flags.c_contiguous else values.copy()


def asnumpy(values):
    return values.get() if isinstance(values, ndarray) else np.asarray(values)

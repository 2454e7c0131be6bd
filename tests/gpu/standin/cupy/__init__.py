"""A stand-in for the little of CuPy that Serrate uses. It is no GPU: kernels run on the host.

It compiles the same CUDA C with g++, and refuses what CuPy refuses. It is stricter where CuPy
would go wrong silently: a wrapping index, a scalar of the wrong size, a strided array, a write
outside an array, or an array that another stream is still making.
"""

from cupy import cuda
from cupy._array import (
    arange,
    array,
    asarray,
    ascontiguousarray,
    asnumpy,
    empty,
    get_default_memory_pool,
    ndarray,
    zeros,
)
from cupy._raw import RawModule
from cupy.cuda import is_available

__version__ = "0+stand.in"
__all__ = [
    "RawModule",
    "arange",
    "array",
    "asarray",
    "ascontiguousarray",
    "asnumpy",
    "cuda",
    "empty",
    "get_default_memory_pool",
    "is_available",
    "ndarray",
    "zeros",
]

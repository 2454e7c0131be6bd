"""The kernels of the primitives that are not elementwise: templates in the headers, by dtype."""

from __future__ import annotations

import functools

from serrate.backends.cuda.kernels.kernel import Kernel, argument, kernel, type_of
from serrate.ir.functions import DType


def _instance(template: str, argument_count: int, *parameters: str | bool) -> Kernel:
    words = [str(x).lower() if isinstance(x, bool) else x for x in parameters]
    function = f"{template}<{', '.join(words)}>" if words else template
    arguments = ", ".join(map(argument, range(argument_count)))
    return kernel(template, argument_count, [f"{function}({arguments});"])


def _bits(dtype: DType) -> str:
    """Moving items needs only their size, so dtypes share a kernel."""
    return f"u{8 * dtype.itemsize}"


def _sum_type(dtype: DType) -> str:
    return "f64" if dtype.kind == "f" else "u64"


@functools.cache
def copy(dtype: DType) -> Kernel:
    """Takes the output, the values, and where in the output they go."""
    return _instance("copy", 3, _bits(dtype))


@functools.cache
def scatter(dtype: DType) -> Kernel:
    """Takes the output, the index and the values."""
    return _instance("scatter", 3, _bits(dtype))


@functools.cache
def expand() -> Kernel:
    """Takes the output and the offsets."""
    return _instance("expand", 2)


@functools.cache
def searchsorted(dtype: DType, side: str) -> Kernel:
    """Takes the output, the table and the values."""
    return _instance("searchsorted", 3, type_of(dtype), side == "right")


@functools.cache
def scan(dtype: DType, positions: bool) -> tuple[Kernel, Kernel]:
    """The first sums each block's stretch. The second gives running sums, or true positions."""
    item = type_of(dtype)
    return _instance("sum_stretches", 2, item), _instance("scan", 3, item, positions)


@functools.cache
def reduce(reducer: str, dtype: DType) -> tuple[Kernel, Kernel]:
    """The first reduces pages, and the second segments."""
    item = type_of(dtype)
    if reducer in ("sum", "prod"):
        policy = f"Arithmetic<{_sum_type(dtype)}, {int(reducer == 'prod')}>"
    else:
        family = "PositionOfBest" if reducer.startswith("arg") else "Best"
        policy = f"{family}<{item}, {int(reducer.endswith('max'))}>"
    return _instance("reduce_pages", 4, policy, item), _instance("reduce", 6, policy, item)


@functools.cache
def merge_runs(dtype: DType, descending: bool) -> Kernel:
    """One pass of a sort."""
    return _instance("merge_runs", 8, type_of(dtype), descending)


@functools.cache
def add_at(dtype: DType, scalar_index: bool, scalar_weight: bool) -> Kernel:
    """Takes the sums, the index, the weights and the number of items."""
    index, weights = ("Scalar" if x else "Buffer" for x in (scalar_index, scalar_weight))
    return _instance("add_at", 4, _sum_type(dtype), f"{index}<i64>", f"{weights}<{type_of(dtype)}>")
